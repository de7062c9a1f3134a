// Writes events as each line of input says, and answers with the number that it wrote.
#include "tests/events/app.h"
#include "common/clock.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

enum {
	THREADS_MAX = 2000,
	THREAD_STACK_SIZE = 128 * 1024,
	SIGNAL_INTERVAL_US = 50,
	DOOMED_THREADS = 4,
};

static uint32_t quota;
static pthread_barrier_t together;
static atomic_uint signals_written;
static atomic_int stayer_tid;
static volatile uint32_t *finished; // In a file that outlives the process.

static void require(bool condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(1);
	}
}

static pthread_t start(void *(*run)(void *), uintptr_t argument)
{
	pthread_attr_t small;
	pthread_t thread;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK_SIZE);
	require(pthread_create(&thread, &small, run, (void *)argument) == 0, "pthread_create");
	return thread;
}

static void alarms_allow(bool allowed)
{
	sigset_t alarms;
	sigemptyset(&alarms);
	sigaddset(&alarms, SIGALRM);
	pthread_sigmask(allowed ? SIG_UNBLOCK : SIG_BLOCK, &alarms, NULL);
}

static void on_alarm(int signal_number)
{
	(void)signal_number;
	app_signal(signals_written++); // NOLINT(bugprone-signal-handler): it is signal-safe.
}

static void *write_quota(void *writer)
{
	pthread_barrier_wait(&together);
	alarms_allow(true);
	for (uint32_t n = 0; n < quota; n++)
		app_count((uint32_t)(uintptr_t)writer, n);
	alarms_allow(false);
	pthread_barrier_wait(&together);
	return NULL;
}

// `count` threads in all, `at_once` of them alive together, under a hail of signals.
static uint32_t write_on_threads(uint32_t count, uint32_t at_once)
{
	static pthread_t threads[THREADS_MAX];
	struct timeval often = { 0, SIGNAL_INTERVAL_US };
	signals_written = 0;
	pthread_barrier_init(&together, NULL, at_once);
	setitimer(ITIMER_REAL, &(struct itimerval){ often, often }, NULL);
	for (uint32_t first = 0; first < count; first += at_once) {
		for (uint32_t i = 0; i < at_once; i++)
			threads[i] = start(write_quota, first + i);
		for (uint32_t i = 0; i < at_once; i++)
			pthread_join(threads[i], NULL);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	return count * quota + signals_written;
}

__attribute__((noinline)) static void write_from_depth(uint32_t depth)
{
	if (depth)
		write_from_depth(depth - 1);
	else
		app_here(0);
	__asm__ volatile(""); // Keeps the frame.
}

static void *write_until_killed(void *argument)
{
	uint32_t writer = (uint32_t)(uintptr_t)argument;
	for (uint32_t n = 0; n < 4 * quota; finished[writer] = ++n) {
		if (n == quota && writer == DOOMED_THREADS - 1) {
			write_from_depth(0);
			kill(getpid(), (int)finished[DOOMED_THREADS]);
		}
		app_count(writer, n);
	}
	return NULL;
}

static void die_while_writing(int signal_number)
{
	size_t size = (DOOMED_THREADS + 1) * sizeof(*finished);
	int fd = open("finished", O_RDWR | O_CREAT, 0600);
	require(ftruncate(fd, (off_t)size) == 0, "finished");
	finished = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	finished[DOOMED_THREADS] = (uint32_t)signal_number;
	prctl(PR_SET_DUMPABLE, signal_number == SIGKILL); // No core file.
	for (uint32_t i = 0; i < DOOMED_THREADS; i++)
		start(write_until_killed, i);
	pause();
}

static void *write_and_stay(void *unused)
{
	stayer_tid = gettid();
	app_clock();
	pause();
	return unused;
}

// Ends the thread and starts another with the same id.
static void thread_replace(pthread_t *thread)
{
	require(getpid() == 1, "a PID namespace of its own");
	pthread_cancel(*thread);
	pthread_join(*thread, NULL);
	while (tgkill(getpid(), stayer_tid, 0) == 0)
		sched_yield();
	FILE *last = fopen("/proc/sys/kernel/ns_last_pid", "w");
	require(last && fprintf(last, "%d", stayer_tid - 1) > 0 && fclose(last) == 0,
		"ns_last_pid");
	*thread = start(write_and_stay, 0);
}

__attribute__((noinline)) static void spin(void)
{
	uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + 200 * NS_PER_MS;
	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		for (volatile int i = 0; i < 10000; i++)
			;
}

__attribute__((noinline)) static void serve_request(void)
{
	profattach_activity_set(&(struct profattach_guid){ 0xa }, &(struct profattach_guid){ 0xb });
	app_clock();
	spin();
	profattach_activity_set(NULL, NULL);
}

static uint32_t obey(const char *command, uint32_t a, uint32_t b)
{
	static char data[PROFATTACH_PAYLOAD_MAX];
	static void *plugin;
	static pthread_t stayer;
	if (strcmp(command, "threads") == 0)
		return write_on_threads(a, b);
	if (strcmp(command, "enabled") == 0)
		return app_here_enabled();
	if (strcmp(command, "quota") == 0) {
		quota = a;
	} else if (strcmp(command, "large") == 0) {
		app_large(data, a);
	} else if (strcmp(command, "deep") == 0) {
		write_from_depth(a);
	} else if (strcmp(command, "die") == 0) {
		die_while_writing((int)a);
	} else if (strcmp(command, "thread") == 0) {
		stayer = start(write_and_stay, 0);
	} else if (strcmp(command, "replace") == 0) {
		thread_replace(&stayer);
	} else if (strcmp(command, "rename") == 0) {
		pthread_setname_np(stayer, "renamed");
	} else if (strcmp(command, "request") == 0) {
		serve_request();
		spin();
	} else if (strcmp(command, "load") == 0) {
		plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
		require(plugin, "dlopen");
		((void (*)(uint32_t))dlsym(plugin, "plugin_write"))(a);
	} else if (strcmp(command, "unload") == 0) {
		require(plugin && dlclose(plugin) == 0, "dlclose");
		require(!dlopen(getenv("PLUGIN"), RTLD_NOW | RTLD_NOLOAD), "still loaded");
	} else {
		app_clock();
	}
	return 1;
}

int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	alarms_allow(false);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	for (char line[100]; fgets(line, sizeof(line), stdin);) {
		char *rest = line, *command = strsep(&rest, " \n");
		uint32_t a = (uint32_t)strtoul(rest, &rest, 10);
		printf("%u\n", obey(command, a, (uint32_t)strtoul(rest, NULL, 10)));
	}
	return 0;
}
