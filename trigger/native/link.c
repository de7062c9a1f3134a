// Connects to an agent, starting one where that is allowed, and exchanges messages with it.
#include "trigger/native/link.h"

#include "common/clock.h"
#include "common/settings.h"
#include "trigger/base/install.h"
#include "trigger/load/load.h"
#include "trigger/native/results.h"
#include "trigger/process/checks.h"
#include "trigger/process/maps.h"

// How long an agent that is on its way may take to listen.
#define START_PATIENCE_NS (2 * NS_PER_S)

static void link_release(struct link *link)
{
	fd_release(&link->fd);
	event_release(&link->event);
}

uint32_t link_timeout_ms(const struct link *link)
{
	uint64_t now_ns = clock_now_ns(), deadline_ns = link->operation->deadline_ns;
	uint64_t left_ms = deadline_ns > now_ns ? (deadline_ns - now_ns) / NS_PER_MS : 0;
	left_ms -= left_ms / 10 < 100 ? left_ms / 10 : 100;
	return left_ms < UINT32_MAX ? (uint32_t)left_ms : UINT32_MAX;
}

static bool text_receive(struct link *link, struct bytes *text_out, struct profattach_error *err)
{
	uint32_t size;
	if (!operation_receive(link->operation, link->fd, &size, sizeof(size), err))
		return false;
	if (size > REPLY_TEXT_MAX)
		return fail(err, PROFATTACH_FAILED, 0,
			    "check that the process runs a profattach agent",
			    "the reply of process %d is over the limit of %d MiB",
			    link->process->pid, REPLY_TEXT_MAX >> 20);
	SCOPED_BYTES struct bytes ignored = { 0 };
	struct bytes *text = text_out ? text_out : &ignored;
	char *added = bytes_reserve(text, size + 1);
	if (!added)
		return fail_memory(err);
	if (!operation_receive(link->operation, link->fd, added, size, err))
		return false;
	added[size] = '\0';
	text->size += size;
	return true;
}

static bool refusal_explain(struct link *link, uint32_t result, struct profattach_error *err)
{
	static const struct request_header ask = { sizeof(ask), REQUEST_LAST_ERROR };
	SCOPED_BYTES struct bytes text = { 0 };
	uint32_t answer;
	err->os_errno = 0;
	bool told = operation_send(link->operation, link->fd, &ask, sizeof(ask), NULL, 0, err) &&
		    operation_receive(link->operation, link->fd, &answer, sizeof(answer), err) &&
		    answer == HR_OK && text_receive(link, &text, err) && text.size;
	// If it has ended meanwhile, that is the better account.
	if (!told && err->os_errno == ECONNRESET && result != HR_MALFORMED &&
	    result != HR_ACCESS_DENIED)
		return false;
	return fail_result(result, told ? (char *)text.data : NULL, err);
}

static bool reply_receive(struct link *link, uint32_t type, struct bytes *text_out,
			  struct profattach_error *err)
{
	uint32_t result;
	if (!operation_receive(link->operation, link->fd, &result, sizeof(result), err))
		return false;
	if (result != HR_OK)
		return refusal_explain(link, result, err);
	return type == REQUEST_ATTACH || text_receive(link, text_out, err);
}

bool link_request(struct link *link, const struct request_header *request, const int *fds,
		  size_t fd_count, struct bytes *text_out, struct profattach_error *err)
{
	return operation_send(link->operation, link->fd, request, request->size, fds, fd_count,
			      err) &&
	       reply_receive(link, request->type, text_out, err);
}

static bool greet(struct link *link, struct profattach_error *err)
{
	struct {
		struct ticket_request ticket;
		struct request_header get_version;
	} requests = { { { sizeof(requests.ticket), REQUEST_TICKET } },
		       { sizeof(requests.get_version), REQUEST_GET_VERSION } };
	event_ticket(link->process, &link->event, requests.ticket.ticket);
	uint32_t result;
	if (!operation_send(link->operation, link->fd, &requests, sizeof(requests), NULL, 0, err) ||
	    !operation_receive(link->operation, link->fd, &result, sizeof(result), err) ||
	    (result == HR_OK && !text_receive(link, NULL, err)) ||
	    !operation_receive(link->operation, link->fd, &link->versions, sizeof(link->versions),
			       err))
		return false;
	return link->versions.result == HR_OK || fail_result(link->versions.result, NULL, err);
}

static bool is_profattach_run(const struct process *process)
{
	SCOPED_BYTES struct bytes line = { 0 };
	if (!process_read(process, "cmdline", &line))
		return false;
	const char *first = (const char *)line.data;
	return strlen(first) < line.size && strcmp(basename(first), "profattach") == 0 &&
	       strcmp(first + strlen(first) + 1, "run") == 0;
}

// Whether the process is about to start an agent by itself. Each look is at a later stage of
// start-up than the one before, so that none is missed.
static bool agent_is_coming(const struct process *process)
{
	if (is_profattach_run(process))
		return true;
	SCOPED_MAPS struct maps maps = { 0 };
	SCOPED_BYTES struct bytes line = { 0 };
	bool in_exec = process_read(process, "cmdline", &line) && !line.size;
	SCOPED_FREE char *disable = process_getenv(process, "PROFATTACH_DISABLE");
	SCOPED_FREE char *preload = process_getenv(process, "LD_PRELOAD");
	if (setting_disables(disable) || !maps_read(process, &maps))
		return false;
	if (in_exec || (preload && strstr(preload, AGENT_LIBRARY)))
		return in_exec || maps_named(&maps, "ld-linux");
	// It is linked in and starting, or else a trigger loaded it into this process or its
	// parent.
	enum {
		FORKED_WITHOUT_EXEC = 0x40
	};
	return maps_named(&maps, AGENT_LIBRARY) && process_age_ns(process) < START_PATIENCE_NS &&
	       process_read(process, "stat", &line) &&
	       !(process_stat_field(&line, STAT_FLAGS) & FORKED_WITHOUT_EXEC);
}

static bool agent_start(const struct link *link, enum link_absence absence,
			struct profattach_error *err)
{
	if (absence == LINK_REQUIRED)
		return fail(err, PROFATTACH_UNSUPPORTED, 0,
			    "leave out --no-load, or start the program with 'profattach run -- "
			    "COMMAND'",
			    "process %d has no agent", link->process->pid);
	char path[PATH_MAX];
	return install_find(AGENT_LIBRARY ".so", path, err) &&
	       agent_load(link->process, path, link->operation, err);
}

static bool link_open(struct link *link, enum link_absence absence, struct profattach_error *err)
{
	const struct process *process = link->process;
	uint64_t patient_until_ns = 0, pause_ns = 50 * NS_PER_US;
	bool looked = false, loaded = false;
	for (;; pause_ns += pause_ns < 5 * NS_PER_MS ? pause_ns / 2 : 0) {
		link_release(link);
		errno = 0;
		if (event_find(process, &link->event)) {
			looked = false;
			if (event_map(process, &link->event) &&
			    !event_connect(process, &link->event, &link->fd, err))
				return false;
			if (link->fd >= 0)
				return greet(link, err);
			if (errno_is_shortage())
				return fail_system(err, "reach the agent");
		} else if (errno_is_shortage()) {
			return fail_system(err, "look for the agent");
		} else if (process_has_ended(process)) {
			return fail_ended(process, err);
		} else if (!looked && !loaded) {
			if (!process_check_access(process, err))
				return false;
			looked = true;
			patient_until_ns =
				agent_is_coming(process) ? clock_now_ns() + START_PATIENCE_NS : 0;
			continue;
		} else if (clock_now_ns() >= patient_until_ns) {
			if (absence == LINK_OPTIONAL)
				return true;
			if (!agent_start(link, absence, err))
				return false;
			loaded = true;
			pause_ns = 50 * NS_PER_US;
			patient_until_ns = clock_now_ns() + START_PATIENCE_NS;
			continue;
		}
		if (!operation_pause(link->operation, pause_ns, "the agent to open its pipe", err))
			return false;
	}
}

bool link_use(const struct process *process, enum link_absence absence,
	      const struct operation *operation,
	      bool (*use)(struct link *link, void *context, struct profattach_error *err),
	      void *context, struct profattach_error *err)
{
	// The agent replaces its ticket as we connect, if the process has changed meanwhile.
	for (int denials = 0;;) {
		SCOPED(link_release) struct link link = { process, operation, .fd = -1 };
		if (link_open(&link, absence, err) && use(&link, context, err))
			return true;
		bool denied = link.versions.result == HR_ACCESS_DENIED && ++denials < 3;
		if ((err->os_errno != ECONNRESET && !denied) ||
		    !operation_pause(operation, NS_PER_MS, "the agent to answer", err))
			break;
	}
	if (err->os_errno != ECANCELED && process_has_ended(process))
		return fail_ended(process, err);
	if (err->cause == PROFATTACH_TIMED_OUT)
		(void)process_check_running(process, err);
	return false;
}
