// Preloaded, it fails the agent's allocations, mappings and thread starts at random, and never the
// program's. The file that SOAK_SHORTAGE names holds a struct control.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static struct control {
	_Atomic uint64_t memory_percent, thread_percent, draws, failures;
} * control;

static bool draw(uint64_t percent)
{
	uint64_t bits = atomic_fetch_add(&control->draws, 1) * UINT64_C(0x9e3779b97f4a7c15);
	bits = (bits ^ bits >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
	bool fails = (bits >> 32) % 100 < percent;
	control->failures += fails;
	return fails;
}

static bool memory_is_short(void)
{
	char name[16] = "";
	if (!control || !control->memory_percent || prctl(PR_GET_NAME, name) < 0 ||
	    strncmp(name, "profattach", strlen("profattach")) != 0 ||
	    !draw(control->memory_percent))
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return memory_is_short() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return memory_is_short() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	return memory_is_short() ? NULL : __libc_realloc(block, size);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return memory_is_short() ? MAP_FAILED
				 : mmap64(address, size, protection, flags, fd, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		   void *argument)
{
	static __typeof__(pthread_create) *_Atomic next;
	if (!next)
		next = dlsym(RTLD_NEXT, "pthread_create");
	// The program gives no attributes, and the agent always does.
	if (attributes && control && draw(control->thread_percent))
		return EAGAIN;
	return next(thread, attributes, run, argument);
}

__attribute__((constructor)) static void control_map(void)
{
	const char *path = getenv("SOAK_SHORTAGE");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	void *mapped = mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapped == MAP_FAILED)
		abort();
	control = mapped;
	(void)close(fd);
}
