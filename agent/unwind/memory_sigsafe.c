// Has the kernel do the reading, as it answers a bad address with an error.
#include "agent/unwind/memory.h"
#include "agent/unwind/process.h"

#include <errno.h>
#include <sys/syscall.h>

bool page_is_readable(uintptr_t address)
{
	// The kernel fetches the new mask before it rejects the operation, so nothing changes.
	// No program with threads can do without this call, so filters allow it.
	const long no_such_operation = -1;
	uintptr_t page = page_start(address);
	return page && raw_syscall(SYS_rt_sigprocmask, no_such_operation, (long)page, 0,
				   sizeof(uint64_t), 0) == -EINVAL;
}

UNSANITIZED static bool probe_and_copy(uintptr_t address, uint8_t *out, size_t size)
{
	for (uintptr_t page = page_start(address); page < address + size; page += PAGE)
		if (!page_is_readable(page))
			return false;
	// Not memcpy, which a sanitizer in the program would watch.
	size_t done = 0;
	for (; done + WORD <= size; done += WORD) {
		uintptr_t word = word_at(address + done);
		memcpy(out + done, &word, WORD);
	}
	for (; done < size; done++)
		out[done] = *(const volatile uint8_t *)(address + done);
	return true;
}

static bool fetch(struct peeker *peeker, uintptr_t address, void *out, size_t size)
{
	if (address >> ADDRESS_BITS)
		return false;
	// Much cheaper, and it does not wait for the kernel's lock on the address space.
	if (address >= peeker->lasting_start && address + size <= peeker->lasting_end)
		return probe_and_copy(address, out, size);
	// Not the process's id, which stops working here when the main thread ends.
	if (!peeker->tid)
		peeker->tid = (int)raw_syscall(SYS_gettid, 0, 0, 0, 0, 0);
	peeker->local = (struct iovec){ out, size };
	peeker->remote = (struct iovec){ (void *)address, size };
	long got = -EPERM;
	if (!atomic_load_explicit(&unwind_process.filtered, memory_order_relaxed))
		got = raw_syscall(SYS_process_vm_readv, peeker->tid, (long)&peeker->local, 1,
				  (long)&peeker->remote, 1);
	if (got < 0 && got != -EFAULT) {
		if (peeker->fallback == FALLBACK_PROBE)
			return probe_and_copy(address, out, size);
		if (peeker->fallback >= 0)
			got = raw_syscall(SYS_pread64, peeker->fallback, (long)out, (long)size,
					  (long)address, 0);
	}
	return got == (long)size;
}

void peeker_reset(struct peeker *peeker, int fallback)
{
	peeker->fallback = fallback;
	peeker->tid = 0;
	peeker->failed = false;
	peeker->size = 0;
}

bool peek_unbuffered(struct peeker *peeker, uintptr_t address, void *out, size_t size)
{
	bool read = fetch(peeker, address, out, size);
	peeker->failed |= !read;
	return read;
}

bool peek_refilling(struct peeker *peeker, uintptr_t address, void *out, size_t size)
{
	for (uint8_t *to = out; size;) {
		if (address - peeker->base >= peeker->size) {
			size_t ahead = PAGE - address % PAGE;
			if (ahead > sizeof(peeker->bytes))
				ahead = sizeof(peeker->bytes);
			peeker->size = 0;
			if (!peek_unbuffered(peeker, address, peeker->bytes, ahead))
				return false;
			peeker->base = address;
			peeker->size = ahead;
		}
		size_t at = address - peeker->base;
		size_t part = peeker->size - at < size ? peeker->size - at : size;
		memcpy(to, peeker->bytes + at, part);
		to += part;
		address += part;
		size -= part;
	}
	return true;
}
