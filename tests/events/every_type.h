// Events with a field of every type, shared by C and C++ files.
#pragma once

#include <profattach/events.h>

PROFATTACH_PROVIDER(kinds, "Test-Kinds");

PROFATTACH_STRUCT(point, (i32, x), (f64, y));
PROFATTACH_STRUCT(route, (str, name), (array(point), stops), (bool, closed));

PROFATTACH_EVENT(kinds, bare, 1, PROFATTACH_INFO, 0);
PROFATTACH_EVENT(kinds, integers, 2, PROFATTACH_INFO, 0x1, (u8, a), (u16, b), (u32, c), (u64, d),
		 (i8, e), (i16, f), (i32, g), (i64, h));
PROFATTACH_EVENT(kinds, scalars, 3, PROFATTACH_INFO, 0x1, (f32, single), (f64, twice), (bool, yes),
		 (bool, no), (ptr, address), (guid, id));
PROFATTACH_EVENT(kinds, texts, 4, PROFATTACH_INFO, 0x1, (str, narrow), (str16, wide), (u8, after));
PROFATTACH_EVENT(kinds, arrays, 5, PROFATTACH_INFO, 0x1, (blob, data), (array(u32), numbers),
		 (array(bool), flags), (array(str16), words), (u8, after));
PROFATTACH_EVENT(kinds, structs, 6, PROFATTACH_INFO, 0x1, (point, origin), (array(point), points),
		 (u8, after));
PROFATTACH_EVENT(kinds, nested, 7, PROFATTACH_INFO, 0x1, (array(route), routes),
		 (array(str), names), (u8, after));
PROFATTACH_EVENT_WITH(kinds, widest, 8, 3, 1, 0, PROFATTACH_WARNING, 0x8000000000000000, (u8, f1),
		      (u8, f2), (u8, f3), (u8, f4), (u8, f5), (u8, f6), (u8, f7), (u8, f8),
		      (u8, f9), (u8, f10), (u8, f11), (u8, f12), (u8, f13), (u8, f14), (u8, f15),
		      (u8, f16), (u8, f17), (u8, f18), (u8, f19), (u8, f20), (u8, f21), (u8, f22),
		      (u8, f23), (u8, f24), (u8, f25), (u8, f26), (u8, f27), (u8, f28), (u8, f29),
		      (u8, f30), (u8, f31), (u8, f32));

#ifdef __cplusplus
extern "C"
#endif
	void
	write_compound_types(void);
