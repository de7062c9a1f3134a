// What every generated header needs beyond <profattach/events.h>. Each has a copy of this.
#ifndef PROFATTACH_GEN_SUPPORT_H
#define PROFATTACH_GEN_SUPPORT_H

#include <profattach/events.h>

// A win:SYSTEMTIME.
struct profattach_systemtime {
	uint16_t year, month, day_of_week, day, hour, minute, second, milliseconds;
};

// A win:CountedBinary.
struct profattach_bytes {
	const void *data;
	size_t size;
};

static const struct profattach_field profattach_gen_blob_[] __attribute__((
	unused)) = { { "Data", PROFATTACH_TYPE_U8 + PROFATTACH_TYPE_ARRAY, 0, PROFATTACH_NULL_ } };

PROFATTACH_INLINE_ struct profattach_packer_ profattach_gen_packer_(void *data, size_t capacity)
{
	// GCC warns of overflows on paths that cannot be taken, unless it loses sight of the
	// buffer.
	__asm__("" : "+r"(data));
	struct profattach_packer_ to = { PROFATTACH_CAST_(unsigned char *, data), capacity, 0 };
	return to;
}

PROFATTACH_INLINE_ size_t profattach_gen_extent_(int64_t value)
{
	return value > 0 ? PROFATTACH_CAST_(size_t, value) : 0;
}

PROFATTACH_INLINE_ const void *profattach_gen_slice_(const void *data, size_t offset)
{
	return PROFATTACH_CAST_(const char *, data) + offset;
}

// A SID has eight bytes, the second of which counts the four-byte parts that follow.
PROFATTACH_INLINE_ size_t profattach_gen_sid_size_(const void *sid)
{
	return sid ? 8u + 4u * PROFATTACH_CAST_(const uint8_t *, sid)[1] : 0;
}

static inline size_t profattach_gen_str_length_(const char *text, size_t limit)
{
	size_t length = 0;
	if (text && limit == SIZE_MAX)
		return strlen(text);
	while (text && length < limit && text[length])
		length++;
	return length;
}

PROFATTACH_INLINE_ void profattach_gen_put_str_(struct profattach_packer_ *to, const char *text,
						size_t limit)
{
	profattach_put_bytes_(to, text, profattach_gen_str_length_(text, limit));
}

PROFATTACH_INLINE_ void profattach_gen_put_str16_(struct profattach_packer_ *to,
						  const char16_t *text, size_t limit)
{
	size_t length = 0;
	while (text && length < limit && text[length])
		length++;
	profattach_put_(to, text, length * sizeof(*text));
	profattach_pack_u16_(to, 0);
}

PROFATTACH_INLINE_ void profattach_gen_put_items_(struct profattach_packer_ *to, const void *items,
						  size_t count, size_t item_size)
{
	size_t kept = profattach_put_count_(to, items, count);
	if (items)
		profattach_put_(to, items, kept * item_size);
}

// A payload too large for the stack is packed again, in place. That takes the address of a copy, so
// that the values themselves can stay in registers.
#define PROFATTACH_GEN_WRITE_(event, type, values, pack, fill)                                     \
	do {                                                                                       \
		if (!profattach_event_enabled(event))                                              \
			break;                                                                     \
		unsigned char profattach_data_[PROFATTACH_SMALL_];                                 \
		struct profattach_packer_ profattach_to_ =                                         \
			profattach_gen_packer_(profattach_data_, sizeof(profattach_data_));        \
		pack(&profattach_to_, &(values));                                                  \
		if (profattach_to_.size <= sizeof(profattach_data_)) {                             \
			profattach_event_write(event, profattach_to_.data, profattach_to_.size);   \
			break;                                                                     \
		}                                                                                  \
		type profattach_kept_ = values;                                                    \
		profattach_event_write_with(event, profattach_to_.size, fill, &profattach_kept_);  \
	} while (0)

#endif
