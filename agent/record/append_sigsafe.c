// The uncommon ways of appending a record, and what any thread may ask of a recording. Signal-safe.
#include "agent/record/append.h"
#include "agent/record/recording.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
	COLLISIONS_APART_BYTES = 4096
};

_Thread_local struct appender appender;
atomic_int append_pid;

uint64_t append_learn_tid(void)
{
	uint64_t bits = (uint64_t)gettid() << TID_SHIFT;
	// A child of vfork has its parent's thread-locals.
	if (getpid() == atomic_load(&append_pid))
		atomic_store_explicit(&appender.tid_bits, bits, memory_order_relaxed);
	return bits | RECORD_NEW_THREAD;
}

// A signal or a preemption loses a thread one exchange now and then, and leaving the chunk for that
// would waste it. Only a writer on another processor does so again within a few records.
static enum reserve_first after_collision(const struct slot *slot, int index)
{
	uint64_t state =
		atomic_load(&slot->header->chunks[place_chunk(appender.places[index])].state);
	uint64_t apart = state - atomic_exchange(&appender.collided_at, state);
	return apart < COLLISIONS_APART_BYTES ? RESERVE_IN_FRESH : RESERVE_IN_SAME;
}

struct reservation append_elsewhere(int index, uint64_t head, bool contended,
				    struct append_terms terms)
{
	struct reservation room = { 0 };
	struct slot *slot = slot_enter(index);
	if (!slot)
		return room;
	if (!terms.enabled || __atomic_load_n(terms.enabled, __ATOMIC_ACQUIRE) & 1U << index) {
		int errno_before = errno;
		room = slot_reserve(slot, &appender.places[index],
				    record_span(head & RECORD_SIZE_MAX),
				    contended ? after_collision(slot, index) : RESERVE_IN_LATEST,
				    terms.lossless);
		if (!room.record && terms.enabled)
			slot_count_drop(slot, (uint32_t)(head >> TID_SHIFT));
		errno = errno_before;
	}
	slot_leave(slot);
	return room;
}

void append_drop(int index, uint64_t tid_bits)
{
	struct slot *slot = slot_enter(index);
	if (slot) {
		slot_count_drop(slot, (uint32_t)(tid_bits >> TID_SHIFT));
		slot_leave(slot);
	}
}

bool append_module(const struct module_notice *module)
{
	size_t size = sizeof(*module) + module->path_size;
	if (size > RECORD_SIZE_MAX - sizeof(struct record))
		return true;
	uint64_t head = append_tid_bits() | RECORD_TYPE_MODULE << RECORD_TYPE_SHIFT |
			(sizeof(struct record) + size);
	bool all_told = true;
	for (int index = 0; index < RECORDINGS_MAX; index++) {
		if (!recording_wanted(index))
			continue;
		struct record *record = append_begin(index, head, (struct append_terms){ 0 });
		if (record) {
			memcpy(record->body, module, size);
			append_commit(record, head);
		} else {
			all_told = false;
		}
	}
	return all_told;
}

bool recording_wanted(int index)
{
	const struct slot *slot = atomic_load(&slots[index]);
	return slot && atomic_load(&slot->open) && slot_is_leased(slot);
}
