// An example profiler: which threads use the CPU, and in which library?
//
//	cc -shared -fPIC -I PREFIX/include busy_threads.c -o busy_threads.so
//	profattach attach PID ./busy_threads.so --data 'rate=100 seconds=10 out=/tmp/busy.txt'
//
// It writes its table when it is detached, which it asks for itself once `seconds` have passed.
#include <profattach/profiler.h>

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	MODULES_MAX = 256,
	ROWS_MAX = 4096,
	NS_PER_S = 1000000000
};

static const struct profattach_host *host;
static FILE *out;

// Filled before sampling starts. The first stands for everything else.
static struct module {
	char name[64];
	uintptr_t start, end;
} modules[MODULES_MAX] = { { .name = "(other)" } };
static size_t module_count = 1;

static struct row {
	_Atomic uint64_t key; // The thread's id and the module's index; 0 while free.
	_Atomic uint64_t cpu_ns;
} rows[ROWS_MAX];

static void module_note(const struct profattach_module *module, void *context)
{
	(void)context;
	if (module_count == MODULES_MAX)
		return;
	struct module *noted = &modules[module_count++];
	const char *slash = strrchr(module->path, '/');
	(void)snprintf(noted->name, sizeof(noted->name), "%s",
		       slash	       ? slash + 1
		       : *module->path ? module->path
				       : "(program)");
	noted->start = module->start;
	noted->end = module->end;
}

// This runs in a signal handler on several threads at once: no locks, no malloc, no stdio.
static void on_sample(const struct profattach_sample *sample)
{
	size_t module = module_count - 1;
	while (module && (sample->frames[0] < modules[module].start ||
			  sample->frames[0] >= modules[module].end))
		module--;
	uint64_t key = (uint64_t)sample->tid * MODULES_MAX + module;
	for (size_t i = 0; i < ROWS_MAX; i++) {
		struct row *row = &rows[((size_t)sample->tid * 31 + module + i) % ROWS_MAX];
		uint64_t found = 0;
		if (atomic_compare_exchange_strong(&row->key, &found, key) || found == key) {
			atomic_fetch_add(&row->cpu_ns, sample->cpu_ns);
			return;
		}
	}
}

static void time_is_up(void)
{
	host->request_detach(host);
}

static unsigned long setting(const char *data, const char *name)
{
	const char *found = strstr(data, name);
	return found ? strtoul(found + strlen(name), NULL, 10) : 0;
}

static int attach(const struct profattach_host *given, const void *data, size_t size)
{
	(void)size;
	host = given;
	int error = host->sample_cpu(host, (uint32_t)setting(data, "rate="), on_sample);
	if (error) {
		host->error(host, "cannot sample at that rate: %s", strerror(error));
		return error;
	}
	char path[4096];
	const char *named = strstr(data, "out=");
	if (named)
		(void)snprintf(path, sizeof(path), "%s", named + strlen("out="));
	else
		(void)snprintf(path, sizeof(path), "/tmp/busy-threads-%d.txt", getpid());
	// This runs with the program's rights, so it never writes over a file that is there.
	out = fopen(path, "wxe");
	if (!out) {
		host->error(host, "cannot create %s: %s", path, strerror(errno));
		return 1;
	}
	host->modules(module_note, NULL);
	if (setting(data, "seconds="))
		host->every(host, (uint64_t)setting(data, "seconds=") * NS_PER_S, time_is_up);
	return 0;
}

static int busiest_first(const void *a, const void *b)
{
	uint64_t left = ((const struct row *)a)->cpu_ns, right = ((const struct row *)b)->cpu_ns;
	return (left < right) - (left > right);
}

// No sample is running by now, so ordinary code is fine.
static void detach(void)
{
	qsort(rows, ROWS_MAX, sizeof(*rows), busiest_first);
	(void)fprintf(out, "%10s %8s  %s\n", "CPU s", "THREAD", "LIBRARY");
	for (const struct row *row = rows; row < rows + ROWS_MAX && row->cpu_ns; row++)
		(void)fprintf(out, "%10.3f %8d  %s\n", (double)row->cpu_ns / NS_PER_S,
			      (int)(row->key / MODULES_MAX), modules[row->key % MODULES_MAX].name);
	(void)fclose(out);
}

PROFATTACH_PROFILER(.id = "b1f0c6de-52a7-4c19-8d43-0a9e6f27c385", .name = "busy-threads",
		    .attach = attach, .detach = detach);
