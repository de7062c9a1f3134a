// The library's calls that find, start and ask processes.
#include "trigger/library/handle.h"

#include "common/clock.h"
#include "trigger/base/parse.h"
#include "trigger/driver/progress.h"
#include "trigger/library/call.h"
#include "trigger/target/list.h"
#include "trigger/target/status.h"

#include <sys/wait.h>

struct visiting {
	void (*visit)(const struct profattach_process *process, void *context);
	void *context;
};

static void process_visit(const struct listed_process *listed, void *context)
{
	const struct visiting *visiting = context;
	const struct profattach_process process = { .size = sizeof(process),
						    .pid = listed->pid,
						    .uid = listed->uid,
						    .runtime = listed->runtime,
						    .state = listed_state_name(listed->state),
						    .name = listed->name,
						    .command = listed->command };
	visiting->visit(&process, visiting->context);
}

bool profattach_list(bool all,
		     void (*visit)(const struct profattach_process *process, void *context),
		     void *context, const struct profattach_control *control,
		     struct profattach_error *err)
{
	struct call call;
	return call_begin(&call, control, err) && call_requires((void *)visit, "visit", err) &&
	       target_list(all, &call.operation, process_visit,
			   &(struct visiting){ visit, context }, err);
}

static struct profattach_target *handle_create(struct profattach_error *err)
{
	struct profattach_target *handle = malloc(sizeof(*handle));
	if (handle)
		*handle = (struct profattach_target){ .target = TARGET_NONE,
						      .memo_lock = PTHREAD_MUTEX_INITIALIZER,
						      .memo.fd = -1,
						      .launch = LAUNCH_NONE,
						      .held_fd = -1 };
	else
		(void)fail_memory(err);
	return handle;
}

struct profattach_target *profattach_open(int pid, const char *runtime,
					  struct profattach_error *err)
{
	struct profattach_target *handle = handle_create(err);
	if (handle && target_open(pid, runtime, &handle->target, err))
		return handle;
	profattach_close(handle);
	return NULL;
}

static bool launch_hold(struct profattach_target *handle, const struct operation *operation,
			struct profattach_error *err)
{
	struct launch *launch = &handle->launch;
	int held_fd;
	if (!gate_await(&launch->gate, &launch->process, operation, &held_fd, err))
		return false;
	atomic_store(&handle->held_fd, held_fd);
	return true;
}

struct profattach_target *profattach_launch(const struct profattach_launch_options *options,
					    const struct profattach_control *control,
					    struct profattach_error *err)
{
	static const struct record_options usual = { .profilers = "cpu" };
	struct call call;
	struct profattach_launch_options given;
	if (!call_begin(&call, control, err) || !SIZED_TAKE(given, options, err) ||
	    !call_requires(given.argv ? given.argv[0] : NULL, "argv or argv[0]", err))
		return NULL;
	const struct launch_options how = {
		.argv = given.argv,
		.environment = given.environment,
		.folder = given.folder,
		.runtime = given.runtime,
		.streams = { given.input_fd, given.output_fd, given.error_fd },
		.hold_ns = given.hold_ms ? given.hold_ms * NS_PER_MS : GATE_HOLD_NS,
		.recording = given.for_recording ? &usual : NULL,
	};
	struct profattach_target *handle = handle_create(err);
	if (!handle)
		return NULL;
	struct launch *launch = &handle->launch;
	if (launch_start(&how, launch, err) &&
	    (given.for_recording || launch_hold(handle, &call.operation, err)) &&
	    target_open(launch->pid, launch->port ? "dotnet" : "native", &handle->target, err)) {
		atomic_store(&handle->awaits_recording, given.for_recording);
		call_tell(&(struct profattach_progress){ .size = sizeof(struct profattach_progress),
							 .stage = PROFATTACH_READY,
							 .pid = launch->pid },
			  &call);
		return handle;
	}
	// The caller never learns of this child, so it cannot be left to them.
	if (launch->pid) {
		(void)kill(launch->pid, SIGKILL);
		(void)TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
	}
	profattach_close(handle);
	return NULL;
}

void profattach_resume(struct profattach_target *handle)
{
	int held_fd = atomic_exchange(&handle->held_fd, -1);
	gate_release(&held_fd);
	if (atomic_exchange(&handle->awaits_recording, false))
		launch_release(&handle->launch);
}

void profattach_close(struct profattach_target *handle)
{
	if (!handle)
		return;
	profattach_resume(handle);
	launch_release(&handle->launch);
	fd_release(&handle->memo.fd);
	target_close(&handle->target);
	free(handle);
}

int profattach_pid(const struct profattach_target *handle)
{
	return handle->target.process.pid;
}

#define TEXT_COPY(to, from) (void)memccpy(to, from, '\0', sizeof(to) - 1)

bool profattach_version(struct profattach_target *handle, struct profattach_version *version_out,
			const struct profattach_control *control, struct profattach_error *err)
{
	struct call call;
	if (!call_begin(&call, control, err) || !call_requires(version_out, "version_out", err))
		return false;
	if (version_out->size < sizeof(*version_out))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "set it to sizeof the struct",
			    "version_out->size is %u", version_out->size);
	// A second thread makes a connection of its own rather than wait.
	struct target target = handle->target;
	target.memo = pthread_mutex_trylock(&handle->memo_lock) == 0 ? &handle->memo : NULL;
	struct target_version found;
	bool answered = target.backend->version(&target, &call.operation, &found, err);
	if (target.memo)
		(void)pthread_mutex_unlock(&handle->memo_lock);
	if (!answered)
		return false;
	*version_out = (struct profattach_version){ sizeof(*version_out), found.has_agent,
						    found.always_on };
	TEXT_COPY(version_out->runtime_name, found.runtime_name);
	TEXT_COPY(version_out->runtime_version, found.runtime_version);
	TEXT_COPY(version_out->agent_version, found.agent_version);
	TEXT_COPY(version_out->min_trigger_version, found.min_trigger_version);
	TEXT_COPY(version_out->pipe, found.pipe);
	TEXT_COPY(version_out->event, found.event);
	return true;
}

char *profattach_status(struct profattach_target *handle, const struct profattach_control *control,
			struct profattach_error *err)
{
	struct call call;
	SCOPED_JSON json_object *status =
		call_begin(&call, control, err)
			? status_query(&handle->target, &call.operation, err)
			: NULL;
	char *text = status ? strdup(json_reply_text(status)) : NULL;
	if (status && !text)
		(void)fail_memory(err);
	return text;
}

bool profattach_attach(struct profattach_target *handle,
		       const struct profattach_attach_options *options,
		       const struct profattach_control *control, struct profattach_error *err)
{
	struct call call;
	struct profattach_attach_options given;
	if (!call_begin(&call, control, err) || !SIZED_TAKE(given, options, err) ||
	    !call_requires(given.library, "library", err) ||
	    (given.data_size && !call_requires(given.data, "data", err)) ||
	    !call_allows(given.flags, PROFATTACH_NO_LOAD | PROFATTACH_PROTOCOL_V1, err))
		return false;
	struct attach_options how = { .library = given.library,
				      .data = given.data,
				      .data_size = given.data_size,
				      .protocol_v1 = given.flags & PROFATTACH_PROTOCOL_V1,
				      .no_load = given.flags & PROFATTACH_NO_LOAD };
	if ((given.id && !parse_guid("id", given.id, &how.id, err)) ||
	    !handle->target.backend->attach(&handle->target, &how, &call.operation, err))
		return false;
	if (!atomic_load(&handle->awaits_recording))
		profattach_resume(handle);
	return true;
}

bool profattach_detach(struct profattach_target *handle, const char *name,
		       const struct profattach_control *control, struct profattach_error *err)
{
	struct call call;
	SCOPED_BYTES struct bytes names = { 0 };
	return call_begin(&call, control, err) &&
	       handle->target.backend->detach(&handle->target, name, &call.operation, &names, err);
}
