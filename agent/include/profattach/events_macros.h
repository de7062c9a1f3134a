// The machinery behind the declarations in <profattach/events.h>. Include that instead.
//
// A field type T is five names: profattach_value_T_ (its C type), profattach_pack_T_,
// profattach_code_T_, profattach_members_T_ and profattach_member_count_T_. PROFATTACH_STRUCT
// defines the same five, so a struct can go wherever a built-in type can.
#ifndef PROFATTACH_EVENTS_MACROS_H
#define PROFATTACH_EVENTS_MACROS_H
#ifndef PROFATTACH_EVENTS_H
#error "include <profattach/events.h> instead"
#endif
// NOLINTBEGIN(bugprone-macro-parentheses): most arguments are types and names.

#define PROFATTACH_INLINE_ static inline __attribute__((always_inline, unused))
// One for each program or library, however many of its files have the declaration.
#define PROFATTACH_SHARED_ __attribute__((weak, visibility("hidden")))

#ifdef __cplusplus
#define PROFATTACH_CAST_(type, value) static_cast<type>(value)
#define PROFATTACH_NULL_ nullptr
#define PROFATTACH_ASSERT_ static_assert
#define PROFATTACH_C_BEGIN_ extern "C" {
#define PROFATTACH_C_END_ }
#else
#define PROFATTACH_CAST_(type, value) ((type)(value))
#define PROFATTACH_NULL_ NULL
#define PROFATTACH_ASSERT_ _Static_assert
#define PROFATTACH_C_BEGIN_
#define PROFATTACH_C_END_
#endif

// A payload is packed on the stack. One that proves too large for that is packed again, in place.
enum {
	PROFATTACH_SMALL_ = 256
};

// `size` goes on counting past the capacity.
struct profattach_packer_ {
	unsigned char *data;
	size_t capacity, size;
};

PROFATTACH_INLINE_ void profattach_put_(struct profattach_packer_ *to, const void *data,
					size_t size)
{
	if (size && size <= to->capacity && to->size <= to->capacity - size)
		memcpy(to->data + to->size, data, size);
	to->size += size;
}

// Packs the length of an array, and returns how many elements to pack. NULL is empty. One too long
// for its length makes the payload too large.
PROFATTACH_INLINE_ size_t profattach_put_count_(struct profattach_packer_ *to, const void *items,
						size_t count)
{
	uint16_t packed = PROFATTACH_CAST_(uint16_t, items && count <= UINT16_MAX ? count : 0);
	profattach_put_(to, &packed, sizeof(packed));
	if (items && count > UINT16_MAX)
		to->size += PROFATTACH_PAYLOAD_MAX;
	return packed;
}

PROFATTACH_INLINE_ void profattach_put_bytes_(struct profattach_packer_ *to, const void *data,
					      size_t size)
{
	size_t count = profattach_put_count_(to, data, size);
	if (data)
		profattach_put_(to, data, count);
}

#define PROFATTACH_TYPE_(T, code, type)                                                            \
	typedef type profattach_value_##T##_;                                                      \
	enum {                                                                                     \
		profattach_code_##T##_ = PROFATTACH_TYPE_##code,                                   \
		profattach_member_count_##T##_ = 0                                                 \
	};                                                                                         \
	static const struct profattach_field profattach_members_##T##_[1]                          \
		__attribute__((unused)) = { { "", 0, 0, PROFATTACH_NULL_ } };                      \
	PROFATTACH_INLINE_ void profattach_pack_##T##_(struct profattach_packer_ *to, type value)

#define PROFATTACH_SCALAR_(T, code, type, packed_type)                                             \
	PROFATTACH_TYPE_(T, code, type)                                                            \
	{                                                                                          \
		packed_type packed = value;                                                        \
		profattach_put_(to, &packed, sizeof(packed));                                      \
	}

// clang-format off
PROFATTACH_SCALAR_(u8, U8, uint8_t, uint8_t)
PROFATTACH_SCALAR_(u16, U16, uint16_t, uint16_t)
PROFATTACH_SCALAR_(u32, U32, uint32_t, uint32_t)
PROFATTACH_SCALAR_(u64, U64, uint64_t, uint64_t)
PROFATTACH_SCALAR_(i8, I8, int8_t, int8_t)
PROFATTACH_SCALAR_(i16, I16, int16_t, int16_t)
PROFATTACH_SCALAR_(i32, I32, int32_t, int32_t)
PROFATTACH_SCALAR_(i64, I64, int64_t, int64_t)
PROFATTACH_SCALAR_(f32, F32, float, float)
PROFATTACH_SCALAR_(f64, F64, double, double)
PROFATTACH_SCALAR_(ptr, PTR, const void *, const void *)
PROFATTACH_SCALAR_(guid, GUID, struct profattach_guid, struct profattach_guid)
PROFATTACH_SCALAR_(bool, BOOL, bool, uint32_t) // Named _Bool where `bool` is a macro, as in fields.
// clang-format on

PROFATTACH_TYPE_(str, STR, const char *)
{
	profattach_put_bytes_(to, value, value ? strlen(value) : 0);
}

PROFATTACH_TYPE_(str16, STR16, const char16_t *)
{
	size_t length = 0;
	while (value && value[length])
		length++;
	if (value)
		profattach_put_(to, value, length * sizeof(*value));
	profattach_pack_u16_(to, 0);
}

#define PROFATTACH_JOIN_(a, b) PROFATTACH_JOIN_NOW_(a, b)
#define PROFATTACH_JOIN_NOW_(a, b) a##b
#define PROFATTACH_OPEN_(...) __VA_ARGS__
#define PROFATTACH_FIRST_(first, ...) first
#define PROFATTACH_COMMA_() ,
#define PROFATTACH_NOTHING_()

// Makes of a field (type, name) the call `use`_SHAPE_(T, name).
#define PROFATTACH_SHAPE_array(T) ~, ARRAY_, T
#define PROFATTACH_SHAPE_blob ~, BLOB_, u8
#define PROFATTACH_FIELD_(use, field) PROFATTACH_FIELD_OPEN_(use, PROFATTACH_OPEN_ field)
#define PROFATTACH_FIELD_OPEN_(...) PROFATTACH_FIELD_PROBE_(__VA_ARGS__)
#define PROFATTACH_FIELD_PROBE_(use, type, name)                                                   \
	PROFATTACH_FIELD_SPLIT_(use, name, PROFATTACH_SHAPE_##type, ONE_, type, ~)
#define PROFATTACH_FIELD_SPLIT_(...) PROFATTACH_FIELD_USE_(__VA_ARGS__)
#define PROFATTACH_FIELD_USE_(use, name, probe, shape, T, ...) use##shape(T, name)

#define PROFATTACH_PARAMETER_ONE_(T, name) profattach_value_##T##_ name
#define PROFATTACH_PARAMETER_ARRAY_(T, name)                                                       \
	const profattach_value_##T##_ *name, size_t name##_length
#define PROFATTACH_PARAMETER_BLOB_(T, name) const void *name, size_t name##_length

#define PROFATTACH_MEMBER_ONE_(T, name) profattach_value_##T##_ name;
#define PROFATTACH_MEMBER_ARRAY_(T, name)                                                          \
	const profattach_value_##T##_ *name;                                                       \
	size_t name##_length;
#define PROFATTACH_MEMBER_BLOB_(T, name)                                                           \
	const void *name;                                                                          \
	size_t name##_length;

#define PROFATTACH_ARGUMENT_ONE_(T, name) name
#define PROFATTACH_ARGUMENT_ARRAY_(T, name) name, name##_length
#define PROFATTACH_ARGUMENT_BLOB_ PROFATTACH_ARGUMENT_ARRAY_

#define PROFATTACH_PACK_ONE_(T, name) profattach_pack_##T##_(profattach_to_, profattach_from_.name);
#define PROFATTACH_PACK_ARRAY_(T, name)                                                            \
	if (profattach_put_count_(profattach_to_, profattach_from_.name,                           \
				  profattach_from_.name##_length) &&                               \
	    profattach_from_.name)                                                                 \
		for (size_t profattach_at_ = 0; profattach_at_ < profattach_from_.name##_length;   \
		     profattach_at_++)                                                             \
			profattach_pack_##T##_(profattach_to_,                                     \
					       profattach_from_.name[profattach_at_]);
#define PROFATTACH_PACK_BLOB_(T, name)                                                             \
	profattach_put_bytes_(profattach_to_, profattach_from_.name,                               \
			      profattach_from_.name##_length);

#define PROFATTACH_DESCRIBE_(T, name, array)                                                       \
	{ #name, profattach_code_##T##_ + array, profattach_member_count_##T##_,                   \
	  profattach_members_##T##_ },
#define PROFATTACH_DESCRIBE_ONE_(T, name) PROFATTACH_DESCRIBE_(T, name, 0)
#define PROFATTACH_DESCRIBE_ARRAY_(T, name) PROFATTACH_DESCRIBE_(T, name, +PROFATTACH_TYPE_ARRAY)
#define PROFATTACH_DESCRIBE_BLOB_ PROFATTACH_DESCRIBE_ARRAY_

// These take one more argument before the fields, since C11 has no empty `...`. EACH puts between()
// between the fields, or gives `none` when there are none.
// clang-format off
#define PROFATTACH_FOR_(use, ...) PROFATTACH_EACH_(use, PROFATTACH_NOTHING_, , __VA_ARGS__)
#define PROFATTACH_EACH_(use, between, none, ...) \
	PROFATTACH_JOIN_(PROFATTACH_E, PROFATTACH_COUNT_(__VA_ARGS__))(use, between, none, __VA_ARGS__)
#define PROFATTACH_COUNT_(...) PROFATTACH_NTH_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, \
	23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define PROFATTACH_NTH_(k, _1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, \
	_17, _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32, n, ...) n
#define PROFATTACH_E0(u, b, n, k) n
#define PROFATTACH_E1(u, b, n, k, f) PROFATTACH_FIELD_(u, f)
#define PROFATTACH_E2(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E1(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E3(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E2(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E4(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E3(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E5(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E4(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E6(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E5(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E7(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E6(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E8(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E7(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E9(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E8(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E10(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E9(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E11(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E10(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E12(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E11(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E13(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E12(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E14(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E13(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E15(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E14(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E16(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E15(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E17(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E16(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E18(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E17(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E19(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E18(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E20(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E19(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E21(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E20(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E22(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E21(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E23(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E22(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E24(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E23(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E25(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E24(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E26(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E25(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E27(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E26(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E28(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E27(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E29(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E28(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E30(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E29(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E31(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E30(u, b, n, k, __VA_ARGS__)
#define PROFATTACH_E32(u, b, n, k, f, ...) PROFATTACH_FIELD_(u, f) b() PROFATTACH_E31(u, b, n, k, __VA_ARGS__)
// clang-format on

#define PROFATTACH_PARAMETERS_(...)                                                                \
	PROFATTACH_EACH_(PROFATTACH_PARAMETER_, PROFATTACH_COMMA_, void, __VA_ARGS__)
#define PROFATTACH_ARGUMENTS_(...)                                                                 \
	PROFATTACH_EACH_(PROFATTACH_ARGUMENT_, PROFATTACH_COMMA_, , __VA_ARGS__)

// The last item only keeps the array from being empty.
#define PROFATTACH_DESCRIPTION_(name, ...)                                                         \
	static const struct profattach_field name[] __attribute__((unused)) = { PROFATTACH_FOR_(   \
		PROFATTACH_DESCRIBE_, __VA_ARGS__){ "", 0, 0, PROFATTACH_NULL_ } }

#define PROFATTACH_STRUCT_(T, ...)                                                                 \
	struct T {                                                                                 \
		PROFATTACH_FOR_(PROFATTACH_MEMBER_, __VA_ARGS__)                                   \
	};                                                                                         \
	typedef struct T profattach_value_##T##_;                                                  \
	enum {                                                                                     \
		profattach_code_##T##_ = PROFATTACH_TYPE_STRUCT,                                   \
		profattach_member_count_##T##_ = PROFATTACH_COUNT_(__VA_ARGS__)                    \
	};                                                                                         \
	PROFATTACH_INLINE_ void profattach_pack_##T##_(struct profattach_packer_ *profattach_to_,  \
						       struct T profattach_from_){                 \
		PROFATTACH_FOR_(PROFATTACH_PACK_, __VA_ARGS__)                                     \
	} PROFATTACH_DESCRIPTION_(profattach_members_##T##_, __VA_ARGS__)

// Registration has the earliest priority that programs may use, so that their own constructors and
// destructors can write events.
#define PROFATTACH_PROVIDER_(provider, name, guid)                                                 \
	PROFATTACH_C_BEGIN_                                                                        \
	extern struct profattach_provider *profattach_##provider##_provider_;                      \
	PROFATTACH_SHARED_ struct profattach_provider *profattach_##provider##_provider_;          \
	PROFATTACH_C_END_                                                                          \
	__attribute__((constructor(101))) static void profattach_##provider##_load_(void)          \
	{                                                                                          \
		static const struct profattach_provider_info profattach_info_ = {                  \
			sizeof(profattach_info_), 0, name, guid                                    \
		};                                                                                 \
		if (!profattach_##provider##_provider_)                                            \
			profattach_##provider##_provider_ =                                        \
				profattach_provider_register(&profattach_info_);                   \
	}                                                                                          \
	__attribute__((destructor(101))) static void profattach_##provider##_unload_(void)         \
	{                                                                                          \
		profattach_provider_unregister(profattach_##provider##_provider_);                 \
		profattach_##provider##_provider_ = PROFATTACH_NULL_;                              \
	}                                                                                          \
	PROFATTACH_ASSERT_(sizeof(name) > 1, "a provider needs a name")

// The exit handler runs before the destructors of what was defined earlier, which the callback may
// use. It also runs at dlclose.
#define PROFATTACH_CALLBACK_(provider, callback, context)                                          \
	static void profattach_##provider##_hush_(void)                                            \
	{                                                                                          \
		profattach_provider_set_callback(profattach_##provider##_provider_,                \
						 PROFATTACH_NULL_, PROFATTACH_NULL_);              \
	}                                                                                          \
	PROFATTACH_AT_LOAD_(profattach_##provider##_listen_)                                       \
	{                                                                                          \
		if (atexit(profattach_##provider##_hush_) == 0)                                    \
			profattach_provider_set_callback(profattach_##provider##_provider_,        \
							 callback, context);                       \
	}                                                                                          \
	PROFATTACH_ASSERT_(1, "")

// A C++ file runs its constructor functions before it initialises its variables.
#ifdef __cplusplus
#define PROFATTACH_AT_LOAD_(name)                                                                  \
	static void name();                                                                        \
	static const bool name##done_ __attribute__((unused)) = (name(), true);                    \
	static void name()
#else
#define PROFATTACH_AT_LOAD_(name) __attribute__((constructor)) static void name(void)
#endif

// The arguments after `level` are the keywords, then the fields. Packing is kept out of the caller,
// which it would give a larger frame and a stack guard, unless the caller must be the leaf of a
// stack.
#define PROFATTACH_EVENT_(provider, event, text, id, version, opcode, flags, level, ...)           \
	PROFATTACH_C_BEGIN_                                                                        \
	extern struct profattach_event profattach_##event##_event_;                                \
	PROFATTACH_SHARED_ struct profattach_event profattach_##event##_event_;                    \
	PROFATTACH_C_END_                                                                          \
	__attribute__((constructor(101))) static void profattach_##event##_register_(void)         \
	{                                                                                          \
		PROFATTACH_DESCRIPTION_(profattach_fields_, __VA_ARGS__);                          \
		static const struct profattach_event_info profattach_info_ = {                     \
			sizeof(profattach_info_),                                                  \
			id,                                                                        \
			text,                                                                      \
			PROFATTACH_FIRST_(__VA_ARGS__, ~),                                         \
			level,                                                                     \
			version,                                                                   \
			flags,                                                                     \
			PROFATTACH_COUNT_(__VA_ARGS__),                                            \
			profattach_fields_,                                                        \
			opcode,                                                                    \
			0                                                                          \
		};                                                                                 \
		profattach_##provider##_load_();                                                   \
		if (!profattach_##event##_event_.handle)                                           \
			(void)profattach_event_register(profattach_##provider##_provider_,         \
							&profattach_info_,                         \
							&profattach_##event##_event_);             \
	}                                                                                          \
	struct profattach_##event##_values_ {                                                      \
		char profattach_start_;                                                            \
		PROFATTACH_FOR_(PROFATTACH_MEMBER_, __VA_ARGS__)                                   \
	};                                                                                         \
	PROFATTACH_INLINE_ void profattach_##event##_pack_(                                        \
		struct profattach_packer_ *profattach_to_,                                         \
		struct profattach_##event##_values_ profattach_from_)                              \
	{                                                                                          \
		(void)profattach_to_;                                                              \
		(void)profattach_from_;                                                            \
		PROFATTACH_FOR_(PROFATTACH_PACK_, __VA_ARGS__)                                     \
	}                                                                                          \
	__attribute__((unused)) static inline void profattach_##event##_fill_(                     \
		void *profattach_data_, size_t profattach_size_, const void *profattach_from_)     \
	{                                                                                          \
		struct profattach_packer_ profattach_to_ = {                                       \
			PROFATTACH_CAST_(unsigned char *, profattach_data_), profattach_size_, 0   \
		};                                                                                 \
		profattach_##event##_pack_(                                                        \
			&profattach_to_,                                                           \
			*PROFATTACH_CAST_(const struct profattach_##event##_values_ *,             \
					  profattach_from_));                                      \
	}                                                                                          \
	PROFATTACH_INLINE_ bool event##_enabled(void)                                              \
	{                                                                                          \
		return profattach_event_enabled(&profattach_##event##_event_);                     \
	}                                                                                          \
	PROFATTACH_INLINE_ void profattach_##event##_write_(PROFATTACH_PARAMETERS_(__VA_ARGS__))   \
	{                                                                                          \
		struct profattach_##event##_values_ profattach_from_ = {                           \
			0, PROFATTACH_ARGUMENTS_(__VA_ARGS__)                                      \
		};                                                                                 \
		unsigned char profattach_data_[PROFATTACH_SMALL_];                                 \
		struct profattach_packer_ profattach_to_ = { profattach_data_,                     \
							     sizeof(profattach_data_), 0 };        \
		profattach_data_[0] = 0; /* Compilers warn of an empty payload otherwise. */       \
		profattach_##event##_pack_(&profattach_to_, profattach_from_);                     \
		if (profattach_to_.size <= sizeof(profattach_data_)) {                             \
			profattach_event_write(&profattach_##event##_event_, profattach_data_,     \
					       profattach_to_.size);                               \
			return;                                                                    \
		}                                                                                  \
		struct profattach_##event##_values_ profattach_kept_ = profattach_from_;           \
		profattach_event_write_with(&profattach_##event##_event_, profattach_to_.size,     \
					    profattach_##event##_fill_, &profattach_kept_);        \
	}                                                                                          \
	__attribute__((noinline, unused)) static void profattach_##event##_apart_(                 \
		PROFATTACH_PARAMETERS_(__VA_ARGS__))                                               \
	{                                                                                          \
		profattach_##event##_write_(PROFATTACH_ARGUMENTS_(__VA_ARGS__));                   \
	}                                                                                          \
	PROFATTACH_INLINE_ void event(PROFATTACH_PARAMETERS_(__VA_ARGS__))                         \
	{                                                                                          \
		if (!event##_enabled())                                                            \
			return;                                                                    \
		if ((flags)&PROFATTACH_EVENT_STACK)                                                \
			profattach_##event##_write_(PROFATTACH_ARGUMENTS_(__VA_ARGS__));           \
		else                                                                               \
			profattach_##event##_apart_(PROFATTACH_ARGUMENTS_(__VA_ARGS__));           \
	}                                                                                          \
	PROFATTACH_ASSERT_(+(level) <= UINT8_MAX && (version) <= UINT8_MAX &&                      \
				   (opcode) <= UINT8_MAX,                                          \
			   "an event's level, version and opcode go up to 255")

// C11 needs another form for an event with no fields. Only then is `next` the marker that was added
// after the arguments, which expands to two.
#define PROFATTACH_EMIT_BARE_(event) (event##_enabled() ? event() : (void)0)
#define PROFATTACH_EMIT_FULL_(event, ...) (event##_enabled() ? event(__VA_ARGS__) : (void)0)
#define PROFATTACH_SECOND_(first, second, ...) second
#define PROFATTACH_SECOND_OF_(...) PROFATTACH_SECOND_(__VA_ARGS__)
#define PROFATTACH_NO_ARGUMENTS_ ~, PROFATTACH_EMIT_BARE_
#define PROFATTACH_EMIT_PICK_(event, next, ...)                                                    \
	PROFATTACH_SECOND_OF_(next, PROFATTACH_EMIT_FULL_, ~)
#define PROFATTACH_EMIT_(...)                                                                      \
	PROFATTACH_EMIT_PICK_(__VA_ARGS__, PROFATTACH_NO_ARGUMENTS_, ~)(__VA_ARGS__)

// NOLINTEND(bugprone-macro-parentheses)
#endif
