// Appends one record to a recording. Signal-safe: takes no lock, allocates nothing, keeps errno.
#pragma once

#include "agent/record/slot.h"
#include "common/stack.h"

struct appender {
	_Atomic uint64_t places[RECORDINGS_MAX];
	_Atomic uint64_t tid_bits; // The thread's id, placed for a record's head; 0 until needed.
	_Atomic uint64_t collided_at; // The state of its chunk after it last lost an exchange.
};

extern __attribute__((visibility("hidden"))) _Thread_local struct appender appender;

enum {
	// The drain has just zeroed the lines ahead, so they are in another processor's cache.
	APPEND_PREFETCH_BYTES = 512
};

__attribute__((visibility("hidden"))) extern atomic_int append_pid; // Of the recorded process.

uint64_t append_learn_tid(void);

// The bits of a record's head that name the calling thread.
static inline uint64_t append_tid_bits(void)
{
	uint64_t bits = atomic_load_explicit(&appender.tid_bits, memory_order_relaxed);
	return __builtin_expect(bits != 0, 1) ? bits : append_learn_tid();
}

// What to do about a record that the thread's own chunk has no room for.
struct append_terms {
	// The slot's bit here is read again, in case another recording has taken the slot. NULL for
	// a record that every recording wants, and whose loss is not counted.
	const uint32_t *enabled;
	bool lossless;
};

struct reservation append_elsewhere(int index, uint64_t head, bool contended,
				    struct append_terms terms);

// Counts an event that cannot be written at all.
void append_drop(int index, uint64_t tid_bits);

// The caller fills the body and calls append_commit. NULL when the record is dropped.
__attribute__((always_inline)) static inline struct record *append_begin(int index, uint64_t head,
									 struct append_terms terms)
{
	struct slot *slot = atomic_load_explicit(&slots[index], memory_order_acquire);
	uint64_t place = atomic_load_explicit(&appender.places[index], memory_order_relaxed);
	struct reservation room;
	enum reserve_outcome outcome =
		slot_try_reserve(slot, place, record_span(head & RECORD_SIZE_MAX), &room);
	if (__builtin_expect(outcome != RESERVE_DONE, 0)) {
		room = append_elsewhere(index, head, outcome == RESERVE_CONTENDED, terms);
		if (!room.record)
			return NULL;
	}
	// The drain finds the end of a record that has no head yet by looking for the next word
	// that is not zero, so nothing may be seen before the head.
	atomic_store_explicit(&room.record->head, head, memory_order_relaxed);
	order_fence();
	room.record->time = room.time;
	for (size_t at = 0; at < (head & RECORD_SIZE_MAX); at += CACHE_LINE)
		prefetch_for_writing((const char *)room.record + APPEND_PREFETCH_BYTES + at);
	return room.record;
}

static inline void append_commit(struct record *record, uint64_t head)
{
	atomic_store_explicit(&record->head, head | RECORD_COMMITTED, memory_order_release);
}

// Tells every open recording of a module. False when one of them had no room.
bool append_module(const struct module_notice *module);
