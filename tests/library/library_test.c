// Drives real processes through libprofattach.
#include "common/scope.h"

#include <profattach/trigger.h>

#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cmocka.h>

enum {
	DRIVERS = 32,
	TIMEOUT_MS = 120000,
	BUSY_STATUS = 42
};

static char folder[] = "/tmp/profattach-test-XXXXXX";

struct driver {
	pthread_t thread;
	struct profattach_cancel *cancel;
	struct profattach_error err;
	int number, stages[PROFATTACH_FINISHED + 1], ending, status;
	const char *failed;
};

static void on_progress(const struct profattach_progress *progress, void *context)
{
	struct driver *driver = context;
	if (driver->stages[progress->stage]++ == 1 && progress->stage == PROFATTACH_PROGRESS)
		profattach_cancel_request(driver->cancel);
	driver->ending = (int)progress->ending;
}

// cmocka's assertions are for its own thread.
#define CHECK(claim)                                                                               \
	if (!(claim))                                                                              \
	return #claim

static const char *target_drive(struct driver *driver, struct profattach_target *target)
{
	struct profattach_error *err = &driver->err;
	struct profattach_control control = { sizeof(control), TIMEOUT_MS, NULL, on_progress,
					      driver };
	char trace[64], table[64];
	(void)snprintf(trace, sizeof(trace), "%s/%d.nettrace", folder, driver->number);
	(void)snprintf(table, sizeof(table), "%s/%d.txt", folder, driver->number);

	struct profattach_version version = { sizeof(version) };
	for (int round = 0; round < 2; round++)
		CHECK(profattach_version(target, &version, &control, err) && version.has_agent);
	const struct profattach_attach_options attach = { sizeof(attach), .library = PROBE,
							  .data = "/dev/null", .data_size = 9 };
	CHECK(profattach_attach(target, &attach, &control, err));
	CHECK(!profattach_attach(target, &attach, &control, err) &&
	      err->cause == PROFATTACH_PROFILER_FAILED);
	SCOPED_FREE char *status = profattach_status(target, &control, err);
	CHECK(status && strstr(status, "\"probe-a\""));
	CHECK(profattach_detach(target, "probe-a", &control, err));

	const struct profattach_record_options record = { sizeof(record), .output = trace };
	control.cancel = driver->cancel;
	CHECK(profattach_record(target, &record, &control, err));
	CHECK(!profattach_version(target, &version, &control, err) && err->os_errno == ECANCELED);
	const struct profattach_report_options report = { sizeof(report), .trace = trace,
							  .output = table, .format = "summary" };
	struct stat file;
	CHECK(profattach_report(&report, NULL, err) && stat(table, &file) == 0 && file.st_size);
	CHECK(unlink(trace) == 0 && unlink(table) == 0);
	return NULL;
}

static struct profattach_target *busy_launch(int *input_out,
					     const struct profattach_control *control,
					     bool for_recording, struct profattach_error *err)
{
	char *const environment[] = { "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0",
				      NULL };
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	SCOPED_FD int input = ends[0], nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	*input_out = ends[1];
	const struct profattach_launch_options launch = {
		sizeof(launch),	   TIMEOUT_MS,		 (char *[]){ BUSY, NULL },	environment,
		.input_fd = input, .output_fd = nowhere, .for_recording = for_recording
	};
	return profattach_launch(&launch, control, err);
}

static void *drive(void *context)
{
	struct driver *driver = context;
	const struct profattach_control control = { sizeof(control), TIMEOUT_MS, NULL, on_progress,
						    driver };
	int input = -1;
	driver->cancel = profattach_cancel_create(&driver->err);
	struct profattach_target *target = busy_launch(&input, &control, false, &driver->err);
	driver->failed = target ? target_drive(driver, target) : "launch";
	if (target) {
		(void)close(input);
		(void)waitpid(profattach_pid(target), &driver->status, 0);
	}
	profattach_close(target);
	profattach_cancel_destroy(driver->cancel);
	return NULL;
}

static void many_threads_drive_as_many_targets_at_once(void **state)
{
	(void)state;
	static struct driver drivers[DRIVERS];
	for (int i = 0; i < DRIVERS; i++) {
		drivers[i].number = i;
		assert_int_equal(pthread_create(&drivers[i].thread, NULL, drive, &drivers[i]), 0);
	}
	for (int i = 0; i < DRIVERS; i++)
		assert_int_equal(pthread_join(drivers[i].thread, NULL), 0);

	for (const struct driver *driver = drivers; driver < drivers + DRIVERS; driver++) {
		if (driver->failed)
			fail_msg("%s: %s", driver->failed, driver->err.what);
		assert_int_equal(driver->stages[PROFATTACH_READY], 1);
		assert_int_equal(driver->stages[PROFATTACH_STARTED], 1);
		assert_int_equal(driver->stages[PROFATTACH_FINISHED], 1);
		assert_int_equal(driver->ending, PROFATTACH_STOPPED);
		assert_int_equal(driver->status, W_EXITCODE(BUSY_STATUS, 0));
	}
}

static void progress_to_a_closed_pipe_raises_no_signal_and_no_handler_is_installed(void **state)
{
	(void)state;
	struct profattach_error err;
	int input = -1, ends[2], status;
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	assert_int_equal(close(ends[0]), 0);
	const struct profattach_control control = { sizeof(control), TIMEOUT_MS,
						    .progress_fd = ends[1] };
	const struct profattach_record_options record = { sizeof(record), .output = "/dev/null" };
	struct profattach_target *target = busy_launch(&input, &control, true, &err);
	assert_non_null(target);
	assert_int_equal(close(input), 0);

	assert_true(profattach_record(target, &record, &control, &err));

	assert_int_equal(waitpid(profattach_pid(target), &status, 0), profattach_pid(target));
	assert_int_equal(status, W_EXITCODE(BUSY_STATUS, 0));
	profattach_close(target);
	static const int signals[] = { SIGINT, SIGTERM, SIGCHLD, SIGPIPE, SIGALRM, SIGUSR1 };
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		assert_true((uintptr_t)signal(signals[i], SIG_DFL) <= (uintptr_t)SIG_IGN);
}

static void structs_of_older_and_newer_callers_are_taken_unless_they_ask_for_more(void **state)
{
	(void)state;
	struct profattach_error err;
	struct {
		struct profattach_report_options known;
		uint64_t newer;
	} options = { { sizeof(options), .trace = "/no/such", .output = "/dev/null",
			.format = "top" } };

	assert_false(profattach_report(&options.known, NULL, &err));
	assert_int_equal(err.os_errno, ENOENT);
	options.newer = 1;
	assert_false(profattach_report(&options.known, NULL, &err));
	assert_int_equal(err.cause, PROFATTACH_UNSUPPORTED);
	options.known.size = offsetof(struct profattach_report_options, output);
	assert_false(profattach_report(&options.known, NULL, &err));
	assert_string_equal(err.what, "output is NULL");
	options.known.size = 0;
	assert_false(profattach_report(&options.known, NULL, &err));
	assert_int_equal(err.cause, PROFATTACH_BAD_ARGUMENT);
}

static void process_note(const struct profattach_process *process, void *wanted)
{
	if (process->pid == *(int *)wanted && strcmp(process->state, "listening") == 0)
		*(int *)wanted = 0;
}

static void a_held_program_is_listed_and_goes_on_when_its_target_is_closed(void **state)
{
	(void)state;
	struct profattach_error err;
	struct profattach_version version = { sizeof(version) };
	int input = -1, status;
	struct profattach_target *target = busy_launch(&input, NULL, false, &err);
	assert_non_null(target);
	int pid = profattach_pid(target), wanted = pid;
	assert_int_equal(close(input), 0);
	struct profattach_target *other = profattach_open(pid, NULL, &err);
	assert_true(profattach_version(other, &version, NULL, &err));

	assert_true(profattach_list(false, process_note, &wanted, NULL, &err));
	assert_int_equal(wanted, 0);
	profattach_close(target);

	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_false(profattach_version(other, &version, NULL, &err));
	assert_int_equal(err.cause, PROFATTACH_NO_PROCESS);
	profattach_close(other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(many_threads_drive_as_many_targets_at_once),
		cmocka_unit_test(
			progress_to_a_closed_pipe_raises_no_signal_and_no_handler_is_installed),
		cmocka_unit_test(
			structs_of_older_and_newer_callers_are_taken_unless_they_ask_for_more),
		cmocka_unit_test(a_held_program_is_listed_and_goes_on_when_its_target_is_closed),
	};
	int failed = mkdtemp(folder) ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
	(void)rmdir(folder);
	return failed;
}
