// Properties of the agent's request parser.
#include "agent/server/requests.h"
#include "common/scope.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const uint8_t ticket[TICKET_SIZE] = { 1, 2, 3 };

// The message gets an allocation of exactly its size, so that a sanitizer sees any overrun.
static uint32_t result_of(struct client *client, const void *request, size_t known, uint32_t size)
{
	SCOPED_FREE struct request_header *message = calloc(1, size + 1);
	memcpy(message, request, known < size ? known : size);
	message->size = size;
	(void)request_begin(client, message, ticket);
	request_finish(client);
	uint32_t result;
	memcpy(&result, client->reply, sizeof(result));
	return result;
}

static void
client_data_is_accepted_exactly_when_it_lies_between_the_fields_and_the_end(void **state)
{
	(void)state;
	SCOPED(client_release) struct client client;
	client_init(&client);
	client.admitted = true;
	for (uint32_t size = ATTACH_V1_SIZE - 2; size < ATTACH_V1_SIZE + 14; size++) {
		for (uint32_t offset = ATTACH_V1_SIZE - 3; offset < ATTACH_V1_SIZE + 16; offset++) {
			for (uint32_t length = 1; length < 16; length++) {
				struct attach_request request = { { 0, REQUEST_ATTACH },
								  VERSION_CURRENT,
								  .path = "/no/such/file",
								  .data_offset = offset,
								  .data_size = length };
				uint32_t fields = size >= 4148 + length ? 4148 : 4144;
				bool sound = offset >= fields && offset + length <= size;
				assert_int_equal(
					result_of(&client, &request, sizeof(request), size),
					sound ? HR_FILE_NOT_FOUND : HR_MALFORMED);
			}
		}
	}
}

static void only_the_whole_ticket_admits_a_stranger(void **state)
{
	(void)state;
	static const struct request_header status = { 0, REQUEST_STATUS };
	SCOPED(client_release) struct client client;
	client_init(&client);
	for (size_t wrong = 0; wrong <= TICKET_SIZE; wrong++) {
		struct ticket_request request = { { 0, REQUEST_TICKET } };
		for (size_t i = 0; i < TICKET_SIZE; i++)
			request.ticket[i] = ticket[i] ^ (i == wrong);
		uint32_t expected = wrong == TICKET_SIZE ? HR_OK : HR_ACCESS_DENIED;
		assert_int_equal(result_of(&client, &request, sizeof(request), sizeof(request)),
				 expected);
		assert_int_equal(result_of(&client, &status, sizeof(status), sizeof(status)),
				 expected);
	}
}

static void versions_compare_by_their_first_difference(void **state)
{
	(void)state;
	const struct version rising[] = { { 0, 9, 9, 9 }, { 1, 0, 0, 0 }, { 1, 0, 0, 9 },
					  { 1, 0, 1, 0 }, { 1, 1, 0, 0 }, { UINT32_MAX, 0, 0, 0 } };
	for (size_t a = 0; a < COUNT_OF(rising); a++)
		for (size_t b = 0; b < COUNT_OF(rising); b++)
			assert_int_equal(version_before(rising[a], rising[b]), a < b);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			client_data_is_accepted_exactly_when_it_lies_between_the_fields_and_the_end),
		cmocka_unit_test(only_the_whole_ticket_admits_a_stranger),
		cmocka_unit_test(versions_compare_by_their_first_difference),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
