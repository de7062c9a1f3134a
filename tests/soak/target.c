// A program whose threads compute, allocate, start threads, fork, load libraries and block, and
// check every result. Arguments: the plug-in's path, and how many rounds to run if not for ever.
//
// It says "ready", and then answers lines. "check" waits for a round of each job, and gives the
// bytes on the heap and the open descriptors between rounds. "lean" allows calls to fail for lack
// of resources until the next check. "confine" makes a preloaded agent restart its threads.
// A wrong result ends it with a message, and the end of its input with status 42.
#include "common/scope.h"

#include <dlfcn.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#ifdef WITH_EVENTS
#include <profattach/events.h>
PROFATTACH_PROVIDER(soak, "Soak-Target");
PROFATTACH_EVENT(soak, block, 1, PROFATTACH_INFO, 0x1, (u64, size), (str, text));
#else
#define soak_block(size, text) (void)0
#endif

enum {
	EXIT_STATUS = 42,
	REST_US = 8000,
	DESCRIPTORS_MAX = 256
};

#define CHECK(condition) ((condition) ? (void)0 : wrong(__func__, #condition))
// Whether a call that needs resources got them, as it must unless they are short.
#define GOT(condition) ((condition) || (CHECK(lean && #condition), false))

static const char *plugin_path;
static int epoll_fd;
static atomic_bool lean;
static pthread_rwlock_t between_rounds = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
// glibc itself does not make a fork safe beside dlopen.
static pthread_mutex_t loader = PTHREAD_MUTEX_INITIALIZER;

static void wrong(const char *job, const char *claim)
{
	(void)dprintf(STDERR_FILENO, "wrong in %s: %s (errno: %m)\n", job, claim);
	_exit(1);
}

__attribute__((noinline)) static void compute(unsigned round)
{
	volatile double step = 1;
	double sum = 0, count = 20000 + round % 1000;
	errno = EDOM;
	for (unsigned i = 0; i < (unsigned)count; i++)
		sum += i * step;
	CHECK(sum == count * (count - 1) / 2 && *(volatile int *)&errno == EDOM);
}

static void allocate(unsigned round)
{
	for (size_t i = 0; i < 40; i++) {
		size_t size = 1 + (size_t)(round + i) * 2654435761u % (i ? 2000 : 300000);
		char *block = i % 2 ? calloc(1, size) : memalign(64, size);
		if (!GOT(block))
			return;
		CHECK(i % 2 ? !block[size - 1] : (uintptr_t)block % 64 == 0);
		memset(block, (int)i, size);
		soak_block(size, "allocated");
		char *grown = realloc(block, 2 * size);
		if (GOT(grown)) {
			block = grown;
			CHECK(block[0] == (char)i && memcmp(block, block + 1, size - 1) == 0);
		}
		free(block);
	}
}

static void *visit(void *round)
{
	compute(*(unsigned *)round);
	allocate(*(unsigned *)round);
	return round;
}

static void start_thread(unsigned round)
{
	pthread_t thread;
	void *result;
	if (GOT(pthread_create(&thread, NULL, visit, &round) == 0))
		CHECK(pthread_join(thread, &result) == 0 && result == &round);
}

static void start_child(unsigned round)
{
	if (round % 4)
		return;
	(void)pthread_mutex_lock(&loader);
	pid_t child = fork();
	(void)pthread_mutex_unlock(&loader);
	if (child == 0) {
		(void)visit(&round);
		if (round % 16 == 0)
			(void)usleep(5 * REST_US);
		if (round % 8)
			exit(EXIT_STATUS);
		_exit(EXIT_STATUS);
	}
	int status;
	if (GOT(child > 0))
		CHECK(waitpid(child, &status, 0) == child && status == W_EXITCODE(EXIT_STATUS, 0));
}

static void load_library(unsigned round)
{
	(void)pthread_mutex_lock(&loader);
	void *library = dlopen(plugin_path, round % 2 ? RTLD_NOW : RTLD_LAZY);
	if (GOT(library)) {
		char *(*spell)(unsigned) = dlsym(library, "plugin_spell");
		SCOPED_FREE char *text = spell(round);
		if (GOT(text))
			CHECK(strtoul(text, NULL, 10) == round);
		CHECK(dlclose(library) == 0);
	}
	(void)dlerror();
	(void)pthread_mutex_unlock(&loader);
}

static void block(unsigned round)
{
	const struct timespec moment = { 0, 2000000 };
	sigset_t set;
	(void)sigemptyset(&set);
	(void)sigaddset(&set, SIGUSR2);
	compute(round);
	CHECK(poll(NULL, 0, 2) == 0);
	CHECK(epoll_wait(epoll_fd, &(struct epoll_event){ 0 }, 1, 2) == 0);
	CHECK(sigtimedwait(&set, NULL, &moment) < 0 && errno == EAGAIN);
	CHECK(nanosleep(&moment, NULL) == 0);
}

static struct job {
	void (*run)(unsigned round);
	atomic_uint rounds;
} jobs[] = { { compute },     { allocate },	{ start_thread },
	     { start_child }, { load_library }, { block } };

static void *job_repeat(void *argument)
{
	for (struct job *job = argument;; job->rounds++) {
		(void)pthread_rwlock_rdlock(&between_rounds);
		job->run(job->rounds);
		(void)pthread_rwlock_unlock(&between_rounds);
		CHECK(usleep(REST_US) == 0);
	}
	return NULL;
}

// Returns with every job held between two rounds.
static void rounds_await(unsigned count)
{
	unsigned goals[COUNT_OF(jobs)];
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		goals[i] = jobs[i].rounds + count;
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		while (jobs[i].rounds < goals[i])
			CHECK(usleep(REST_US / 4) == 0);
	(void)pthread_rwlock_wrlock(&between_rounds);
}

static void state_print(void)
{
	rounds_await(1);
	lean = false;
	int descriptors = 0;
	for (int fd = 0; fd < DESCRIPTORS_MAX; fd++)
		descriptors += poll(&(struct pollfd){ fd }, 1, 0) == 0;
	struct mallinfo2 heap = mallinfo2();
	(void)dprintf(STDOUT_FILENO, "%zu %d\n", heap.uordblks + heap.hblkhd, descriptors);
	(void)pthread_rwlock_unlock(&between_rounds);
}

int main(int argc, char **argv)
{
	plugin_path = argv[1];
	epoll_fd = epoll_create1(0);
	pthread_t thread;
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		CHECK(pthread_create(&thread, NULL, job_repeat, &jobs[i]) == 0);
	(void)dprintf(STDOUT_FILENO, "ready\n");
	// Not stdio, whose buffer a child's exit would act on.
	char line[16];
	for (ssize_t size; argc < 3 && (size = read(STDIN_FILENO, line, sizeof(line) - 1));) {
		CHECK(size > 0);
		line[size] = '\0';
		if (strcmp(line, "check\n") == 0) {
			state_print();
			continue;
		}
		if (strcmp(line, "lean\n") == 0)
			lean = true;
		else
			CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
		CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
	}
	rounds_await(argc < 3 ? 0 : (unsigned)strtoul(argv[2], NULL, 10));
	return EXIT_STATUS;
}
