// Builds and sends Attach, Detach and the start of a recording.
#include "trigger/native/requests.h"

#include "trigger/base/install.h"

#include <errno.h>
#include <fcntl.h>

bool profiler_file_open(const char *name, struct profiler_file *file, struct profattach_error *err)
{
	char built_in[PATH_MAX], relative[NAME_MAX];
	(void)snprintf(relative, sizeof(relative), "profattach/%s.so", name);
	bool is_built_in = !strchr(name, '/') && install_find(relative, built_in, err);
	if (realpath(is_built_in ? built_in : name, file->path))
		file->fd = open(file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (file->fd < 0 && errno_is_shortage())
		return fail_system(err, "open the profiler's library");
	return file->fd >= 0 || fail(err, PROFATTACH_PROFILER_FAILED, errno,
				     "give the path of the profiler's shared library",
				     "cannot open the library '%s'", name);
}

void profiler_file_close(struct profiler_file *file)
{
	fd_release(&file->fd);
}

bool request_check_versions(const struct link *link, struct profattach_error *err)
{
	struct version agent = link->versions.agent, needed = link->versions.oldest_trigger;
	if (version_before(agent, VERSION_OLDEST_PEER))
		return fail(err, PROFATTACH_UNSUPPORTED, 0,
			    "use a trigger of the agent's release, or restart the program with "
			    "this one",
			    "agent %u.%u.%u.%u in process %d is too old for this trigger",
			    agent.major, agent.minor, agent.build, agent.qfe, link->process->pid);
	if (version_before(VERSION_CURRENT, needed))
		return fail(err, PROFATTACH_UNSUPPORTED, 0, "upgrade profattach",
			    "this trigger is too old: the agent in process %d needs %u.%u.%u.%u or "
			    "later",
			    link->process->pid, needed.major, needed.minor, needed.build,
			    needed.qfe);
	return true;
}

bool request_attach(struct link *link, const struct profiler_file *file,
		    const struct attach_options *options, uint32_t recording,
		    struct profattach_error *err)
{
	size_t fixed_size = options->protocol_v1 ? ATTACH_V1_SIZE : ATTACH_V2_SIZE;
	struct library_request library = { { sizeof(library), REQUEST_LIBRARY }, recording };
	if (!link_request(link, &library.header, &file->fd, 1, NULL, err))
		return false;

	struct attach_request request = {
		.header = { (uint32_t)(fixed_size + options->data_size), REQUEST_ATTACH },
		.trigger = VERSION_CURRENT,
		.id = options->id,
		.data_offset = (uint32_t)fixed_size,
		.data_size = (uint32_t)options->data_size,
		.timeout_ms = link_timeout_ms(link),
	};
	(void)snprintf(request.path, sizeof(request.path), "%s", file->path);
	SCOPED_BYTES struct bytes message = { 0 };
	bytes_append(&message, &request, fixed_size);
	bytes_append(&message, options->data, options->data_size);
	return message.failed ? fail_memory(err)
			      : link_request(link, (void *)message.data, NULL, 0, NULL, err);
}

bool request_record(struct link *link, const struct record_options *options, size_t profiler_count,
		    int buffers_fd, int lease_fd, uint32_t *recording_out,
		    struct profattach_error *err)
{
	size_t filters_size = options->filter_count * sizeof(*options->filters);
	SCOPED_BYTES struct bytes message = { 0 }, reply = { 0 };
	BYTES_APPEND(&message, struct record_request,
		     { (uint32_t)(sizeof(struct record_request) + filters_size), REQUEST_RECORD },
		     (uint32_t)profiler_count, (uint32_t)options->filter_count);
	bytes_append(&message, options->filters, filters_size);
	if (message.failed)
		return fail_memory(err);
	if (!link_request(link, (void *)message.data, (int[]){ buffers_fd, lease_fd }, 2, &reply,
			  err))
		return false;
	*recording_out = (uint32_t)strtoul((char *)reply.data, NULL, 10);
	return true;
}

struct detach_request request_detach_build(const struct link *link, const char *name)
{
	struct detach_request request = { { sizeof(request), REQUEST_DETACH },
					  link_timeout_ms(link) };
	(void)snprintf(request.name, sizeof(request.name), "%s", name ? name : "");
	return request;
}
