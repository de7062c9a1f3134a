// Packs and writes an event for LTTng-UST. Signal-safe. Each header made with --lttng has a copy of
// this, after support.h and lttng_describe.h.
#ifndef PROFATTACH_GEN_LTTNG_WRITE_H
#define PROFATTACH_GEN_LTTNG_WRITE_H

#include <lttng/ust-ringbuffer-context.h>
#include <sys/mman.h>
// For MAP_ANONYMOUS, which the C library hides from strict ISO C.
#include <linux/mman.h>

// No sub-buffer holds this much, so LTTng counts such an event as discarded.
#define PROFATTACH_LTTNG_TOO_LARGE_ (PROFATTACH_CAST_(size_t, 1) << 40)
enum {
	PROFATTACH_LTTNG_SMALL_ = 2048
};

PROFATTACH_INLINE_ bool profattach_lttng_enabled_(const struct profattach_lttng_point_ *point)
{
	return __builtin_expect(__atomic_load_n(&point->tracepoint.state, __ATOMIC_RELAXED) != 0,
				0);
}

// How many elements to pack, by the agent's rules: NULL is empty, and too many are not even read.
static inline size_t profattach_lttng_count_(struct profattach_packer_ *to, const void *items,
					     size_t count)
{
	if (items && count > UINT16_MAX)
		to->size |= PROFATTACH_LTTNG_TOO_LARGE_;
	return items && count <= UINT16_MAX ? count : 0;
}

// Leaves room for the length of a sequence, which profattach_lttng_end_ fills in.
static inline size_t profattach_lttng_begin_(struct profattach_packer_ *to)
{
	profattach_pack_u32_(to, 0);
	return to->size;
}

static inline void profattach_lttng_end_(struct profattach_packer_ *to, size_t start,
					 size_t item_size)
{
	uint32_t length = PROFATTACH_CAST_(uint32_t, (to->size - start) / item_size);
	if (start <= to->capacity)
		memcpy(to->data + start - sizeof(length), &length, sizeof(length));
}

static inline void profattach_lttng_bytes_(struct profattach_packer_ *to, const void *data,
					   size_t size)
{
	size_t kept = profattach_lttng_count_(to, data, size);
	if (data)
		profattach_put_(to, data, kept);
}

// This and the next return the size of the text, and with no packer do only that.
static inline size_t profattach_lttng_str_(struct profattach_packer_ *to, const char *text,
					   size_t limit)
{
	size_t size = profattach_gen_str_length_(text, limit);
	if (to && text)
		profattach_put_(to, text, size);
	return size;
}

// As UTF-8, with U+FFFD for half a surrogate pair.
static inline size_t profattach_lttng_str16_(struct profattach_packer_ *to, const char16_t *text,
					     size_t limit)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t size = 0;
	for (size_t at = 0; text && at < limit && text[at]; at++) {
		uint32_t code = text[at];
		if ((code & 0xfc00) == 0xd800 && at + 1 < limit &&
		    (text[at + 1] & 0xfc00) == 0xdc00)
			code = 0x10000 + ((code & 0x3ff) << 10) + (text[++at] & 0x3ffu);
		else if ((code & 0xf800) == 0xd800)
			code = 0xfffd;
		unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
		size += 1 + more;
		if (!to)
			continue;
		profattach_pack_u8_(to, PROFATTACH_CAST_(uint8_t, leads[more] | code >> 6 * more));
		while (more--)
			profattach_pack_u8_(to, 0x80 | (code >> 6 * more & 0x3f));
	}
	return size;
}

static inline void profattach_lttng_hex_(struct profattach_packer_ *to, uint32_t value, int digits)
{
	static const uint8_t letters[] = "0123456789abcdef";
	while (digits--)
		profattach_pack_u8_(to, letters[value >> 4 * digits & 15]);
}

static inline void profattach_lttng_guid_(struct profattach_packer_ *to,
					  struct profattach_guid guid)
{
	profattach_lttng_hex_(to, guid.data1, 8);
	profattach_pack_u8_(to, '-');
	profattach_lttng_hex_(to, guid.data2, 4);
	profattach_pack_u8_(to, '-');
	profattach_lttng_hex_(to, guid.data3, 4);
	for (int i = 0; i < 8; i++) {
		if (i == 0 || i == 2)
			profattach_pack_u8_(to, '-');
		profattach_lttng_hex_(to, guid.data4[i], 2);
	}
}

// What LTTng's filters and captures read: a word for each column, and two for a sequence.
union profattach_lttng_operand_ {
	uint64_t integer;
	double real;
	const unsigned char *start;
};

static inline void profattach_lttng_operands_(union profattach_lttng_operand_ *to,
					      const struct profattach_lttng_column_ *column,
					      const unsigned char *at)
{
	for (; column->name; column++, to++) {
		if (column->style == 't') {
			to->start = at;
			while (*at++)
				continue;
			continue;
		}
		size_t size = column->length_name ? sizeof(uint32_t) : column->size;
		to->integer = 0;
		memcpy(to, at, size);
		if (column->length_name) {
			to[1].start = at + size;
			size += to++->integer * column->size;
		} else if (column->style == 's') {
			uint64_t sign = PROFATTACH_CAST_(uint64_t, 1) << (8 * size - 1);
			to->integer = (to->integer ^ sign) - sign;
		} else if (column->style == 'f' && size == sizeof(float)) {
			float real;
			memcpy(&real, at, sizeof(real));
			to->real = PROFATTACH_CAST_(double, real);
		}
		at += size;
	}
}

// Gives a payload to one channel or notifier. With no payload, the event counts as discarded.
static inline void profattach_lttng_deliver_(const struct profattach_lttng_point_ *point,
					     struct lttng_ust_event_common *event,
					     const unsigned char *payload, size_t size,
					     void *caller)
{
	struct lttng_ust_probe_ctx probe;
	memset(&probe, 0, sizeof(probe));
	probe.struct_size = sizeof(probe);
	probe.ip = caller;
	bool notifies = event->type == LTTNG_UST_EVENT_TYPE_NOTIFIER;
	bool filters = __atomic_load_n(&event->eval_filter, __ATOMIC_RELAXED);
	if (!__atomic_load_n(&event->enabled, __ATOMIC_RELAXED))
		return;

	void *operands = PROFATTACH_NULL_;
	if (payload && (filters || notifies)) {
		operands = __builtin_alloca((point->layout.nr_fields + 1) * sizeof(uint64_t));
		profattach_lttng_operands_(
			PROFATTACH_CAST_(union profattach_lttng_operand_ *, operands),
			point->columns, payload);
	}
	const char *stack = PROFATTACH_CAST_(const char *, operands);
	if (stack && filters &&
	    event->run_filter(event, stack, &probe, PROFATTACH_NULL_) !=
		    LTTNG_UST_EVENT_FILTER_ACCEPT)
		return;

	if (notifies) {
		struct lttng_ust_event_notifier *notifier =
			PROFATTACH_CAST_(struct lttng_ust_event_notifier *, event->child);
		struct lttng_ust_notification_ctx notification;
		memset(&notification, 0, sizeof(notification));
		notification.struct_size = sizeof(notification);
		notification.eval_capture =
			__atomic_load_n(&notifier->eval_capture, __ATOMIC_RELAXED);
		if (stack)
			notifier->notification_send(notifier, stack, &probe, &notification);
		return;
	}
	struct lttng_ust_event_recorder *recorder =
		PROFATTACH_CAST_(struct lttng_ust_event_recorder *, event->child);
	struct lttng_ust_channel_buffer *channel = recorder->chan;
	if (!__atomic_load_n(&channel->parent->session->active, __ATOMIC_RELAXED) ||
	    !__atomic_load_n(&channel->parent->enabled, __ATOMIC_RELAXED))
		return;
	struct lttng_ust_ring_buffer_ctx slot;
	lttng_ust_ring_buffer_ctx_init(&slot, recorder,
				       payload ? size : PROFATTACH_LTTNG_TOO_LARGE_, 1, &probe);
	if (channel->ops->event_reserve(&slot) < 0)
		return;
	channel->ops->event_write(&slot, payload, size, 1);
	channel->ops->event_commit(&slot);
}

// A payload too large for the stack is packed again into a mapping, as malloc is not signal-safe.
// `pack` is null for an event with no fields.
__attribute__((noinline, unused)) static void
profattach_lttng_fire_(const struct profattach_lttng_provider_ *provider,
		       const struct profattach_lttng_point_ *point,
		       void (*pack)(struct profattach_packer_ *to, const void *values),
		       const void *values, void *caller)
{
	int errno_before = errno;
	unsigned char small[PROFATTACH_LTTNG_SMALL_];
	struct profattach_packer_ to = profattach_gen_packer_(small, sizeof(small));
	if (pack)
		pack(&to, values);
	if (pack && to.size > to.capacity && to.size < PROFATTACH_LTTNG_TOO_LARGE_) {
		void *large = mmap(PROFATTACH_NULL_, to.size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (large != MAP_FAILED) {
			to = profattach_gen_packer_(large, to.size);
			pack(&to, values);
		}
	}
	provider->read_lock();
	const struct lttng_ust_tracepoint_probe *probe =
		__atomic_load_n(&point->tracepoint.probes, __ATOMIC_ACQUIRE);
	for (; probe && probe->func; probe++)
		if (probe->func == point->layout.probe_callback)
			profattach_lttng_deliver_(
				point,
				PROFATTACH_CAST_(struct lttng_ust_event_common *, probe->data),
				to.size <= to.capacity ? to.data : PROFATTACH_NULL_, to.size,
				caller);
	provider->read_unlock();
	if (to.capacity > sizeof(small))
		(void)munmap(to.data, to.capacity);
	errno = errno_before;
}

#endif
