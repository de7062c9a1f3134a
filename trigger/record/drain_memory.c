// Sealed memory files, and the lease that lives in one.
#include "trigger/record/drain_memory.h"
#include "common/buffers.h"
#include "common/scope.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

_Static_assert(offsetof(pthread_mutex_t, __data.__lock) == 0, "agents read the first word");

bool shared_memory_create(const char *name, size_t size, size_t allocated, bool others_write,
			  struct shared_memory *memory_out, struct profattach_error *err)
{
	// Going past the limit would raise SIGXFSZ.
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
		return fail(err, PROFATTACH_FAILED, 0, "raise 'ulimit -f', or use smaller buffers",
			    "%zu KiB of shared buffers exceed the limit on file size", size / 1024);
	SCOPED_FD int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || ftruncate(fd, (off_t)size) < 0)
		return fail_system(err, "make the shared buffers");
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED)
		return fail_system(err, "map the shared buffers");
	struct shared_memory memory = { fd_take(&fd), data, size };
	int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
	if (!shared_memory_allocate(&memory, allocated) ||
	    fcntl(memory.fd, F_ADD_SEALS, others_write ? seals : seals | F_SEAL_FUTURE_WRITE) < 0) {
		(void)fail_system(err, "allocate the shared buffers");
		shared_memory_release(&memory);
		return false;
	}
	*memory_out = memory;
	return true;
}

bool shared_memory_allocate(struct shared_memory *memory, size_t end)
{
	size_t start = memory->allocated;
	while (fallocate(memory->fd, 0, (off_t)start, (off_t)(end - start)) < 0)
		if (errno != EINTR)
			return false;
	// The kernel clears a page when it is first mapped. Only then can a target map it along
	// with its neighbours, a whole chunk to a fault.
	if (mmap((uint8_t *)memory->data + start, end - start, PROT_READ | PROT_WRITE,
		 MAP_SHARED | MAP_FIXED | MAP_POPULATE, memory->fd, (off_t)start) == MAP_FAILED)
		return false;
	memory->allocated = end;
	return true;
}

void shared_memory_release(struct shared_memory *memory)
{
	if (!memory->data)
		return;
	(void)munmap(memory->data, memory->size);
	fd_release(&memory->fd);
	memory->data = NULL;
}

bool lease_create(struct shared_memory *lease_out, struct profattach_error *err)
{
	if (!shared_memory_create("profattach-lease", LEASE_SIZE, LEASE_SIZE, false, lease_out,
				  err))
		return false;
	pthread_mutexattr_t kind;
	pthread_mutexattr_init(&kind);
	pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
	errno = pthread_mutex_init(lease_out->data, &kind);
	pthread_mutexattr_destroy(&kind);
	if (!errno)
		errno = pthread_mutex_trylock(lease_out->data);
	if (!errno)
		return true;
	(void)fail_system(err, "make a robust mutex");
	shared_memory_release(lease_out);
	return false;
}

void lease_end(struct shared_memory *lease)
{
	if (atomic_load((atomic_uint *)lease->data))
		pthread_mutex_unlock(lease->data);
}
