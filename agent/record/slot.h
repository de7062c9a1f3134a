// What the agent privately knows of an open recording, and how a thread reserves room in it.
#pragma once

#include "common/buffers.h"
#include "common/cpu_x86_64.h"
#include "common/recording.h"

enum slot_clock {
	SLOT_CLOCK_CYCLES,
	SLOT_CLOCK_VDSO,
	SLOT_CLOCK_SYSCALL, // The vDSO would read the counter, and fault.
};

// A slot, its lease and its header stay mapped for ever, as zeroes between recordings, because a
// late writer looks at a chunk's state before it knows that the recording is over. The rest may be
// touched only between slot_enter and slot_leave, or between reserving a record and committing it.
struct slot {
	struct buffers_header *header;
	atomic_uint *lease;
	uint8_t *catalog, *chunks;
	struct buffers_geometry geometry;
	_Atomic enum slot_clock clock;
	bool abandoned; // A writer may still be inside, so its addresses are not used again.

	_Alignas(CACHE_LINE) atomic_bool open;
	atomic_uint users;
	atomic_uint scavenge_from;    // The chunks before it have little or no room.
	_Atomic uint64_t latest;      // The place of the chunk that was opened last.
	_Atomic uint64_t given_up_at; // One more than header->freed when a wait for room ran out.

	size_t catalog_used;
	uint8_t described[(RECORD_TYPE_MAX + 1) / 8];
};

// NULL until first used.
extern __attribute__((visibility("hidden"))) struct slot *_Atomic slots[RECORDINGS_MAX];

// A place is a chunk's generation, as its state has it, with the chunk's index for a cursor.
static inline uint32_t place_chunk(uint64_t place)
{
	return place & CHUNK_CURSOR_MASK;
}

enum reserve_outcome {
	RESERVE_DONE,
	RESERVE_NO_ROOM,
	RESERVE_CONTENDED,
};

struct reservation {
	struct record *record; // NULL when there was no room.
	uint64_t time;
};

uint64_t slot_monotonic_ns(const struct slot *slot);

// The time is read between the load and the exchange. Any record reserved meanwhile, by another
// thread or a signal handler, makes the exchange fail, so times never fall within a chunk.
__attribute__((always_inline)) static inline enum reserve_outcome
slot_try_reserve(struct slot *slot, uint64_t place, uint32_t span, struct reservation *out)
{
	_Atomic uint64_t *state = &slot->header->chunks[place_chunk(place)].state;
	uint64_t seen = atomic_load_explicit(state, memory_order_acquire);
	uint32_t offset = seen & CHUNK_CURSOR_MASK;
	if (__builtin_expect((seen ^ place) >> CHUNK_OPEN_BIT != 1 || offset + span > CHUNK_SIZE,
			     0))
		return RESERVE_NO_ROOM;
	bool cycles = atomic_load_explicit(&slot->clock, memory_order_relaxed) == SLOT_CLOCK_CYCLES;
	out->time = __builtin_expect(cycles, 1) ? cycles_read() : slot_monotonic_ns(slot);
	if (!atomic_compare_exchange_strong(state, &seen, seen + span))
		return RESERVE_CONTENDED;
	// The place may be from a larger recording, and a state that matches it forged.
	if (__builtin_expect(place_chunk(place) >= slot->geometry.chunk_count, 0))
		return RESERVE_NO_ROOM;
	size_t start = (size_t)place_chunk(place) * CHUNK_SIZE;
	out->record = (struct record *)(slot->chunks + start + (offset & ~7U));
	return RESERVE_DONE;
}

// NULL unless the recording is open. Closing it waits for slot_leave.
struct slot *slot_enter(int index);
void slot_leave(struct slot *slot);

// The rest are called between those two.
bool slot_is_leased(const struct slot *slot);

// Where to look first. Threads share chunks, so that idle ones cost no room, until they collide.
enum reserve_first {
	RESERVE_IN_LATEST,
	RESERVE_IN_SAME,
	RESERVE_IN_FRESH,
};

// Reserves wherever there is room, and makes that the thread's *place.
struct reservation slot_reserve(struct slot *slot, _Atomic uint64_t *place, uint32_t span,
				enum reserve_first first, bool lossless);

void slot_count_drop(struct slot *slot, uint32_t tid);
