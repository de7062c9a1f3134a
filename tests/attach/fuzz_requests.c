// Feeds the agent's request parser. The first byte picks a type, and whether the message has that
// type's usual size; the rest are its last bytes. No job is run, so nothing is loaded.
#include "agent/server/requests.h"
#include "common/scope.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t ticket[TICKET_SIZE] = { 1 };
	if (!size)
		return 0;
	uint32_t type = data[0] & 15;
	// The version passes and the path is empty, so no file is named.
	size_t skipped = type == REQUEST_ATTACH ? offsetof(struct attach_request, data_offset)
			 : type == REQUEST_DETACH && data[0] & 16
				 ? sizeof(struct detach_request) - 8
				 : sizeof(struct request_header);
	size_t total = skipped + size - 1;
	SCOPED_FREE uint8_t *message = calloc(1, total + 1);
	memcpy(message, &(struct request_header){ (uint32_t)total, type },
	       sizeof(struct request_header));
	if (type == REQUEST_ATTACH)
		memcpy(message + sizeof(struct request_header), &VERSION_CURRENT,
		       sizeof(struct version));
	memcpy(message + skipped, data + 1, size - 1);

	SCOPED(client_release) struct client client;
	client_init(&client);
	client.admitted = data[0] & 32;
	for (; client.fd_count < (size_t)(data[0] >> 6) % 3; client.fd_count++)
		client.fds[client.fd_count] = -1;
	bool ordered = request_begin(&client, (void *)message, ticket);
	request_finish(&client);
	if ((ordered && !client.admitted) || client.reply_size < sizeof(uint32_t))
		abort();
	return 0;
}
