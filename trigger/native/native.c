// Version, status, attach and detach for native processes.
#include "trigger/native/native.h"

#include "trigger/native/recorder.h"
#include "trigger/native/requests.h"

#include <fcntl.h>

static bool native_matches(const struct target *target)
{
	(void)target;
	return true;
}

static bool native_listens(const struct target *target)
{
	struct event event = { 0 };
	return event_find(&target->process, &event);
}

// From the banner that glibc prints when it is run. After an upgrade only memory has the old one.
static void libc_version_read(const struct target *target, const struct mapping *libc,
			      char version_out[VERSION_TEXT_SIZE])
{
	static const char before[] = "release version ";
	enum {
		SEGMENT_MAX = 8 << 20
	};
	SCOPED_FD int fd =
		libc->deleted
			? openat(target->process.live_fd, "mem", O_RDONLY | O_CLOEXEC)
			: process_open_path(&target->process, libc->path, O_RDONLY | O_NONBLOCK);
	SCOPED_FREE char *image = malloc(SEGMENT_MAX + 1);
	FOR_EACH (const struct mapping, part, &target->maps.mappings) {
		uint64_t size = part->end - part->start;
		if (!image || part->inode != libc->inode || part->writable || size > SEGMENT_MAX)
			continue;
		ssize_t got =
			pread(fd, image, size, (off_t)(libc->deleted ? part->start : part->offset));
		char *found = got > 0 ? memmem(image, (size_t)got, before, strlen(before)) : NULL;
		if (!found)
			continue;
		image[got] = '\0';
		found += strlen(before);
		int length = (int)strspn(found, "0123456789.");
		(void)snprintf(version_out, VERSION_TEXT_SIZE, "%.*s",
			       length - (length && found[length - 1] == '.'), found);
		return;
	}
}

static void version_format(struct version version, char text_out[VERSION_TEXT_SIZE])
{
	(void)snprintf(text_out, VERSION_TEXT_SIZE, "%u.%u.%u.%u", version.major, version.minor,
		       version.build, version.qfe);
}

struct querying {
	struct target_version *version;
	struct version_memo *memo;
};

// False when the agent that answered before has gone or changed.
static bool version_confirm(struct version_memo *memo, const struct operation *operation)
{
	static const struct request_header request = { sizeof(request), REQUEST_GET_VERSION };
	struct version_reply reply;
	struct profattach_error ignored;
	if (memo->fd >= 0 &&
	    operation_send(operation, memo->fd, &request, sizeof(request), NULL, 0, &ignored) &&
	    operation_receive(operation, memo->fd, &reply, sizeof(reply), &ignored) &&
	    memcmp(&reply, memo->reply, sizeof(reply)) == 0)
		return true;
	fd_release(&memo->fd);
	return false;
}

static bool version_use(struct link *link, void *context, struct profattach_error *err)
{
	(void)err;
	struct version_memo *memo = ((struct querying *)context)->memo;
	struct target_version *version = ((struct querying *)context)->version;
	version->has_agent = link->fd >= 0;
	if (!version->has_agent)
		return true;
	const struct named_event *page = link->event.page;
	(void)snprintf(version->runtime_version, VERSION_TEXT_SIZE, "%.*s",
		       (int)sizeof(page->libc_version), page->libc_version);
	version->always_on = page->always_on;
	version_format(link->versions.agent, version->agent_version);
	version_format(link->versions.oldest_trigger, version->min_trigger_version);
	event_pipe_path(link->process, &link->event, version->pipe);
	memcpy(version->event, link->event.name, sizeof(version->event));
	if (memo) {
		memo->fd = fd_take(&link->fd);
		memo->version = *version;
		memcpy(memo->reply, &link->versions, sizeof(link->versions));
	}
	return true;
}

static bool native_version(const struct target *target, const struct operation *operation,
			   struct target_version *version_out, struct profattach_error *err)
{
	if (target->memo && version_confirm(target->memo, operation)) {
		*version_out = target->memo->version;
		return true;
	}
	*version_out = (struct target_version){ .runtime_name = "glibc" };
	if (!link_use(&target->process, LINK_OPTIONAL, operation, version_use,
		      &(struct querying){ version_out, target->memo }, err))
		return false;
	if (version_out->has_agent)
		return true;
	const struct mapping *libc = maps_named(&target->maps, "libc.so.6");
	if (!libc)
		libc = maps_named(&target->maps, "libc-2.");
	if (!libc)
		return fail(err, PROFATTACH_UNSUPPORTED, 0,
			    "'profattach doctor PID' says what it is",
			    "process %d uses neither a shared glibc nor .NET", target->process.pid);
	libc_version_read(target, libc, version_out->runtime_version);
	return true;
}

static bool status_use(struct link *link, void *lines, struct profattach_error *err)
{
	static const struct request_header request = { sizeof(request), REQUEST_STATUS };
	return link->fd < 0 || (request_check_versions(link, err) &&
				link_request(link, &request, NULL, 0, lines, err));
}

static bool native_status(const struct target *target, const struct operation *operation,
			  struct bytes *lines_out, struct profattach_error *err)
{
	return link_use(&target->process, LINK_OPTIONAL, operation, status_use, lines_out, err);
}

struct attaching {
	const struct profiler_file *file;
	const struct attach_options *options;
};

static bool attach_use(struct link *link, void *context, struct profattach_error *err)
{
	const struct attaching *attaching = context;
	return request_check_versions(link, err) &&
	       request_attach(link, attaching->file, attaching->options, 0, err);
}

static bool native_attach(const struct target *target, const struct attach_options *options,
			  const struct operation *operation, struct profattach_error *err)
{
	if (options->data_size > CLIENT_DATA_MAX)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "pass the profiler a file's name instead",
			    "the client data is over the limit of %d MiB", CLIENT_DATA_MAX >> 20);
	SCOPED_PROFILER_FILE struct profiler_file file = { .fd = -1 };
	return profiler_file_open(options->library, &file, err) &&
	       link_use(&target->process, options->no_load ? LINK_REQUIRED : LINK_LOAD, operation,
			attach_use, &(struct attaching){ &file, options }, err);
}

struct detaching {
	const char *name;
	struct bytes *names;
};

static bool detach_use(struct link *link, void *context, struct profattach_error *err)
{
	const struct detaching *detaching = context;
	if (link->fd < 0)
		return !detaching->name || fail(err, PROFATTACH_FAILED, 0,
						"'profattach status PID' lists what is attached",
						"nothing called '%s' is attached", detaching->name);
	struct detach_request request = request_detach_build(link, detaching->name);
	return request_check_versions(link, err) &&
	       link_request(link, &request.header, NULL, 0, detaching->names, err);
}

static bool native_detach(const struct target *target, const char *name,
			  const struct operation *operation, struct bytes *names_out,
			  struct profattach_error *err)
{
	char path[PATH_MAX];
	if (name && strchr(name, '/') && realpath(name, path))
		name = path;
	return link_use(&target->process, LINK_OPTIONAL, operation, detach_use,
			&(struct detaching){ name, names_out }, err);
}

static bool native_record(const struct target *target, const struct record_options *options,
			  struct sink sink, const struct operation *operation,
			  struct record_result *result_out, struct profattach_error *err)
{
	return recorder_run(&target->process, NULL, options, sink, operation, result_out, err);
}

const struct backend native_backend = {
	.runtime = "glibc",
	.loads = true,
	.matches = native_matches,
	.listens = native_listens,
	.version = native_version,
	.status = native_status,
	.attach = native_attach,
	.detach = native_detach,
	.record = native_record,
};
