// Writers and the drain, running against each other.
#include "agent/record/append.h"
#include "common/clock.h"
#include "trigger/record/drain_source.h"

#include "tests/buffers/rig.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

enum {
	PLAIN = 1,
	PATIENT,
	NESTED,
	WRITERS_MAX = 64,
	EVENTS_IN_ALL = 192000,
};

PROFATTACH_PROVIDER(test, "Test");
PROFATTACH_EVENT(test, plain, PLAIN, PROFATTACH_INFO, 0, (u64, writer), (u64, count));
PROFATTACH_EVENT_WITH(test, patient, PATIENT, 0, 0, PROFATTACH_EVENT_LOSSLESS, PROFATTACH_INFO, 0,
		      (u64, writer), (u64, count));
PROFATTACH_EVENT(test, nested, NESTED, PROFATTACH_INFO, 0, (u64, writer), (u64, count));

struct writer {
	pthread_t thread;
	uint64_t index, quota, tid;
	bool lossless;
	atomic_uint_fast64_t nested;
	atomic_bool done;
};

static _Thread_local struct writer *_Atomic own_writer;

static void write_nested(int signal_number)
{
	(void)signal_number;
	struct writer *writer = own_writer;
	if (writer)
		test_nested(writer->index, writer->nested++);
}

static void *write_quota(void *argument)
{
	struct writer *writer = argument;
	writer->tid = (uint64_t)gettid();
	own_writer = writer;
	for (uint64_t i = 0; i < writer->quota; i++) {
		if (writer->lossless)
			test_patient(writer->index, i);
		else
			test_plain(writer->index, i);
	}
	own_writer = NULL;
	writer->done = true;
	return NULL;
}

static void check_writer(const struct rig *rig, const struct writer *writer)
{
	uint64_t accounted = 0, next[NESTED + 1] = { 0 };
	FOR_EACH (struct seen, event, &rig->seen) {
		if (event->tid != writer->tid)
			continue;
		assert_int_equal(event->values[0], writer->index);
		assert_true(event->values[1] >= next[event->id]);
		next[event->id] = event->values[1] + 1;
		accounted++;
	}
	FOR_EACH (struct seen, gap, &rig->drops)
		accounted += gap->tid == writer->tid ? gap->values[0] : 0;
	assert_int_equal(accounted, writer->quota + writer->nested);
}

// Returns the number of events dropped. The writers use the drain's own mapping meanwhile, because
// TSan cannot tell that two mappings are the same memory.
static uint64_t race(size_t count, bool lossless, bool signals)
{
	struct rig rig;
	rig_start(&rig, BUFFERS_SIZE_MIN, "Test");
	struct slot *slot = slots[rig.slot];
	struct buffers_header *own_header = slot->header;
	uint8_t *own_chunks = slot->chunks;
	slot->header = rig.source->header;
	slot->chunks = rig.source->chunks;
	assert_int_equal(
		sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = write_nested }, NULL), 0);

	struct writer writers[WRITERS_MAX] = { 0 };
	for (size_t i = 0; i < count; i++) {
		writers[i] =
			(struct writer){ .index = i, EVENTS_IN_ALL / count, .lossless = lossless };
		assert_int_equal(pthread_create(&writers[i].thread, NULL, write_quota, &writers[i]),
				 0);
	}
	for (size_t i = 0; i < count; i++) {
		while (!writers[i].done) {
			for (int burst = 0; signals && burst < 20; burst++)
				pthread_kill(writers[i].thread, SIGUSR1);
			rig_pass(&rig);
		}
		pthread_join(writers[i].thread, NULL);
	}
	slot->header = own_header;
	slot->chunks = own_chunks;
	rig_finish(&rig);

	for (size_t i = 0; i < count; i++)
		check_writer(&rig, &writers[i]);
	rig_release(&rig);
	return rig.dropped;
}

static void each_threads_events_are_kept_in_order_or_counted(void **state)
{
	(void)state;
	race(1, false, false);
	race(2, false, false);
	race(WRITERS_MAX, false, false);
}

static void signal_handlers_may_write_inside_a_write(void **state)
{
	(void)state;
	race(1, false, true);
	race(4, false, true);
}

static void switch_activities(struct writer *writer)
{
	own_writer = writer;
	for (uint8_t fill = 1; writer->nested < writer->quota; fill = fill % 3 + 1) {
		struct profattach_guid id;
		memset(&id, fill, sizeof(id));
		profattach_activity_set(&id, &id);
	}
	own_writer = NULL;
}

static void a_signal_handler_never_sees_half_an_activity(void **state)
{
	(void)state;
	struct rig rig;
	rig_start(&rig, BUFFERS_SIZE_MIN, "Test");
	struct writer writer = { .quota = 2000 };
	struct timeval often = { .tv_usec = 50 };
	assert_int_equal(
		sigaction(SIGALRM, &(struct sigaction){ .sa_handler = write_nested }, NULL), 0);

	setitimer(ITIMER_REAL, &(struct itimerval){ often, often }, NULL);
	switch_activities(&writer);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	profattach_activity_set(NULL, NULL);
	rig_finish(&rig);

	assert_true(rig_count(&rig) >= writer.quota);
	FOR_EACH (struct seen, event, &rig.seen) {
		const uint8_t *bytes = (const uint8_t *)event->activity;
		assert_memory_equal(bytes, bytes + 1, sizeof(event->activity) - 1);
	}
	rig_release(&rig);
}

static void lossless_events_wait_for_room(void **state)
{
	(void)state;
	assert_int_equal(race(1, true, false), 0);
	assert_int_equal(race(8, true, false), 0);
}

static void full_buffers_keep_the_oldest_events_and_count_the_rest(void **state)
{
	(void)state;
	struct rig rig;
	rig_start(&rig, BUFFERS_SIZE_MIN, "Test");
	size_t room = (size_t)buffers_geometry(BUFFERS_SIZE_MIN).chunk_count * CHUNK_SIZE /
		      (sizeof(struct record) + 2 * sizeof(uint64_t));

	for (uint64_t i = 0; i < room + 1000; i++)
		test_plain(0, i);
	rig_pass(&rig);
	test_plain(1, 0);
	rig_finish(&rig);

	assert_int_equal(rig.dropped, 1000);
	assert_int_equal(rig_count(&rig), room + 1);
	assert_int_equal(rig_event(&rig, room - 1)->values[1], room - 1);
	assert_int_equal(rig_event(&rig, room)->values[0], 1);
	rig_release(&rig);
}

static void times_are_on_the_monotonic_clock_with_or_without_the_cycle_counter(void **state)
{
	(void)state;
	enum {
		EVENTS = 30,
		TOLERANCE_NS = 20000
	};
	for (int cycles = 0; cycles < 2; cycles++) {
		struct rig rig;
		rig_prepare(&rig, BUFFERS_SIZE_MIN);
		rig.source->header->cycles_offered &= cycles;
		rig.slot = recording_open(drain_source_fd(rig.source), drain_lease_fd(rig.drain),
					  &(const char *){ 0 });
		assert_true(registry_enable(
			rig.slot,
			&(struct provider_filter){ .level = PROFATTACH_INFO, .pattern = "Test" },
			1));
		uint64_t after_ns[EVENTS];
		for (int i = 0; i < EVENTS; i++) {
			test_plain(clock_now_ns(), 0);
			after_ns[i] = clock_now_ns();
			usleep(500);
			if (i % 7 == 6)
				rig_pass(&rig);
		}
		rig_finish(&rig);

		for (int i = 0; i < EVENTS; i++)
			assert_in_range(rig_event(&rig, i)->time_ns,
					rig_event(&rig, i)->values[0] - TOLERANCE_NS,
					after_ns[i] + TOLERANCE_NS);
		rig_release(&rig);
	}
}

static uint64_t plain_head(void)
{
	return append_tid_bits() |
	       (uint64_t)(profattach_test_plain_event_.handle & RECORD_TYPE_MAX)
		       << RECORD_TYPE_SHIFT |
	       (sizeof(struct record) + 2 * sizeof(uint64_t));
}

// As by a writer that is stopped straight after its reservation, or after storing the head.
static struct reservation reserve_only(const struct rig *rig, bool with_head)
{
	struct reservation room =
		append_elsewhere(rig->slot, plain_head(), false, (struct append_terms){ 0 });
	assert_non_null(room.record);
	if (with_head)
		room.record->head = plain_head();
	return room;
}

static void stalled_writers_hold_nothing_back_and_lose_nothing(void **state)
{
	(void)state;
	struct rig rig;
	rig_start(&rig, BUFFERS_SIZE_MIN, "Test");
	test_plain(0, 0);
	struct reservation stalled[] = { reserve_only(&rig, false), reserve_only(&rig, false),
					 reserve_only(&rig, true) };
	test_plain(1, 0);

	rig_pass(&rig);
	rig_pass(&rig);
	assert_int_equal(drain_totals(rig.drain).events, 2);
	for (size_t left = COUNT_OF(stalled); left; left--) {
		struct reservation *room = &stalled[left - 1];
		room->record->time = room->time;
		room->record->body[0] = drain_totals(rig.drain).events;
		append_commit(room->record, plain_head());
		test_plain(room->record->body[0] + 1, 0);
		rig_pass(&rig);
		rig_pass(&rig);
	}
	assert_int_equal(rig.source->header->free[0], (1U << rig.source->geometry.chunk_count) - 1);
	rig_finish(&rig);

	assert_int_equal(rig_count(&rig), 8);
	for (size_t i = 0; i < rig_count(&rig); i++)
		assert_int_equal(rig_event(&rig, i)->values[0], i);
	rig_release(&rig);
}

static void a_writer_that_outlasts_its_recording_cannot_touch_the_next(void **state)
{
	(void)state;
	struct rig first, second;
	rig_start(&first, BUFFERS_SIZE_MIN, "Test");
	struct reservation late = reserve_only(&first, false);
	test_plain(7, 0);
	rig_finish(&first);

	rig_start(&second, BUFFERS_SIZE_MIN, "Test");
	test_plain(8, 0);
	late.record->body[0] = 9;
	append_commit(late.record, plain_head());
	rig_finish(&second);

	assert_int_equal(second.slot, first.slot);
	assert_int_equal(rig_count(&first) + rig_count(&second), 2);
	assert_int_equal(rig_event(&first, 0)->values[0], 7);
	assert_int_equal(rig_event(&second, 0)->values[0], 8);
	rig_release(&first);
	rig_release(&second);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_threads_events_are_kept_in_order_or_counted),
		cmocka_unit_test(signal_handlers_may_write_inside_a_write),
		cmocka_unit_test(a_signal_handler_never_sees_half_an_activity),
		cmocka_unit_test(lossless_events_wait_for_room),
		cmocka_unit_test(full_buffers_keep_the_oldest_events_and_count_the_rest),
		cmocka_unit_test(
			times_are_on_the_monotonic_clock_with_or_without_the_cycle_counter),
		cmocka_unit_test(stalled_writers_hold_nothing_back_and_lose_nothing),
		cmocka_unit_test(a_writer_that_outlasts_its_recording_cannot_touch_the_next),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
