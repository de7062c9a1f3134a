// Usage: PLUGIN WORK... Gives each WORK a thread, the last one the main thread, until SIGTERM.
// Then says "ok" and the number of real-time signals handled, if every result was right.
#include "tests/load/target.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

int registers_hold(volatile int *stop);

static volatile int stop;
static atomic_int signals;
static const char *plugin;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void on_signal(int number)
{
	if (number == SIGTERM)
		stop = 1;
	else
		signals++;
}

static void allocate(unsigned round)
{
	size_t size = 1 + round * 7919U % 70000;
	volatile unsigned char *block = malloc(size);
	CHECK(block);
	block[0] = block[size - 1] = (unsigned char)round;
	free(malloc(size / 2 + 1));
	CHECK(block[0] == block[size - 1]);
	free((void *)block);
}

static void plugin_use(void)
{
	void *library = dlopen(plugin, RTLD_NOW);
	CHECK(library);
	int (*answer)(void) = (int (*)(void))dlsym(library, "plugin_answer");
	CHECK(answer && answer() == 42 && dlclose(library) == 0);
}

// The child may call dlopen only where none of this program's own threads does.
static void child_run(int uses_plugin)
{
	pid_t child = fork();
	if (child == 0) {
		allocate(1);
		if (uses_plugin) {
			plugin_use();
			CHECK(dup(0) == 3);
		}
		_exit(7);
	}
	int status;
	CHECK(waitpid(child, &status, 0) == child && status == 7 << 8);
}

static int turn_wait(struct dl_phdr_info *module, size_t size, void *data)
{
	(void)module;
	(void)size;
	(void)data;
	return !pthread_mutex_lock(&turn) && !pthread_mutex_unlock(&turn);
}

static void *work(void *argument)
{
	const char *mode = argument;
	static char large[8 << 20];
	for (unsigned round = 0; !stop; round++) {
		if (IS("malloc") || IS("all"))
			allocate(round);
		if (IS("dlopen") || IS("all"))
			plugin_use();
		if (IS("fork") || IS("all") || IS("fork-dlopen"))
			child_run(IS("fork-dlopen"));
		if (IS("registers"))
			CHECK(registers_hold(&stop) == 0);
		if (IS("memset"))
			memset(large, (int)round, sizeof(large));
		if (IS("sleep") || (IS("malloc-sleep") && (allocate(round), 1)))
			(void)usleep(300);
		if (IS("hold-loader"))
			(void)dl_iterate_phdr(turn_wait, NULL);
		if (IS("hold-turn") && !pthread_mutex_lock(&turn)) {
			(void)usleep(20000);
			(void)pthread_mutex_unlock(&turn);
			(void)usleep(50);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[16];
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	CHECK(sigaction(SIGTERM, &action, NULL) == 0 && sigaction(SIGRTMIN, &action, NULL) == 0);
	plugin = argv[1];
	for (int i = 2; i < argc - 1; i++)
		CHECK(pthread_create(&threads[i], NULL, work, argv[i]) == 0);
	say("ready");
	if (strcmp(argv[argc - 1], "leave") == 0)
		pthread_exit(NULL);
	(void)work(argv[argc - 1]);
	for (int i = 2; i < argc - 1; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	dprintf(STDOUT_FILENO, "ok %d\n", signals);
	return 0;
}
