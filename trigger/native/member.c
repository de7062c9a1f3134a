// Starts and stops a recording in one process.
#include "trigger/native/member.h"

#include "trigger/process/checks.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>

static bool plan_add(struct plan *plan, char *name, struct profattach_error *err)
{
	bool is_path = strchr(name, '/') || strstr(name, ".so");
	for (char *letter = name; !is_path && *letter; letter++)
		*letter = (char)tolower((uint8_t)*letter);
	if (plan->profiler_count == RECORD_PROFILERS_MAX)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "name fewer with -e",
			    "a recording takes at most %d profilers", RECORD_PROFILERS_MAX);
	struct profiler_file *file = &plan->profilers[plan->profiler_count];
	file->fd = -1;
	if (!profiler_file_open(name, file, err))
		return is_path || err->cause != PROFATTACH_PROFILER_FAILED
			       ? false
			       : fail(err, PROFATTACH_BAD_ARGUMENT, 0,
				      "-e takes cpu, wall, heap, or the path of a profiler's "
				      "library",
				      "there is no profiler '%s'", name);
	for (size_t i = 0; i < plan->profiler_count; i++)
		if (strcmp(plan->profilers[i].path, file->path) == 0)
			profiler_file_close(file);
	plan->profiler_count += file->fd >= 0;
	if (strcmp(name, "cpu") != 0 && strcmp(name, "wall") != 0)
		plan->buffer_bytes = DRAIN_SIZE_FOR_EVENTS;
	return true;
}

bool plan_create(const struct record_options *options, struct plan *plan,
		 struct profattach_error *err)
{
	plan->options = options;
	plan->buffer_bytes = options->filter_count ? DRAIN_SIZE_FOR_EVENTS : DRAIN_SIZE_FOR_SAMPLES;
	SCOPED_FREE char *list = strdup(options->profilers);
	if (!list)
		return fail_memory(err);
	for (char *rest = list, *name; (name = strsep(&rest, ","));) {
		name += strspn(name, " \t");
		for (char *end = strchr(name, '\0'); end > name && isspace((uint8_t)end[-1]);)
			*--end = '\0';
		if (*name && !plan_add(plan, name, err))
			return false;
	}
	if (options->buffer_bytes)
		plan->buffer_bytes = options->buffer_bytes;
	(void)snprintf(plan->data, sizeof(plan->data), "hz=%u heap-sample=%" PRIu64,
		       options->sample_hz, options->heap_sample_bytes);
	return plan->profiler_count || options->filter_count ||
	       fail(err, PROFATTACH_BAD_ARGUMENT, 0, "give -e cpu, or --providers",
		    "there is nothing to record");
}

void plan_release(struct plan *plan)
{
	while (plan->profiler_count)
		profiler_file_close(&plan->profilers[--plan->profiler_count]);
}

struct member *member_create(pid_t pid, struct profattach_error *err)
{
	struct member *member = malloc(sizeof(*member));
	if (!member) {
		(void)fail_memory(err);
		return NULL;
	}
	*member = (struct member){ .memory_fd = -1, .stop_fd = -1 };
	if (process_open(pid, &member->process, err))
		return member;
	free(member);
	return NULL;
}

void member_destroy(struct member *member)
{
	member_retire(member);
	process_close(&member->process);
	free(member);
}

struct joining {
	struct member *member;
	const struct plan *plan;
	struct drain *drain;
	size_t attached;
};

// Picks up where it was, when it runs again on a new connection.
static bool join_use(struct link *link, void *context, struct profattach_error *err)
{
	struct joining *joining = context;
	struct member *member = joining->member;
	const struct plan *plan = joining->plan;
	if (!request_check_versions(link, err))
		return false;
	if (member->source && member_has_execd(member)) {
		member_retire(member);
		joining->attached = 0;
	}
	if (!member->source) {
		member->memory_fd = openat(member->process.live_fd, "maps", O_RDONLY | O_CLOEXEC);
		member->source =
			drain_add(joining->drain, &member->process, plan->buffer_bytes, err);
	}
	if (!member->source ||
	    (!member->recording &&
	     !request_record(link, plan->options, plan->profiler_count,
			     drain_source_fd(member->source), drain_lease_fd(joining->drain),
			     &member->recording, err)))
		return false;
	const struct attach_options options = { .data = plan->data,
						.data_size = strlen(plan->data) };
	for (; joining->attached < plan->profiler_count; joining->attached++)
		if (!request_attach(link, &plan->profilers[joining->attached], &options,
				    member->recording, err))
			return false;
	return true;
}

bool member_join(struct member *member, const struct plan *plan, struct drain *drain,
		 enum link_absence absence, const struct operation *operation,
		 struct profattach_error *err)
{
	struct joining joining = { member, plan, drain };
	if (link_use(&member->process, absence, operation, join_use, &joining, err))
		return true;
	if (member->recording) {
		struct operation cleanup = operation_for_cleanup(operation);
		(void)member_ask_to_stop(member, &cleanup);
	}
	member_retire(member);
	return false;
}

// An open maps file stays with the memory that it was opened on.
bool member_has_execd(const struct member *member)
{
	char first;
	return pread(member->memory_fd, &first, 1, 0) == 0;
}

static bool stop_use(struct link *link, void *context, struct profattach_error *err)
{
	struct member *member = context;
	char name[32];
	(void)snprintf(name, sizeof(name), RECORDING_PREFIX "%u", member->recording);
	struct detach_request request = request_detach_build(link, name);
	if (link->fd >= 0 &&
	    !operation_send(link->operation, link->fd, &request, sizeof(request), NULL, 0, err))
		return false;
	member->stop_fd = fd_take(&link->fd);
	return true;
}

bool member_ask_to_stop(struct member *member, const struct operation *operation)
{
	struct profattach_error ignored;
	return !member_has_execd(member) && process_check_running(&member->process, &ignored) &&
	       link_use(&member->process, LINK_OPTIONAL, operation, stop_use, member, &ignored) &&
	       member->stop_fd >= 0;
}

void member_retire(struct member *member)
{
	if (member->source)
		drain_source_retire(member->source);
	member->source = NULL;
	member->recording = 0;
	fd_release(&member->memory_fd);
	fd_release(&member->stop_fd);
}
