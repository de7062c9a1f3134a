// Feeds the trigger an agent's replies, and what they hold to the status parser.
#include "common/clock.h"
#include "trigger/native/link.h"
#include "trigger/target/status.h"

#include <sys/socket.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct request_header request = { sizeof(request), REQUEST_STATUS };
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
		return 0;
	SCOPED_FD int ours = ends[0], agents = ends[1];
	(void)!write(agents, data, size);
	(void)shutdown(agents, SHUT_WR);

	struct operation operation =
		operation_restart(&(struct operation){ .timeout_ns = NS_PER_S, .cancel_fd = -1 });
	struct link link = { &PROCESS_NONE, &operation, ours };
	struct profattach_error err = { 0 };
	SCOPED_BYTES struct bytes lines = { 0 };
	if (!link_request(&link, &request, NULL, 0, &lines, &err) && (!err.remedy || !err.cause))
		abort();
	bytes_append(&lines, data, size);
	json_object_put(status_json(&lines));
	return 0;
}
