// Opening and closing recordings, and the lease between.
#include "trigger/record/drain_source.h"

#include "tests/buffers/rig.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
	CYCLES = 1000,
	OVERFLOWING = 100000, // More events than the smallest buffers hold.
};

PROFATTACH_PROVIDER(test, "Test");
PROFATTACH_EVENT(test, plain, 1, PROFATTACH_INFO, 0, (u64, value));
PROFATTACH_EVENT_WITH(test, patient, 2, 0, 0, PROFATTACH_EVENT_LOSSLESS, PROFATTACH_INFO, 0,
		      (u64, value));

static const struct provider_filter everything = { UINT64_MAX, PROFATTACH_VERBOSE, 0, "*" };

static size_t buffer_mappings(void)
{
	SCOPED_BYTES struct bytes maps = { 0 };
	assert_true(bytes_append_file(&maps, AT_FDCWD, "/proc/self/maps", 1 << 24));
	size_t count = 0;
	for (char *at = (char *)maps.data; (at = strstr(at, "memfd:profattach")); at++)
		count++;
	return count;
}

static size_t mapped_pages(void)
{
	SCOPED_BYTES struct bytes statm = { 0 };
	assert_true(bytes_append_file(&statm, AT_FDCWD, "/proc/self/statm", 4096));
	return strtoul((char *)statm.data, NULL, 10);
}

static atomic_bool stop;

static void *write_until_stopped(void *unused)
{
	while (!stop)
		test_plain(1);
	return unused;
}

static void a_thousand_recordings_beside_busy_writers_leave_no_growth(void **state)
{
	(void)state;
	struct shared_memory lease;
	struct profattach_error err;
	assert_true(lease_create(&lease, &err));
	pthread_t writer;
	assert_int_equal(pthread_create(&writer, NULL, write_until_stopped, NULL), 0);
	size_t pages_before = 0, cycles_with_events = 0;

	for (int cycle = 0; cycle < CYCLES || cycles_with_events < 10; cycle++) {
		struct shared_memory memory;
		assert_true(shared_memory_create("profattach-test",
						 BUFFERS_SIZE_MIN + cycle % 2 * CHUNK_SIZE,
						 CHUNK_SIZE, true, &memory, &err));
		struct buffers_header *header = memory.data;
		header->layout = BUFFERS_LAYOUT;
		header->free[0] = UINT64_MAX; // More than there are.
		int slot = recording_open(memory.fd, lease.fd, &(const char *){ 0 });
		assert_int_equal(slot, 0);
		assert_true(registry_enable(slot, &everything, 1));
		if (cycle % 16 == 0)
			usleep(100);
		recording_close(slot); // With the events still on, as for a very late writer.
		registry_disable(slot);
		cycles_with_events += header->free[0] != UINT64_MAX;
		shared_memory_release(&memory);
		if (cycle == CYCLES / 10)
			pages_before = mapped_pages();
	}
	size_t pages_after = mapped_pages();
	stop = true;
	pthread_join(writer, NULL);
	lease_end(&lease);
	shared_memory_release(&lease);

	assert_int_equal(buffer_mappings(), 0);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) // They map memory of their own.
	assert_in_range(pages_after, 0, pages_before + BUFFERS_SIZE_MIN / (size_t)getpagesize());
#endif
	assert_true(pages_before && pages_after);
}

static void memory_that_could_shrink_or_is_not_ours_is_refused(void **state)
{
	(void)state;
	struct rig rig;
	rig_prepare(&rig, BUFFERS_SIZE_MIN);
	int buffers = drain_source_fd(rig.source), lease = drain_lease_fd(rig.drain);
	SCOPED_FD int loose = memfd_create("loose", MFD_ALLOW_SEALING);
	assert_int_equal(ftruncate(loose, BUFFERS_SIZE_MIN), 0);
	const char *why;

	assert_int_equal(recording_open(loose, lease, &why), -1);
	assert_non_null(strstr(why, "sealed"));
	assert_int_equal(recording_open(buffers, loose, &why), -1);
	assert_int_equal(recording_open(lease, lease, &why), -1);
	assert_int_equal(recording_open(-1, -1, &why), -1);
	assert_int_equal(fcntl(loose, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	assert_int_equal(recording_open(loose, lease, &why), -1);
	assert_non_null(strstr(why, "layout"));

	assert_int_equal(ftruncate(buffers, 0), -1);
	assert_ptr_equal(mmap(NULL, LEASE_SIZE, PROT_WRITE, MAP_SHARED, lease, 0), MAP_FAILED);
	rig_finish(&rig);
	rig_release(&rig);
}

static void one_recording_too_many_is_refused(void **state)
{
	(void)state;
	struct rig rig;
	rig_prepare(&rig, BUFFERS_SIZE_MIN);
	const char *why;
	for (int i = 0; i <= RECORDINGS_MAX; i++)
		assert_int_equal(recording_open(drain_source_fd(rig.source),
						drain_lease_fd(rig.drain), &why),
				 i < RECORDINGS_MAX ? i : -1);
	assert_non_null(strstr(why, "as many recordings"));
	for (int i = 0; i < RECORDINGS_MAX; i++)
		recording_close(i);
	rig_finish(&rig);
	rig_release(&rig);
}

static void *take_lease(void *lease)
{
	return lease_create(lease, &(struct profattach_error){ 0 }) ? lease : NULL;
}

static void the_lease_lapses_with_the_thread_that_held_it(void **state)
{
	(void)state;
	struct rig rig;
	rig_prepare(&rig, BUFFERS_SIZE_MIN);
	struct shared_memory lease;
	pthread_t holder;
	void *held;
	assert_int_equal(pthread_create(&holder, NULL, take_lease, &lease), 0);
	pthread_join(holder, &held);
	assert_non_null(held);

	rig.slot = recording_open(drain_source_fd(rig.source), lease.fd, &(const char *){ 0 });

	assert_int_equal(rig.slot, 0);
	assert_false(recording_wanted(rig.slot));
	shared_memory_release(&lease);
	rig_finish(&rig);
	rig_release(&rig);
}

static void lossless_writers_do_not_wait_for_a_trigger_that_has_gone_or_stopped(void **state)
{
	(void)state;
	for (int gone = 0; gone < 2; gone++) {
		struct rig rig;
		rig_start(&rig, BUFFERS_SIZE_MIN, "Test");
		assert_true(recording_wanted(rig.slot));
		if (gone)
			drain_end_lease(rig.drain);
		assert_int_equal(recording_wanted(rig.slot), !gone);

		errno = EDOM;
		for (int i = 0; i < OVERFLOWING; i++)
			test_patient(1);
		assert_int_equal(errno, EDOM);
		rig_finish(&rig);

		assert_true(rig.dropped > 0);
		assert_int_equal(rig_count(&rig) + rig.dropped, OVERFLOWING);
		rig_release(&rig);
	}
}

static void a_forked_child_leaves_the_buffers_alone(void **state)
{
	(void)state;
	struct rig rig;
	rig_start(&rig, BUFFERS_SIZE_MIN, "Test");
	test_plain(1);

	registry_before_fork();
	pid_t child = fork();
	registry_after_fork(child == 0);
	if (child == 0) {
		recording_forget_all();
		test_plain(2);
		_exit(test_plain_enabled() || recording_wanted(rig.slot));
	}
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_false(drain_source_closed(rig.source));
	test_plain(3);
	rig_finish(&rig);

	assert_int_equal(status, 0);
	assert_int_equal(rig_count(&rig), 2);
	assert_int_equal(rig_event(&rig, 1)->values[0], 3);
	rig_release(&rig);
}

static void the_trigger_lists_threads_for_an_agent_that_asks(void **state)
{
	(void)state;
	struct rig rig;
	rig_start(&rig, BUFFERS_SIZE_MIN, NULL);
	pid_t tids[64];
	rig_pass(&rig);
	assert_int_equal(recording_thread_hints(rig.slot, tids, COUNT_OF(tids)), 0);

	rig_pass(&rig);

	assert_int_equal(recording_thread_hints(rig.slot, tids, 1), 1);
	assert_int_equal(tids[0], getpid());
	rig_finish(&rig);
	rig_release(&rig);
}

static void a_crowd_of_processes_starts_small_and_grows_under_load(void **state)
{
	(void)state;
	enum {
		SIZE = 2 * DRAIN_SIZE_FOR_SAMPLES,
		EVENTS = SIZE / 32 // Of 24 bytes: too many for the start, but not for the whole.
	};
	struct rig rig;
	rig_prepare(&rig, BUFFERS_SIZE_MIN);
	do {
		drain_source_retire(rig.source);
		rig.source = drain_add(rig.drain, &rig.self, SIZE, &(struct profattach_error){ 0 });
		rig_pass(&rig);
	} while (rig.source->memory.allocated == SIZE);
	rig.slot = recording_open(drain_source_fd(rig.source), drain_lease_fd(rig.drain),
				  &(const char *){ 0 });
	assert_true(registry_enable(rig.slot, &everything, 1));

	for (int i = 0; i < OVERFLOWING + EVENTS; i++) {
		test_plain(1);
		if (i == OVERFLOWING)
			rig_pass(&rig);
	}
	rig_finish(&rig);

	assert_int_equal(rig_count(&rig), OVERFLOWING + EVENTS);
	rig_release(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thousand_recordings_beside_busy_writers_leave_no_growth),
		cmocka_unit_test(memory_that_could_shrink_or_is_not_ours_is_refused),
		cmocka_unit_test(one_recording_too_many_is_refused),
		cmocka_unit_test(the_lease_lapses_with_the_thread_that_held_it),
		cmocka_unit_test(
			lossless_writers_do_not_wait_for_a_trigger_that_has_gone_or_stopped),
		cmocka_unit_test(a_forked_child_leaves_the_buffers_alone),
		cmocka_unit_test(a_crowd_of_processes_starts_small_and_grows_under_load),
		cmocka_unit_test(the_trigger_lists_threads_for_an_agent_that_asks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
