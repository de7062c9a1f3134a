// Parses the requests of the attach protocol, and builds their replies.
#include "agent/server/requests.h"

#include "agent/host/host.h"
#include "common/clock.h"
#include "common/scope.h"

#include <string.h>

#define V1_TIMEOUT_MS 60000 // V1 has no timeout of its own.

static bool malformed(struct client *client, const char *why)
{
	return refuse(&client->order.outcome, HR_MALFORMED, "the request is malformed: %s", why);
}

static bool order_place(struct client *client, bool (*run)(struct job *, bool), uint32_t timeout_ms)
{
	client->order.job.run = run;
	client->order.job.deadline_ns = clock_now_ns() + timeout_ms * NS_PER_MS;
	return true;
}

static bool take_nothing(struct client *client, void *message)
{
	(void)client, (void)message;
	return false;
}

static bool take_attach(struct client *client, void *message)
{
	struct attach_request *request = message;
	struct order *order = &client->order;
	SCOPED_FD int library_fd = fd_take(&client->library_fd);
	order->recording = client->library_recording;
	client->library_recording = 0;

	uint64_t size = request->header.size, data_size = request->data_size;
	bool has_timeout = size >= ATTACH_V2_SIZE + data_size;
	if (!data_size)
		request->data_offset = (uint32_t)size;
	if (data_size > CLIENT_DATA_MAX)
		return malformed(client, "its client data is over the limit of 16 MiB");
	if (request->data_offset + data_size > size)
		return malformed(client, "its client data runs past its end");
	if (request->data_offset < (has_timeout ? ATTACH_V2_SIZE : ATTACH_V1_SIZE))
		return malformed(client, "its client data overlaps its fields");
	if (!memchr(request->path, '\0', sizeof(request->path)))
		return malformed(client, "its path has no end");
	if (version_before(request->trigger, VERSION_OLDEST_PEER))
		return refuse(&order->outcome, HR_INCOMPATIBLE,
			      "the trigger is too old for agent " VERSION_TEXT);
	uint32_t timeout_ms = has_timeout ? request->timeout_ms : V1_TIMEOUT_MS;
	((char *)message)[request->data_offset + data_size] = '\0';
	order->attach = request;
	return order_place(client, order_attach, timeout_ms) &&
	       library_copy_make(request->path, library_fd, &order->copy, &order->outcome);
}

static bool take_detach(struct client *client, void *message)
{
	const struct detach_request *request = message;
	if (!memchr(request->name, '\0', sizeof(request->name)))
		return malformed(client, "its name has no end");
	client->order.name = request->name;
	return order_place(client, order_detach, request->timeout_ms);
}

static bool take_status(struct client *client, void *message)
{
	(void)message;
	host_describe(client->order.reply);
	return false;
}

static bool take_last_error(struct client *client, void *message)
{
	(void)message;
	(void)fputs(client->last_error, client->order.reply);
	return false;
}

static bool take_library(struct client *client, void *message)
{
	fd_release(&client->library_fd);
	client->library_fd = fd_take(&client->fds[0]);
	client->library_recording = ((const struct library_request *)message)->recording;
	return false;
}

static bool take_record(struct client *client, void *message)
{
	const struct record_request *request = message;
	const struct provider_filter *filters = (const void *)(request + 1);
	if (request->filter_count > PROVIDER_FILTERS_MAX ||
	    request->header.size != sizeof(*request) + request->filter_count * sizeof(*filters))
		return malformed(client, "its size does not fit its filters");
	for (size_t i = 0; i < request->filter_count; i++)
		if (!memchr(filters[i].pattern, '\0', sizeof(filters[i].pattern)) ||
		    !memchr(filters[i].arguments, '\0', sizeof(filters[i].arguments)))
			return malformed(client, "a filter has no end");
	client->order.record = request;
	return order_place(client, order_record, 0) &&
	       order_open_recording(&client->order, client->fds[0], client->fds[1]);
}

static const struct handler {
	bool (*take)(struct client *client, void *message);
	size_t size;
	bool may_be_longer;
	size_t fd_count;
} handlers[REQUEST_TYPE_COUNT] = {
	[REQUEST_GET_VERSION] = { take_nothing, sizeof(struct request_header) },
	[REQUEST_ATTACH] = { take_attach, ATTACH_V1_SIZE, true },
	[REQUEST_DETACH] = { take_detach, sizeof(struct detach_request) },
	[REQUEST_STATUS] = { take_status, sizeof(struct request_header) },
	[REQUEST_LAST_ERROR] = { take_last_error, sizeof(struct request_header) },
	[REQUEST_TICKET] = { take_nothing, sizeof(struct ticket_request) },
	[REQUEST_LIBRARY] = { take_library, sizeof(struct library_request), false, 1 },
	[REQUEST_RECORD] = { take_record, sizeof(struct record_request), true, 2 },
};

// Takes the same time whichever byte differs.
static bool ticket_matches(const struct request_header *message, const uint8_t *ticket)
{
	uint8_t difference = 0;
	for (size_t i = 0; i < TICKET_SIZE; i++)
		difference |= ((const struct ticket_request *)message)->ticket[i] ^ ticket[i];
	return !difference;
}

static void reply_release(struct client *client)
{
	if (client->reply != (char *)&client->fixed)
		free(client->reply);
	client->reply = NULL;
}

static void order_reset(struct client *client, uint32_t type)
{
	reply_release(client);
	client->type = type;
	client->order = (struct order){ .copy.fd = -1 };
}

void request_reject(struct client *client, uint32_t result, const char *why)
{
	order_reset(client, REQUEST_TYPE_COUNT);
	(void)refuse(&client->order.outcome, result, "%s", why);
}

bool request_begin(struct client *client, struct request_header *message, const uint8_t *ticket)
{
	order_reset(client, REQUEST_TYPE_COUNT);
	struct order *order = &client->order;
	if (message->type >= REQUEST_TYPE_COUNT)
		return malformed(client, "its type is unknown");
	const struct handler *handler = &handlers[message->type];
	if (message->size < handler->size ||
	    (message->size > handler->size && !handler->may_be_longer))
		return malformed(client, "its size is wrong for its type");
	client->type = message->type;

	if (message->type == REQUEST_TICKET)
		client->admitted = client->has_ticket = ticket_matches(message, ticket);
	if (!client->admitted)
		return refuse(&order->outcome, HR_ACCESS_DENIED, "access is denied");
	if (client->fd_count < handler->fd_count)
		return client->fds_lost ? refuse(&order->outcome, HR_NO_RESOURCES,
						 "the process is at its limit of open files")
					: malformed(client, "its descriptors are missing");
	if (message->type > REQUEST_ATTACH) {
		order->reply = open_memstream(&client->reply, &client->reply_size);
		if (!order->reply || fwrite(&(struct text_reply){ 0 }, sizeof(struct text_reply), 1,
					    order->reply) != 1)
			return refuse(&order->outcome, HR_NO_RESOURCES,
				      "the process is out of memory");
	}
	return handler->take(client, message);
}

static void order_release(struct client *client)
{
	struct order *order = &client->order;
	library_copy_release(&order->copy);
	while (client->fd_count)
		fd_release(&client->fds[--client->fd_count]);
	if (order->reply && ((ferror(order->reply) | fclose(order->reply)) || !client->reply) &&
	    !order->outcome.result)
		(void)refuse(&order->outcome, HR_NO_RESOURCES, "the process is out of memory");
	order->reply = NULL;
	client->fds_lost = false;
}

void request_finish(struct client *client)
{
	order_release(client);
	const struct outcome *outcome = &client->order.outcome;
	if (outcome->result)
		memcpy(client->last_error, outcome->text, sizeof(outcome->text));
	if (!outcome->result && client->type > REQUEST_ATTACH) {
		struct text_reply head = { HR_OK, (uint32_t)(client->reply_size - sizeof(head)) };
		memcpy(client->reply, &head, sizeof(head));
		return;
	}
	client->fixed = (struct version_reply){ outcome->result };
	if (!outcome->result)
		client->fixed =
			(struct version_reply){ HR_OK, VERSION_CURRENT, VERSION_OLDEST_PEER };
	reply_release(client);
	client->reply = (char *)&client->fixed;
	client->reply_size = client->type == REQUEST_GET_VERSION ? sizeof(client->fixed)
								 : sizeof(outcome->result);
}

void client_init(struct client *client)
{
	*client = (struct client){ .library_fd = -1, .order.copy.fd = -1 };
}

void client_release(struct client *client)
{
	order_release(client);
	fd_release(&client->library_fd);
	reply_release(client);
}
