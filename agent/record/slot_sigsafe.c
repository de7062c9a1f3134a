// Finding room in a recording's buffers when a thread's own chunk has none. Signal-safe.
#include "agent/record/slot.h"
#include "common/futex.h"

enum {
	RESERVE_ATTEMPTS = 64,
	SCAVENGE_BYTES = 4096,
	DROP_PROBES = 16,
	DROP_STRIDE = 9, // Puts neighbouring thread ids on different cache lines.
};

// A lossless writer looks at the lease this often, and gives up on a trigger that holds the lease
// but frees nothing, as when it is stopped.
#define LEASE_CHECK_NS (20 * NS_PER_MS)
#define PATIENCE_NS (2 * NS_PER_S)

struct slot *_Atomic slots[RECORDINGS_MAX];
static _Atomic uint64_t generations;

uint64_t slot_monotonic_ns(const struct slot *slot)
{
	if (atomic_load_explicit(&slot->clock, memory_order_relaxed) != SLOT_CLOCK_SYSCALL)
		return clock_now_ns();
	struct timespec now = { 0 };
	(void)syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

struct slot *slot_enter(int index)
{
	struct slot *slot = atomic_load(&slots[index]);
	if (!slot || !atomic_load_explicit(&slot->open, memory_order_relaxed))
		return NULL;
	atomic_fetch_add(&slot->users, 1);
	if (atomic_load(&slot->open))
		return slot;
	slot_leave(slot);
	return NULL;
}

void slot_leave(struct slot *slot)
{
	atomic_fetch_sub(&slot->users, 1);
}

bool slot_is_leased(const struct slot *slot)
{
	// The kernel clears the owner when it dies.
	return atomic_load(slot->lease) & FUTEX_TID_MASK;
}

// Takes the lowest free chunk, so that a quiet recording keeps to a few pages. Returns its place,
// or 0.
static uint64_t chunk_open(struct slot *slot)
{
	struct buffers_header *header = slot->header;
	for (uint32_t first = 0; first < slot->geometry.chunk_count; first += 64) {
		_Atomic uint64_t *word = &header->free[first / 64];
		uint64_t bits = atomic_load_explicit(word, memory_order_relaxed);
		for (int attempt = 0; bits && attempt < RESERVE_ATTEMPTS; attempt++) {
			uint32_t index = first + (uint32_t)__builtin_ctzl(bits);
			if (!atomic_compare_exchange_strong(word, &bits, bits & (bits - 1)))
				continue;
			if (index >= slot->geometry.chunk_count)
				return 0;
			// A read fault maps the whole chunk; a write fault would map one page.
			(void)*(volatile uint8_t *)(slot->chunks + (size_t)index * CHUNK_SIZE);
			uint64_t generation = (atomic_fetch_add(&generations, 1) + 1)
					      << CHUNK_GENERATION_SHIFT;
			atomic_store(&header->chunks[index].state, generation | CHUNK_OPEN);
			return generation | index;
		}
	}
	return 0;
}

// The place of an open chunk with a fair amount of room, as threads that end or fall idle leave
// behind, or else of the latest. The search goes round once for each chunk that is opened.
static uint64_t chunk_scavenge(struct slot *slot)
{
	uint32_t index = atomic_load(&slot->scavenge_from);
	if (index >= slot->geometry.chunk_count)
		return atomic_load(&slot->latest);
	uint64_t state = 0;
	for (; index < slot->geometry.chunk_count; index++) {
		state = atomic_load(&slot->header->chunks[index].state);
		if (state & CHUNK_OPEN &&
		    (state & CHUNK_CURSOR_MASK) <= CHUNK_SIZE - SCAVENGE_BYTES)
			break;
	}
	atomic_store(&slot->scavenge_from, index);
	if (index == slot->geometry.chunk_count)
		return atomic_load(&slot->latest);
	return (state & ~(uint64_t)(CHUNK_OPEN | CHUNK_CURSOR_MASK)) | index;
}

static struct reservation room_find(struct slot *slot, _Atomic uint64_t *place, uint32_t span,
				    enum reserve_first where)
{
	struct reservation reservation = { 0 };
	for (int attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++, where = RESERVE_IN_FRESH) {
		uint64_t fresh = 0, chosen;
		if (where == RESERVE_IN_FRESH) {
			fresh = chunk_open(slot);
			chosen = fresh ? fresh : chunk_scavenge(slot);
		} else {
			chosen = atomic_load(where == RESERVE_IN_SAME ? place : &slot->latest);
		}
		cycles_fence();
		enum reserve_outcome outcome = slot_try_reserve(slot, chosen, span, &reservation);
		if (outcome == RESERVE_DONE) {
			atomic_store_explicit(place, chosen, memory_order_relaxed);
			if (fresh) {
				atomic_store(&slot->latest, fresh);
				atomic_store(&slot->scavenge_from, 0);
			}
			break;
		}
		if (outcome == RESERVE_NO_ROOM && where == RESERVE_IN_FRESH && !fresh)
			break;
	}
	return reservation;
}

// True once the trigger has freed a chunk since header->freed was `seen`.
static bool room_await(struct slot *slot, unsigned seen)
{
	uint64_t deadline_ns = slot_monotonic_ns(slot) + PATIENCE_NS;
	while (atomic_load(&slot->open) && slot_is_leased(slot)) {
		if (atomic_load(&slot->header->freed) != seen)
			return true;
		uint64_t now_ns = slot_monotonic_ns(slot);
		if (now_ns > deadline_ns)
			atomic_store(&slot->given_up_at, (uint64_t)seen + 1);
		if (atomic_load(&slot->given_up_at) == (uint64_t)seen + 1)
			break;
		atomic_store(&slot->header->awaited, 1);
		futex_wait(&slot->header->freed, seen, now_ns + LEASE_CHECK_NS);
	}
	return false;
}

struct reservation slot_reserve(struct slot *slot, _Atomic uint64_t *place, uint32_t span,
				enum reserve_first first, bool lossless)
{
	for (;;) {
		unsigned freed = atomic_load(&slot->header->freed);
		struct reservation reservation = room_find(slot, place, span, first);
		if (reservation.record || !lossless || !room_await(slot, freed))
			return reservation;
	}
}

void slot_count_drop(struct slot *slot, uint32_t tid)
{
	_Atomic uint64_t *drops = slot->header->drops;
	uint64_t owner = (uint64_t)tid << TID_SHIFT;
	for (uint32_t probe = 0; probe < DROP_PROBES; probe++) {
		_Atomic uint64_t *counter =
			&drops[1 + (tid * DROP_STRIDE + probe) % (DROP_COUNTERS - 1)];
		uint64_t seen = atomic_load_explicit(counter, memory_order_relaxed);
		if ((!seen || (seen & ~DROP_COUNT_MASK) == owner) &&
		    atomic_compare_exchange_strong(counter, &seen, (seen | owner) + 1))
			return;
	}
	atomic_fetch_add(&drops[0], 1);
}
