// Which events are on for which recording, and what providers are told.
#include "agent/events/provider_guid.h"

#include "tests/buffers/rig.h"

#include <pthread.h>

#define SHOP_GUID "6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31"

PROFATTACH_PROVIDER_WITH_GUID(shop, "Test-Shop", SHOP_GUID);
PROFATTACH_EVENT(shop, always, 1, PROFATTACH_ALWAYS, 0);
PROFATTACH_EVENT(shop, error, 2, PROFATTACH_ERROR, 0x1);
PROFATTACH_EVENT(shop, info, 3, PROFATTACH_INFO, 0x6);
PROFATTACH_EVENT(shop, verbose, 4, PROFATTACH_VERBOSE, 0, (blob, data));

static const struct profattach_field value_field = { "value", PROFATTACH_TYPE_U64 };

static struct profattach_provider *provider_with(const char *name, struct profattach_event *event)
{
	struct profattach_provider *provider =
		profattach_provider_register(&(struct profattach_provider_info){
			sizeof(struct profattach_provider_info), 0, name });
	struct profattach_event_info info = { sizeof(info), 9, "value", .field_count = 1,
					      .fields = &value_field };
	assert_true(profattach_event_register(provider, &info, event));
	return provider;
}

static void value_write(const struct profattach_event *event, uint64_t value)
{
	profattach_event_write(event, &value, sizeof(value));
}

// The ids of the recorded events as digits, or their values.
static void finish_expecting(struct rig *rig, bool values, const char *digits)
{
	rig_finish(rig);
	char found[64] = "";
	for (size_t i = 0; i < rig_count(rig) && i < sizeof(found) - 1; i++)
		found[i] = (char)('0' +
				  (values ? rig_event(rig, i)->values[0] : rig_event(rig, i)->id));
	assert_string_equal(found, digits);
	rig_release(rig);
}

static void recordings_at_once_each_get_what_their_filters_select(void **state)
{
	(void)state;
	static const char *const cases[RECORDINGS_MAX][2] = {
		{ "test-shop", "1234" },
		{ "*-S?o*:4:info", "13" },
		{ "Test-Shop:0", "14" },
		{ "Test-Shop::0", "1" },
		{ "{" SHOP_GUID "}::error", "12" },
		{ "Test,Shop,Test-Shop?,T*x", "" },
		{ "Test-Shop:1:verbose,Test*:2:error", "124" },
		{ "Other,**", "1234" },
	};
	struct rig rigs[RECORDINGS_MAX];
	for (int i = 0; i < RECORDINGS_MAX; i++)
		rig_start(&rigs[i], BUFFERS_SIZE_MIN, cases[i][0]);

	shop_always();
	shop_error();
	shop_info();
	shop_verbose("x", 1);

	for (int i = 0; i < RECORDINGS_MAX; i++) {
		assert_true(shop_always_enabled());
		finish_expecting(&rigs[i], false, cases[i][1]);
	}
	assert_false(shop_always_enabled());
}

static void emit_evaluates_arguments_only_for_an_enabled_event(void **state)
{
	(void)state;
	size_t evaluations = 0;
	PROFATTACH_EMIT(shop_verbose, "xx", ++evaluations);
	assert_int_equal(evaluations, 0);
	struct rig rig;
	rig_start(&rig, BUFFERS_SIZE_MIN, "*");
	PROFATTACH_EMIT(shop_verbose, "xx", ++evaluations);
	assert_int_equal(evaluations, 1);
	finish_expecting(&rig, false, "4");
}

static void payloads_of_every_small_size_come_back_and_an_oversized_one_is_counted(void **state)
{
	(void)state;
	enum {
		SMALL = 300
	};
	static uint8_t data[UINT16_MAX + 2];
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (uint8_t)(i + 1);
	struct rig rig;
	rig_start(&rig, BUFFERS_SIZE_MIN, "*");
	for (size_t size = 0; size < SMALL; size++)
		profattach_event_write(&profattach_shop_always_event_, data, size);
	shop_verbose(data, PROFATTACH_PAYLOAD_MAX - sizeof(uint16_t));
	shop_verbose(data, PROFATTACH_PAYLOAD_MAX - sizeof(uint16_t) + 1);
	shop_verbose(data, sizeof(data));
	profattach_event_write(&profattach_shop_always_event_, data, SIZE_MAX);
	rig_finish(&rig);

	for (size_t size = 0; size < SMALL; size++) {
		assert_int_equal(rig_event(&rig, size)->payload_size, size);
		assert_memory_equal(rig_event(&rig, size)->values, data, size < 16 ? size : 16);
	}
	assert_int_equal(rig_count(&rig), SMALL + 1);
	assert_int_equal(rig_event(&rig, SMALL)->payload_size, PROFATTACH_PAYLOAD_MAX);
	assert_int_equal(rig.dropped, 3);
	rig_release(&rig);
}

static void a_provider_may_come_and_go_during_a_recording(void **state)
{
	(void)state;
	struct rig rig;
	rig_start(&rig, BUFFERS_SIZE_MIN, "Test-Late");
	struct profattach_event event = { 0 };
	uint32_t handles[3];
	for (int i = 0; i < 3; i++) {
		struct profattach_provider *provider = provider_with("Test-Late", &event);
		handles[i] = event.handle;
		value_write(&event, i + 1);
		profattach_provider_unregister(provider);
		value_write(&event, 9);
	}
	assert_int_equal(handles[0], handles[2]);
	finish_expecting(&rig, true, "123");
}

static void a_bound_provider_ignores_other_recordings_filters(void **state)
{
	(void)state;
	struct rig owner, other;
	rig_start(&owner, BUFFERS_SIZE_MIN, NULL);
	rig_start(&other, BUFFERS_SIZE_MIN, "*");
	struct profattach_event event = { 0 };
	struct profattach_provider *provider = provider_with("Test-Bound", &event);

	registry_bind(provider, owner.slot);
	value_write(&event, 1);
	finish_expecting(&owner, true, "1");
	assert_false(profattach_event_enabled(&event));
	finish_expecting(&other, true, "");
	profattach_provider_unregister(provider);
}

struct listener {
	struct profattach_provider *provider;
	struct profattach_event event;
	char log[200];
	bool quits;
};

static void take_note(const struct profattach_provider_change *change, void *context)
{
	struct listener *listener = context;
	size_t used = strlen(listener->log);
	(void)snprintf(listener->log + used, sizeof(listener->log) - used, "%s %d %x %u %s|",
		       change->starting ? "start" : "stop", change->enabled,
		       (unsigned)change->keywords, change->level, change->arguments);
	value_write(&listener->event, change->starting ? 1 : 2);
	if (listener->quits)
		profattach_provider_unregister(listener->provider);
}

static void a_callback_hears_of_each_recording_and_may_write_to_it(void **state)
{
	(void)state;
	struct rig first, second, unrelated;
	struct listener listener = { 0 };
	rig_start(&first, BUFFERS_SIZE_MIN, "Test-Ear:3:info:mode=fast");
	listener.provider = provider_with("Test-Ear", &listener.event);

	profattach_provider_set_callback(listener.provider, take_note, &listener);
	rig_start(&unrelated, BUFFERS_SIZE_MIN, "Other");
	rig_start(&second, BUFFERS_SIZE_MIN, "Test-Ear:8:error");
	finish_expecting(&first, true, "112");
	finish_expecting(&unrelated, true, "");
	finish_expecting(&second, true, "122");

	assert_string_equal(listener.log,
			    "start 1 3 4 mode=fast|start 1 8 2 |stop 1 0 0 |stop 0 0 0 |");
	profattach_provider_unregister(listener.provider);
}

static void a_callback_may_unregister_its_own_provider(void **state)
{
	(void)state;
	struct listener listener = { .quits = true };
	listener.provider = provider_with("Test-Ear", &listener.event);
	profattach_provider_set_callback(listener.provider, take_note, &listener);
	struct rig rig;

	rig_start(&rig, BUFFERS_SIZE_MIN, "Test-Ear:1");

	finish_expecting(&rig, true, "1");
	assert_string_equal(listener.log, "start 1 1 5 |");
}

static atomic_int call_stage;

static void listen_slowly(const struct profattach_provider_change *change, void *context)
{
	(void)change;
	(void)context;
	call_stage = 1;
	usleep(50000);
	call_stage = 2;
}

static void *unregister_during_call(void *provider)
{
	while (!call_stage)
		sched_yield();
	profattach_provider_unregister(provider);
	return (void *)(intptr_t)call_stage;
}

static void unregistering_waits_for_a_callback_on_another_thread(void **state)
{
	(void)state;
	struct profattach_event event = { 0 };
	struct profattach_provider *provider = provider_with("Test-Slow", &event);
	profattach_provider_set_callback(provider, listen_slowly, NULL);
	pthread_t other;
	assert_int_equal(pthread_create(&other, NULL, unregister_during_call, provider), 0);
	struct rig rig;

	rig_start(&rig, BUFFERS_SIZE_MIN, "Test-Slow");

	void *stage_at_return;
	pthread_join(other, &stage_at_return);
	assert_int_equal((intptr_t)stage_at_return, 2);
	finish_expecting(&rig, true, "");
}

static void activities_stamp_the_threads_own_events_and_samples(void **state)
{
	(void)state;
	const struct profattach_guid ids[2] = { { 1, 2, 3, { 4 } }, { 5, 6, 7, { 8 } } },
				     none[2] = { 0 };
	const uintptr_t frames[] = { STACK_MARK_UNSAMPLED };
	struct profattach_guid now[2];
	struct rig rig;
	rig_start(&rig, BUFFERS_SIZE_MIN, "*");

	profattach_activity_set(&ids[0], &ids[1]);
	profattach_activity_get(&now[0], &now[1]);
	shop_always();
	profattach_event_write_stack(&profattach_shop_always_event_, NULL, 0, frames, 1, 0);
	profattach_event_write_stack(&profattach_shop_always_event_, NULL, 0, frames, 1,
				     gettid() + 1);
	profattach_activity_set(NULL, NULL);
	shop_always();
	rig_finish(&rig);

	assert_memory_equal(now, ids, sizeof(ids));
	for (size_t i = 0; i < 4; i++)
		assert_memory_equal(rig_event(&rig, i)->activity, i < 2 ? ids : none, sizeof(ids));
	assert_int_equal(rig_event(&rig, 1)->frame_count, 1);
	assert_int_equal(rig_event(&rig, 2)->tid, gettid() + 1);
	rig_release(&rig);
}

static void bad_descriptions_are_refused(void **state)
{
	(void)state;
	static const struct profattach_field endless = { "self", PROFATTACH_TYPE_STRUCT, 1,
							 &endless };
	const struct profattach_field fields[] = { { "a", 0 },
						   { "a", 99 },
						   { NULL, PROFATTACH_TYPE_U8 },
						   { "a", PROFATTACH_TYPE_STRUCT, 1 },
						   endless };
	struct profattach_provider *provider = profattach_shop_provider_;
	struct profattach_event event = { 0 };
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		struct profattach_event_info info = { sizeof(info), 9, "bad", .field_count = 1,
						      .fields = &fields[i] };
		assert_false(profattach_event_register(provider, &info, &event));
		assert_int_equal(errno, EINVAL);
	}
	struct {
		struct profattach_provider_info info;
		uint64_t unknown;
	} newer = { { sizeof(newer), 0, "Test-New" }, 1 };
	assert_null(profattach_provider_register(&newer.info));
	newer.unknown = 0;
	newer.info.guid = "not a GUID";
	assert_null(profattach_provider_register(&newer.info));
	newer.info.guid = NULL;
	provider = profattach_provider_register(&newer.info);
	assert_non_null(provider);
	profattach_provider_unregister(provider);
}

static void default_guids_are_those_of_event_source(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "System.Runtime", "49592c0f-5a05-516d-aa4b-a64e02026c89" },
		{ "Acme-Shop", "948b3d72-9309-54d1-606f-95e2c88a615a" },
		{ "A-provider-with-a-name-that-needs-several-blocks-of-hash",
		  "e9c1bc0d-4c6e-5dba-e77a-c942e55862af" },
		{ "É茶🍵", "eb79c5d6-b5ea-5893-6629-73d67470192f" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char text[GUID_TEXT_SIZE];
		struct guid guid = provider_guid_derive(cases[i][0]);
		guid_format(&guid, text);
		assert_string_equal(text, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recordings_at_once_each_get_what_their_filters_select),
		cmocka_unit_test(emit_evaluates_arguments_only_for_an_enabled_event),
		cmocka_unit_test(
			payloads_of_every_small_size_come_back_and_an_oversized_one_is_counted),
		cmocka_unit_test(a_provider_may_come_and_go_during_a_recording),
		cmocka_unit_test(a_bound_provider_ignores_other_recordings_filters),
		cmocka_unit_test(a_callback_hears_of_each_recording_and_may_write_to_it),
		cmocka_unit_test(a_callback_may_unregister_its_own_provider),
		cmocka_unit_test(unregistering_waits_for_a_callback_on_another_thread),
		cmocka_unit_test(activities_stamp_the_threads_own_events_and_samples),
		cmocka_unit_test(bad_descriptions_are_refused),
		cmocka_unit_test(default_guids_are_those_of_event_source),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
