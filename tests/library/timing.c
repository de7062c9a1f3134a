// Times calls of the library, and prints JSON. Arguments: [cancel] PID
#include "common/clock.h"

#include <profattach/trigger.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	ROUNDS = 200,
	BATCH = 100,
	CANCELS = 7
};

static struct profattach_target *target;
static struct profattach_cancel *cancel;
static struct profattach_error err;
static uint64_t cancelled_ns;
static int pid, echo_fd;

static void require(bool done)
{
	if (!done) {
		(void)fprintf(stderr, "%s\n", err.what);
		exit(1);
	}
}

static void query_kept(void)
{
	struct profattach_version version = { sizeof(version) };
	require(profattach_version(target, &version, NULL, &err));
}

static void query_fresh(void)
{
	struct profattach_version version = { sizeof(version) };
	struct profattach_target *fresh = profattach_open(pid, NULL, &err);
	require(fresh && profattach_version(fresh, &version, NULL, &err));
	profattach_close(fresh);
}

static void query_status(void)
{
	char *status = profattach_status(target, NULL, &err);
	require(status);
	free(status);
}

// The same 8 and 36 bytes, to a process that does nothing else.
static void query_bare(void)
{
	char bytes[36] = "";
	require(write(echo_fd, bytes, 8) == 8 && read(echo_fd, bytes, 36) == 36);
}

static void echo_start(void)
{
	int ends[2];
	require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	echo_fd = ends[0];
	if (fork() != 0)
		return;
	(void)close(ends[0]);
	for (char bytes[36]; read(ends[1], bytes, 8) == 8 && write(ends[1], bytes, 36) == 36;)
		;
	_exit(0);
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), ascending);
	return values[count / 2];
}

static void on_progress(const struct profattach_progress *progress, void *context)
{
	(void)context;
	if (progress->stage == PROFATTACH_PROGRESS && progress->elapsed_ns > NS_PER_S / 2) {
		cancelled_ns = clock_now_ns();
		profattach_cancel_request(cancel);
	}
}

static double cancel_ms(void)
{
	cancel = profattach_cancel_create(&err);
	const struct profattach_control control = { sizeof(control), 0, cancel, on_progress };
	const struct profattach_record_options record = { sizeof(record), .output = "/dev/null" };
	require(profattach_record(target, &record, &control, &err));
	profattach_cancel_destroy(cancel);
	return (double)(clock_now_ns() - cancelled_ns) / NS_PER_MS;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} queries[] = { { "bare", query_bare },
			{ "kept", query_kept },
			{ "fresh", query_fresh },
			{ "status", query_status } };
	enum {
		QUERIES = sizeof(queries) / sizeof(*queries)
	};
	static double times_us[QUERIES][ROUNDS];
	echo_start();
	pid = (int)strtol(argv[argc - 1], NULL, 10);
	require((target = profattach_open(pid, NULL, &err)));
	if (argc > 2) {
		double worst = 0;
		for (int i = 0; i < CANCELS; i++) {
			double took = cancel_ms();
			worst = took > worst ? took : worst;
		}
		return printf("{\"cancel\": %f}\n", worst) < 0;
	}
	for (int round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < QUERIES; i++) {
			uint64_t start_ns = clock_now_ns();
			for (int left = BATCH; left--;)
				queries[i].run();
			times_us[i][round] =
				(double)(clock_now_ns() - start_ns) / NS_PER_US / BATCH;
		}
	}
	for (size_t i = 0; i < QUERIES; i++)
		printf("%s\"%s\": %f", i ? ", " : "{", queries[i].name,
		       median(times_us[i], ROUNDS));
	return puts("}") < 0;
}
