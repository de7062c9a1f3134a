// A program of any size: crowd THREADS LIBRARIES DEPTH ROUNDS
//
// It loads ./0.so, ./1.so and so on. Each thread goes DEPTH calls down, and there does its share of
// the rounds, calling the libraries in turn. With no rounds it runs until it is killed: the main
// thread works and the others wait.
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	STACK_SIZE = 512 << 10
};

static long thread_count, library_count, depth, rounds;
static void (**libraries)(void);
static pthread_t *threads;
static pthread_barrier_t all_down;

static void work(long thread)
{
	(void)pthread_barrier_wait(&all_down);
	for (long round = thread * rounds / thread_count;
	     round < (thread + 1) * rounds / thread_count; round++)
		libraries[round % library_count]();
	if (rounds)
		return;
	if (thread)
		for (;;)
			(void)pause();
	(void)!write(STDOUT_FILENO, "ready\n", 6);
	for (long round = 0;; round++)
		libraries[round % library_count]();
}

__attribute__((noinline)) static void descend(long thread, long left)
{
	if (left)
		descend(thread, left - 1);
	else
		work(thread);
	__asm__ volatile(""); // Keeps the frame.
}

static void *thread_run(void *thread)
{
	descend((long)thread, depth);
	return NULL;
}

static void libraries_load(void)
{
	libraries = calloc((size_t)library_count, sizeof(*libraries));
	for (long i = 0; i < library_count; i++) {
		char path[32];
		(void)snprintf(path, sizeof(path), "./%ld.so", i);
		void *library = dlopen(path, RTLD_NOW);
		if (!library)
			errx(1, "%s", dlerror());
		libraries[i] = (void (*)(void))dlsym(library, "crowd_round");
		libraries[i](); // As a plug-in is started before the next is loaded.
	}
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;
	thread_count = strtol(argv[1], NULL, 10);
	library_count = strtol(argv[2], NULL, 10);
	depth = strtol(argv[3], NULL, 10);
	rounds = strtol(argv[4], NULL, 10);
	if (thread_count < 1 || library_count < 1)
		return 2;
	libraries_load();

	threads = calloc((size_t)thread_count, sizeof(*threads));
	pthread_attr_t small;
	(void)pthread_attr_init(&small);
	(void)pthread_attr_setstacksize(&small, STACK_SIZE);
	(void)pthread_barrier_init(&all_down, NULL, (unsigned)thread_count);
	for (long i = 1; i < thread_count; i++)
		if (pthread_create(&threads[i], &small, thread_run, (void *)i) != 0)
			errx(1, "cannot start thread %ld", i);
	descend(0, depth);
	for (long i = 1; i < thread_count; i++)
		(void)pthread_join(threads[i], NULL);
	return 0;
}
