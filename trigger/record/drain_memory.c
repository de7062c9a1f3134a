// Sealed memory files, and the lease that lives in one.
#include "trigger/record/drain_memory.h"
#include "common/buffers.h"
#include "common/scope.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

_Static_assert(offsetof(pthread_mutex_t, __data.__lock) == 0, "agents read the first word");

bool shared_memory_create(const char *name, size_t size, bool others_write,
			  struct shared_memory *memory_out, struct profattach_error *err)
{
	// Going past the limit would raise SIGXFSZ.
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
		return fail(err, PROFATTACH_FAILED, 0, "raise 'ulimit -f', or use smaller buffers",
			    "%zu KiB of shared buffers exceed the limit on file size", size / 1024);
	SCOPED_FD int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return fail_system(err, "make the shared buffers");
	while (fallocate(fd, 0, 0, (off_t)size) < 0)
		if (errno != EINTR)
			return fail_system(err, "allocate the shared buffers");
	// Populating clears the pages now, which lets a target map a whole chunk with one fault.
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (data == MAP_FAILED)
		return fail_system(err, "map the shared buffers");
	int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
	if (fcntl(fd, F_ADD_SEALS, others_write ? seals : seals | F_SEAL_FUTURE_WRITE) < 0) {
		(void)fail_system(err, "seal the shared buffers");
		(void)munmap(data, size);
		return false;
	}
	*memory_out = (struct shared_memory){ fd_take(&fd), data, size };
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
	if (!shared_memory_create("profattach-lease", LEASE_SIZE, false, lease_out, err))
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
