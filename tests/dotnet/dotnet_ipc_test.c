// Tests the bytes of .NET's diagnostic protocol against its specification.
#include "trigger/dotnet/ipc.h"
#include "trigger/dotnet/request.h"
#include "trigger/nettrace/clr_events.h"
#include "trigger/nettrace/cursor.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/socket.h>

#undef fail
#include <cmocka.h>

static const struct operation patient = { .deadline_ns = UINT64_MAX, .cancel_fd = -1 };

static bool receive(const void *data, size_t size, struct ipc_reply *reply,
		    struct profattach_error *err)
{
	int ends[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	SCOPED_FD int ours = ends[0];
	assert_int_equal(write(ends[1], data, size), size);
	(void)close(ends[1]);
	return ipc_receive(ours, &patient, reply, err);
}

static void a_string_is_counted_in_code_units_with_its_end(void **state)
{
	(void)state;
	SCOPED_BYTES struct bytes payload = { 0 };

	ipc_append_string(&payload, "é\U0001F600");
	ipc_append_string(&payload, "");

	static const char expected[] = "\4\0\0\0\xe9\0\x3d\xd8\0\xde\0\0"
				       "\0\0\0\0";
	assert_int_equal(payload.size, sizeof(expected) - 1);
	assert_memory_equal(payload.data, expected, payload.size);
}

static void a_refusal_is_told_in_words(void **state)
{
	(void)state;
	static const char message[] = "DOTNET_IPC_V1\0\x18\0\xff\xff\0\0\x85\x13\x13\x80";
	SCOPED_REPLY struct ipc_reply reply = { 0 };
	struct profattach_error err;

	assert_true(receive(message, sizeof(message) - 1, &reply, &err));
	assert_false(ipc_fail_refused(reply.refusal, "dance", &err));

	assert_string_equal(
		err.what, "the .NET runtime refused to dance: it is too old for that (0x80131385)");
	assert_int_equal(err.cause, PROFATTACH_UNSUPPORTED);
}

static void a_reply_that_is_cut_or_malformed_is_an_error(void **state)
{
	(void)state;
	static const char whole[] = "DOTNET_IPC_V1\0\x18\0\xff\0\0\0\0\0\0\0";
	static const char malformed[][sizeof(whole)] = {
		"DOTNET_IPC_V2\0\x18\0\xff\0\0\0\0\0\0\0",   // Another protocol.
		"DOTNET_IPC_V1\0\x13\0\xff\0\0\0\0\0\0\0",   // Smaller than its header.
		"DOTNET_IPC_V1\0\x18\0\x02\0\0\0\0\0\0\0",   // A request.
		"DOTNET_IPC_V1\0\x14\0\xff\xff\0\0\1\0\0\0", // An error with no code.
	};
	SCOPED_REPLY struct ipc_reply reply = { 0 };
	struct profattach_error err;

	assert_true(receive(whole, sizeof(whole) - 1, &reply, &err));
	for (size_t size = 0; size < sizeof(whole) - 1; size++)
		assert_false(receive(whole, size, &reply, &err));
	for (size_t i = 0; i < COUNT_OF(malformed); i++) {
		assert_false(receive(malformed[i], sizeof(whole) - 1, &reply, &err));
		assert_int_equal(err.cause, PROFATTACH_UNSUPPORTED);
	}
}

static void the_version_is_the_fifth_string_without_its_commit(void **state)
{
	(void)state;
	SCOPED_REPLY struct ipc_reply reply = { 0 };
	(void)bytes_extend(&reply.payload, 24);
	const char *strings[] = { "app --flag", "Linux", "x64", "", "8.0.1-rc.2\x1b+0123abc" };
	for (size_t i = 0; i < COUNT_OF(strings); i++)
		ipc_append_string(&reply.payload, strings[i]);
	char version[32];
	struct profattach_error err;

	assert_true(ipc_parse_version(&reply, version, sizeof(version), &err));

	assert_string_equal(version, "8.0.1-rc.2?");
	while (reply.payload.size--)
		assert_false(ipc_parse_version(&reply, version, sizeof(version), &err));
}

static void all_keywords_of_the_runtime_do_not_force_a_collection(void **state)
{
	(void)state;
	const struct provider_filter filter = { UINT64_MAX, 4, 0,
						"microsoft-windows-dotnetruntime" };
	SCOPED_BYTES struct bytes payload = { 0 }, name = { 0 };
	ipc_append_string(&name, RUNTIME_PROVIDER);

	request_build(&(struct record_options){ "", &filter, 1, .buffer_bytes = 1 }, &payload);

	struct cursor request = cursor_over(payload.data, payload.size);
	assert_int_equal(cursor_u32(&request), 1); // Megabytes, rounded up.
	assert_int_equal(cursor_u32(&request), 1); // Nettrace.
	assert_int_equal(cursor_u8(&request), 1);  // With a rundown.
	assert_int_equal(cursor_u32(&request), 1); // One provider.
	assert_int_equal(cursor_u64(&request), 0xffffffffff7fffff);
	assert_int_equal(cursor_u32(&request), 4);
	assert_memory_equal(request.at, name.data, name.size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_string_is_counted_in_code_units_with_its_end),
		cmocka_unit_test(a_refusal_is_told_in_words),
		cmocka_unit_test(a_reply_that_is_cut_or_malformed_is_an_error),
		cmocka_unit_test(the_version_is_the_fifth_string_without_its_commit),
		cmocka_unit_test(all_keywords_of_the_runtime_do_not_force_a_collection),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
