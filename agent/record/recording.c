// Maps a trigger's buffers into a slot, and takes them away again beside running writers.
#include "agent/record/recording.h"
#include "agent/record/append.h"
#include "agent/unwind/unwind.h"
#include "common/futex.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define CLOSE_PATIENCE_NS NS_PER_S
#define CLOSE_PAUSE_NS (200 * NS_PER_US)

enum {
	HINT_ATTEMPTS = 4,
	// A slot's permanent range: the struct, the lease, then the largest header.
	SLOT_LEASE_OFFSET = CHUNK_SIZE,
	SLOT_HEADER_OFFSET = 2 * CHUNK_SIZE,
};
_Static_assert(sizeof(struct slot) <= SLOT_LEASE_OFFSET, "the struct must end before the lease");

static size_t slot_range_size(void)
{
	return SLOT_HEADER_OFFSET + buffers_geometry(BUFFERS_SIZE_MAX).header_size;
}

static size_t slot_body_size(const struct slot *slot)
{
	return slot->geometry.catalog_size + (size_t)slot->geometry.chunk_count * CHUNK_SIZE;
}

// Zeroes at `address`, in place of whatever was there, or anywhere when it is NULL. A direct call,
// because late writers may be using the range, and a hook on mmap would take it for a new one.
static void *zeroes_map(void *address, size_t size, int sharing)
{
	int flags = sharing | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
	return (void *)syscall(SYS_mmap, address, size, PROT_READ | PROT_WRITE, flags, -1, 0L);
}

static struct slot *slot_create(void)
{
	uint8_t *range = zeroes_map(NULL, slot_range_size(), MAP_PRIVATE);
	if (range == MAP_FAILED)
		return NULL;
	struct slot *slot = (struct slot *)range;
	slot->lease = (atomic_uint *)(range + SLOT_LEASE_OFFSET);
	slot->header = (struct buffers_header *)(range + SLOT_HEADER_OFFSET);
	return slot;
}

static void slot_unmap(struct slot *slot)
{
	(void)zeroes_map(slot->lease, slot_range_size() - SLOT_LEASE_OFFSET, MAP_PRIVATE);
	uint8_t *body = slot->catalog;
	slot->catalog = NULL;
	// Shared memory does not count against the process's limit on data.
	if (body && slot->abandoned)
		(void)zeroes_map(body, slot_body_size(slot), MAP_SHARED);
	else if (body)
		(void)munmap(body, slot_body_size(slot));
}

static bool slot_map(struct slot *slot, int buffers_fd, int lease_fd)
{
	int writable = PROT_READ | PROT_WRITE, in_place = MAP_SHARED | MAP_FIXED;
	size_t header_size = slot->geometry.header_size;
	uint8_t *body = mmap(NULL, slot_body_size(slot), writable, MAP_SHARED, buffers_fd,
			     (off_t)header_size);
	slot->catalog = body == MAP_FAILED ? NULL : body;
	if (!slot->catalog)
		return false;
	(void)madvise(body, slot_body_size(slot), MADV_DONTDUMP);
	slot->chunks = body + slot->geometry.catalog_size;
	return syscall(SYS_mmap, slot->header, header_size, writable, in_place, buffers_fd, 0L) !=
		       -1 &&
	       syscall(SYS_mmap, slot->lease, (size_t)LEASE_SIZE, PROT_READ, in_place, lease_fd,
		       0L) != -1;
}

// The size of a file that cannot shrink, and so cannot make a writer fault; otherwise 0.
static size_t sealed_size(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) < 0)
		return 0;
	return (size_t)status.st_size;
}

static int refuse(const char **why_out, const char *why)
{
	*why_out = why;
	return -1;
}

static bool slot_is_open(const struct slot *slot)
{
	return slot && atomic_load(&slot->open);
}

static void slot_start(struct slot *slot)
{
	enum slot_clock clock = cycles_forbidden()	       ? SLOT_CLOCK_SYSCALL
				: slot->header->cycles_offered ? SLOT_CLOCK_CYCLES
							       : SLOT_CLOCK_VDSO;
	atomic_store(&slot->clock, clock);
	atomic_store(&slot->header->cycles_used, clock == SLOT_CLOCK_CYCLES);
	atomic_store(&slot->latest, 0);
	atomic_store(&slot->given_up_at, 0);
	slot->catalog_used = 0;
	memset(slot->described, 0, sizeof(slot->described));
	atomic_store(&slot->open, true);
}

int recording_open(int buffers_fd, int lease_fd, const char **why_out)
{
	static const char no_memory[] = "the process has no room to map the buffers";
	size_t size = sealed_size(buffers_fd);
	if (size < BUFFERS_SIZE_MIN || size > BUFFERS_SIZE_MAX || size % CHUNK_SIZE ||
	    sealed_size(lease_fd) < LEASE_SIZE)
		return refuse(why_out, "the buffers are not sealed memory of a usable size");
	int index = 0;
	while (index < RECORDINGS_MAX && slot_is_open(slots[index]))
		index++;
	if (index == RECORDINGS_MAX)
		return refuse(why_out, "the process already has as many recordings as it can take");

	struct slot *slot = slots[index];
	if (!slot || slot->abandoned)
		slot = slot_create();
	if (!slot || !unwind_start())
		return refuse(why_out, no_memory);
	atomic_store(&slots[index], slot);
	slot->geometry = buffers_geometry(size);
	bool mapped = slot_map(slot, buffers_fd, lease_fd);
	if (!mapped || slot->header->layout != BUFFERS_LAYOUT) {
		slot_unmap(slot);
		return refuse(why_out,
			      mapped ? "the buffers have a layout that this agent does not know"
				     : no_memory);
	}
	atomic_store(&append_pid, getpid());
	slot_start(slot);
	unwind_observe_modules(append_module);
	return index;
}

// False at the deadline.
static bool pause_until(const struct slot *slot, uint64_t deadline_ns)
{
	struct timespec pause = clock_timespec(CLOSE_PAUSE_NS);
	(void)syscall(SYS_nanosleep, &pause, NULL);
	return slot_monotonic_ns(slot) < deadline_ns;
}

// Waits until every record of a closed chunk is committed, or the drain has taken them all. The
// drain may be zeroing the chunk meanwhile, but it clears the state first.
static bool chunk_settle(struct slot *slot, uint32_t index, uint64_t deadline_ns)
{
	_Atomic uint64_t *state = &slot->header->chunks[index].state;
	const uint8_t *chunk = slot->chunks + (size_t)index * CHUNK_SIZE;
	for (uint32_t offset = 0;
	     offset < CHUNK_SIZE && offset < (atomic_load(state) & CHUNK_CURSOR_MASK);) {
		uint64_t head = atomic_load(&((const struct record *)(chunk + offset))->head);
		if (head & RECORD_COMMITTED && head & RECORD_SIZE_MAX)
			offset += record_span(head & RECORD_SIZE_MAX);
		else if (!pause_until(slot, deadline_ns))
			return false;
	}
	return true;
}

// True when no writer is inside the buffers, and none can get in.
static bool slot_settle(struct slot *slot)
{
	uint64_t deadline_ns = slot_monotonic_ns(slot) + CLOSE_PATIENCE_NS;
	futex_wake(&slot->header->freed);
	while (atomic_load(&slot->users))
		if (!pause_until(slot, deadline_ns))
			return false;
	for (uint32_t index = 0; index < slot->geometry.chunk_count; index++)
		atomic_fetch_and(&slot->header->chunks[index].state, ~(uint64_t)CHUNK_OPEN);
	for (uint32_t index = 0; index < slot->geometry.chunk_count; index++)
		if (!chunk_settle(slot, index, deadline_ns))
			return false;
	return true;
}

void recording_close(int index)
{
	struct slot *slot = slots[index];
	if (!slot || !atomic_exchange(&slot->open, false))
		return;
	slot->abandoned = !slot_settle(slot);
	atomic_store(&slot->header->closed, 1);
	slot_unmap(slot);
}

void recording_forget_all(void)
{
	atomic_store(&appender.tid_bits, 0);
	for (int index = 0; index < RECORDINGS_MAX; index++) {
		struct slot *slot = slots[index];
		if (!slot)
			continue;
		// The count may include threads that the child does not have, and a signal handler
		// may have forked from inside a record.
		atomic_store(&slot->open, false);
		slot->abandoned |= slot->catalog || atomic_load(&slot->users);
		if (slot->catalog)
			slot_unmap(slot);
	}
}

void recording_describe(int index, unsigned type, const void *row, size_t size)
{
	struct slot *slot = slot_enter(index);
	if (!slot)
		return;
	struct catalog_entry entry = { (uint16_t)type, (uint16_t)size };
	uint8_t bit = 1U << type % 8;
	if (!(slot->described[type / 8] & bit) &&
	    sizeof(entry) + size <= slot->geometry.catalog_size - slot->catalog_used) {
		slot->described[type / 8] |= bit;
		memcpy(slot->catalog + slot->catalog_used, &entry, sizeof(entry));
		memcpy(slot->catalog + slot->catalog_used + sizeof(entry), row, size);
		slot->catalog_used += sizeof(entry) + size;
		atomic_store(&slot->header->catalog_used, (unsigned)slot->catalog_used);
	}
	slot_leave(slot);
}

size_t recording_thread_hints(int index, pid_t *tids, size_t capacity)
{
	struct slot *slot = slot_enter(index);
	if (!slot)
		return 0;
	struct buffers_header *header = slot->header;
	atomic_store(&header->hints_wanted, 1);
	size_t count = 0;
	for (int attempt = 0; attempt < HINT_ATTEMPTS; attempt++) {
		unsigned version = atomic_load(&header->hints_version);
		size_t listed = atomic_load(&header->hint_count);
		for (count = 0; count < listed && count < capacity && count < THREAD_HINTS_MAX;
		     count++)
			tids[count] = atomic_load(&header->hints[count]);
		if (version % 2 == 0 && atomic_load(&header->hints_version) == version)
			break;
		count = 0;
	}
	slot_leave(slot);
	return count;
}
