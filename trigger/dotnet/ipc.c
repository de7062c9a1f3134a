// Encodes requests to a .NET runtime, and checks its replies.
#include "trigger/dotnet/ipc.h"

#include "common/guid.h"
#include "trigger/base/text.h"
#include "trigger/nettrace/cursor.h"

#include <unistr.h>

#define MAGIC "DOTNET_IPC_V1"
#define GREETING_MAGIC "ADVR_V1"

enum {
	SET_SERVER = 0xff,
	SERVER_OK = 0x00,
	SERVER_ERROR = 0xff,
};

struct header {
	char magic[sizeof(MAGIC)];
	uint16_t size;
	uint8_t set, id;
	uint16_t reserved;
};
_Static_assert(sizeof(struct header) == IPC_HEADER_SIZE, "the header has no padding");

struct __attribute__((packed)) greeting {
	char magic[sizeof(GREETING_MAGIC)];
	struct guid cookie;
	uint64_t pid;
	uint16_t reserved;
};

static bool fail_malformed(struct profattach_error *err)
{
	return fail(err, PROFATTACH_UNSUPPORTED, 0,
		    "check that the process runs on .NET 6 or later",
		    "the process did not answer in .NET's diagnostic protocol");
}

void ipc_reply_release(struct ipc_reply *reply)
{
	bytes_release(&reply->payload);
}

void ipc_append_string(struct bytes *payload, const char *text)
{
	if (!text || !*text) {
		BYTES_APPEND(payload, uint32_t, 0);
		return;
	}
	SCOPED_BYTES struct bytes valid = { 0 };
	text_append_valid(&valid, text, strlen(text) + 1);
	size_t count = 0;
	SCOPED_FREE uint16_t *units =
		valid.failed ? NULL : u8_to_u16(valid.data, valid.size, NULL, &count);
	if (!units) {
		payload->failed = true;
		return;
	}
	BYTES_APPEND(payload, uint32_t, (uint32_t)count);
	bytes_append(payload, units, count * sizeof(*units));
}

bool ipc_send(int fd, enum ipc_command command, const struct bytes *payload,
	      const struct operation *operation, struct profattach_error *err)
{
	size_t size = IPC_HEADER_SIZE + (payload ? payload->size : 0);
	if (size > IPC_MESSAGE_MAX)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "shorten the names and arguments",
			    "the request is %zu bytes, and .NET takes at most %d", size,
			    IPC_MESSAGE_MAX);
	// One piece, because the runtime serves nobody else while it waits for the rest.
	SCOPED_BYTES struct bytes message = { 0 };
	BYTES_APPEND(&message, struct header, MAGIC, (uint16_t)size, command >> 8, command & 0xff);
	if (payload)
		bytes_append(&message, payload->data, payload->size);
	if (message.failed || (payload && payload->failed))
		return fail_memory(err);
	return operation_send(operation, fd, message.data, message.size, NULL, 0, err);
}

bool ipc_receive(int fd, const struct operation *operation, struct ipc_reply *reply_out,
		 struct profattach_error *err)
{
	struct header header;
	if (!operation_receive(operation, fd, &header, sizeof(header), err))
		return false;
	if (memcmp(header.magic, MAGIC, sizeof(MAGIC)) != 0 || header.size < sizeof(header) ||
	    header.set != SET_SERVER || (header.id != SERVER_OK && header.id != SERVER_ERROR))
		return fail_malformed(err);
	struct bytes *payload = &reply_out->payload;
	payload->size = 0;
	if (!bytes_extend(payload, header.size - sizeof(header)))
		return fail_memory(err);
	if (!operation_receive(operation, fd, payload->data, payload->size, err))
		return false;
	struct cursor hresult = cursor_over(payload->data, payload->size);
	reply_out->refusal = header.id == SERVER_ERROR ? cursor_u32(&hresult) : 0;
	return header.id == SERVER_OK || reply_out->refusal || fail_malformed(err);
}

static const char newer[] = "run the program on .NET 6 or later";

static const struct refusal {
	uint32_t hresult;
	enum profattach_cause cause;
	const char *words, *remedy;
} refusals[] = {
	{ IPC_UNKNOWN_COMMAND, PROFATTACH_UNSUPPORTED, "it is too old for that", newer },
	{ 0x80131384, PROFATTACH_UNSUPPORTED, "it could not decode the request", newer },
	{ 0x80131386, PROFATTACH_UNSUPPORTED, "it speaks another protocol", newer },
	{ 0x80131515, PROFATTACH_UNSUPPORTED, "it was built without that feature",
	  "run the program on CoreCLR, rather than as NativeAOT or on Mono" },
	{ 0x80131371, PROFATTACH_NO_PROCESS, "it is shutting down", "start the program again" },
	{ 0x8007000e, PROFATTACH_FAILED, "it is out of memory", "free some memory, and try again" },
	{ 0, PROFATTACH_FAILED, "it failed and did not say why",
	  "try again; a runtime takes at most 64 recordings at once" },
};

static const struct refusal *refusal_find(uint32_t hresult)
{
	const struct refusal *match = refusals;
	while (match->hresult && match->hresult != hresult)
		match++;
	return match;
}

bool ipc_is_about_runtime(uint32_t refusal)
{
	return refusal_find(refusal)->hresult != 0;
}

bool ipc_fail_refused(uint32_t refusal, const char *doing, struct profattach_error *err)
{
	const struct refusal *match = refusal_find(refusal);
	return fail(err, match->cause, 0, match->remedy,
		    "the .NET runtime refused to %s: %s (0x%08X)", doing, match->words, refusal);
}

bool ipc_parse_session(const struct ipc_reply *reply, uint64_t *session_out,
		       struct profattach_error *err)
{
	struct cursor payload = cursor_over(reply->payload.data, reply->payload.size);
	*session_out = cursor_u64(&payload);
	return !payload.failed || fail_malformed(err);
}

bool ipc_parse_version(const struct ipc_reply *reply, char *version_out, size_t size,
		       struct profattach_error *err)
{
	enum {
		STRINGS = 5 // Command line, system, architecture, entry assembly, version.
	};
	struct cursor payload = cursor_over(reply->payload.data, reply->payload.size), text;
	(void)cursor_slice(&payload, sizeof(uint64_t) + sizeof(struct guid));
	for (int i = 0; i < STRINGS; i++)
		text = cursor_part(&payload, cursor_u32(&payload) * sizeof(uint16_t));
	if (payload.failed)
		return fail_malformed(err);
	size_t length = 0;
	for (uint16_t unit; length + 1 < size && (unit = cursor_u16(&text)) && unit != '+';)
		version_out[length++] = (char)(unit >= ' ' && unit <= '~' ? unit : '?');
	version_out[length] = '\0';
	return true;
}

bool ipc_receive_greeting(int fd, const struct operation *operation, struct profattach_error *err)
{
	struct greeting greeting;
	if (!operation_receive(operation, fd, &greeting, sizeof(greeting), err))
		return false;
	return memcmp(greeting.magic, GREETING_MAGIC, sizeof(greeting.magic)) == 0 ||
	       fail_malformed(err);
}
