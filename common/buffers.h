// The layout of the memory that a traced process shares with the trigger: a header, a catalog of
// event types, then chunks of records. docs/buffers.md says why the ordering holds.
//
// Neither side trusts it. Both work out the geometry from the size of the file, which is sealed.
#pragma once

#include "common/guid.h"

#include <stdatomic.h>
#include <stddef.h>

_Static_assert(ATOMIC_LONG_LOCK_FREE == 2, "a hidden lock would not be shared between processes");

enum {
	BUFFERS_LAYOUT = 1,
	BUFFERS_SIZE_MIN = 1 << 20,
	BUFFERS_SIZE_MAX = 1 << 30,
	CHUNK_SIZE = 1 << 16,
	CHUNKS_MAX = BUFFERS_SIZE_MAX / CHUNK_SIZE,
	CATALOG_SIZE_MAX = 2 << 20,
	DROP_COUNTERS = 2048,
	THREAD_HINTS_MAX = 16384,
	CACHE_LINE = 64,
	// Its first word is the futex of a robust mutex that the drain's thread holds.
	LEASE_SIZE = 4096,
};

// A chunk's state is 0 while it is free. After that it holds the bytes reserved so far, whether
// more may be, and a generation that the process never uses twice.
enum {
	CHUNK_OPEN_BIT = 17,
	CHUNK_OPEN = 1 << CHUNK_OPEN_BIT,
	CHUNK_CURSOR_MASK = CHUNK_OPEN - 1,
	CHUNK_GENERATION_SHIFT = CHUNK_OPEN_BIT + 1,
};

// A record's head, and a drop counter, have a thread id from this bit up.
enum {
	TID_SHIFT = 40
};
#define DROP_COUNT_MASK ((UINT64_C(1) << TID_SHIFT) - 1)

struct buffers_header {
	uint32_t layout;
	uint32_t cycles_offered;  // The trigger can turn cycle counts into time.
	atomic_uint cycles_used;  // Otherwise times are the target's CLOCK_MONOTONIC.
	atomic_uint closed;	  // The agent has let go.
	atomic_uint catalog_used; // Bytes.
	atomic_uint hints_wanted, hint_count;
	atomic_uint hints_version; // Odd while the trigger rewrites the list.

	_Alignas(CACHE_LINE) atomic_uint freed; // Counts freed chunks; lossless writers wait on it.
	atomic_uint awaited;

	_Alignas(CACHE_LINE) _Atomic uint64_t free[CHUNKS_MAX / 64];
	_Atomic uint64_t drops[DROP_COUNTERS]; // The first is for threads that found no other.
	atomic_int hints[THREAD_HINTS_MAX];

	struct {
		_Alignas(CACHE_LINE) _Atomic uint64_t state;
	} chunks[];
};

// Followed by a metadata row of `size` bytes, and with no padding by the next entry.
struct catalog_entry {
	uint16_t type, size;
};

// The low bits of a record's head. The type lies between these and the thread id.
enum {
	RECORD_SIZE_MAX = 0xffff, // Also the mask of its size in bytes, head included.
	RECORD_COMMITTED = 1 << 16,
	RECORD_HAS_ACTIVITY = 1 << 17,
	RECORD_HAS_STACK = 1 << 18,
	RECORD_NEW_THREAD =
		1 << 19, // Its thread's first, so any earlier one with that id has ended.
	RECORD_TYPE_SHIFT = 24,
};

enum {
	RECORD_TYPE_MODULE = 1, // The payload is a struct module_notice.
	RECORD_TYPE_FIRST_EVENT,
	RECORD_TYPE_MAX = 0xffff,
};

// Starts at a multiple of 8. The body is the activity and related activity if it has them, then a
// frame count and the frames if it has a stack, then the payload.
struct record {
	_Atomic uint64_t head; // Stored before anything else in the record, and again to commit it.
	uint64_t time;
	uint64_t body[];
};

enum {
	RECORD_ACTIVITY_SIZE = 2 * sizeof(struct guid)
};

// The room that a record of `size` bytes takes.
static inline uint32_t record_span(size_t size)
{
	return (uint32_t)(size + 7) & ~UINT32_C(7);
}

// The three parts follow one another, and each is a multiple of CHUNK_SIZE.
struct buffers_geometry {
	size_t header_size, catalog_size;
	uint32_t chunk_count;
};

// `size` is a multiple of CHUNK_SIZE from BUFFERS_SIZE_MIN to BUFFERS_SIZE_MAX.
static inline struct buffers_geometry buffers_geometry(size_t size)
{
	size_t whole = ~(size_t)(CHUNK_SIZE - 1);
	size_t header = sizeof(struct buffers_header) + size / CHUNK_SIZE * CACHE_LINE;
	header = (header + CHUNK_SIZE - 1) & whole;
	size_t catalog = size / 8 < CATALOG_SIZE_MAX ? size / 8 & whole : CATALOG_SIZE_MAX;
	return (struct buffers_geometry){ header, catalog,
					  (uint32_t)((size - header - catalog) / CHUNK_SIZE) };
}
