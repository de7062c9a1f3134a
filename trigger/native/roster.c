// Keeps the list of a recording's processes up to date.
#include "trigger/native/roster.h"

#include "common/clock.h"
#include "trigger/process/find.h"

#include <poll.h>

// One process must not keep the others' buffers waiting for long. One that is held at the gate gets
// the whole timeout: its agent is alive, and only a busy machine makes it slow.
#define DESCENDANT_TIMEOUT_NS (3 * NS_PER_S)
#define ADOPTING_SLICE_NS (50 * NS_PER_MS)
enum {
	LEFT_OUT_NOTICES_MAX = 5
};

static struct member *member_find(const struct roster *roster, pid_t pid)
{
	for (struct member *member = roster->members; member; member = member->next)
		if (member->process.pid == pid && !member->gone &&
		    !process_has_ended(&member->process))
			return member;
	return NULL;
}

static struct member *member_add(struct roster *roster, pid_t pid)
{
	struct profattach_error ignored;
	struct member *member = member_create(pid, &ignored);
	if (member) {
		member->next = roster->members->next;
		roster->members->next = member;
	}
	return member;
}

static bool join(struct roster *roster, struct member *member, bool held,
		 struct profattach_error *err)
{
	const struct plan *plan = roster->plan;
	struct operation operation = *roster->operation;
	if (member != roster->members) {
		operation.notice = NULL;
		if (!held && operation.timeout_ns > DESCENDANT_TIMEOUT_NS)
			operation.timeout_ns = DESCENDANT_TIMEOUT_NS;
	}
	operation = operation_restart(&operation);
	if (!member_join(member, plan, roster->drain,
			 held || plan->options->no_load ? LINK_REQUIRED : LINK_LOAD, &operation,
			 err))
		return false;
	roster->joined += !member->counted;
	member->counted = true;
	return true;
}

// The recording goes on without it, and says so.
static void join_or_tell(struct roster *roster, struct member *member, bool held)
{
	struct profattach_error err;
	if (join(roster, member, held, &err) || err.cause == PROFATTACH_NO_PROCESS ||
	    err.os_errno == ECANCELED || process_has_ended(&member->process))
		return;
	if (++roster->left_out <= LEFT_OUT_NOTICES_MAX)
		operation_notice(roster->operation, "process %d is not being recorded: %s",
				 member->process.pid, err.what);
}

bool roster_begin(struct roster *roster, pid_t pid, struct profattach_error *err)
{
	roster->members = member_create(pid, err);
	if (roster->members && roster->gate) {
		roster->members->retry_ns = clock_now_ns() + 2 * NS_PER_S;
		roster->members->due = true;
	}
	return roster->members && (roster->gate || join(roster, roster->members, false, err));
}

static bool was_launched_by_us(const struct roster *roster, pid_t pid)
{
	const char *expected = strchr(roster->gate->variable, '=') + 1;
	struct profattach_error ignored;
	SCOPED_PROCESS struct process process = PROCESS_NONE;
	SCOPED_FREE char *value = process_open(pid, &process, &ignored)
					  ? process_getenv(&process, LAUNCHER_VARIABLE)
					  : NULL;
	// Servers write their title over their environment; their parent is known, though.
	return (value && strcmp(value, expected) == 0) ||
	       (process.pid && member_find(roster, process.parent));
}

bool roster_admit(struct roster *roster, struct profattach_error *err)
{
	pid_t pid;
	SCOPED(gate_release) int held = gate_accept(roster->gate, &pid);
	struct member *member = held < 0 ? NULL : member_find(roster, pid);
	if (held >= 0 && !member && roster->plan->options->children &&
	    was_launched_by_us(roster, pid))
		member = member_add(roster, pid);
	if (!member || (member->source && !member_has_execd(member)))
		return true;
	member_retire(member);
	if (member == roster->members && !roster->joined)
		return join(roster, member, true, err);
	join_or_tell(roster, member, true);
	return true;
}

void roster_review(struct roster *roster)
{
	for (struct member *member = roster->members; member; member = member->next) {
		bool is_root = member == roster->members;
		if (process_has_ended(&member->process)) {
			member_retire(member);
			member->gone = !is_root;
		} else if (member->source && drain_source_closed(member->source)) {
			member_retire(member);
			roster->root_detached |= is_root;
		} else if (member->source && member_has_execd(member)) {
			member_retire(member);
			// It may be exiting instead, and an agent that starts comes to the gate.
			member->retry_ns = clock_now_ns() + (roster->gate ? NS_PER_S : 0);
			member->due = true;
		}
	}
}

void roster_adopt(struct roster *roster)
{
	uint64_t now_ns = clock_now_ns();
	SCOPED_BYTES struct bytes children = { 0 };
	for (struct member *member = roster->members; member; member = member->next)
		if (roster->plan->options->children && !member->gone)
			process_find_children(&member->process, &children);
	FOR_EACH (pid_t, pid, &children) {
		struct member *member = member_find(roster, *pid) ? NULL : member_add(roster, *pid);
		if (member) {
			member->retry_ns = now_ns + (roster->gate ? NS_PER_S : 0);
			member->due = true;
		}
	}
	for (struct member *member = roster->members;
	     member && clock_now_ns() < now_ns + ADOPTING_SLICE_NS; member = member->next) {
		if (!member->due || member->retry_ns > now_ns)
			continue;
		member->due = false;
		if (!member->source && !member->gone)
			join_or_tell(roster, member, false);
	}
}

void roster_sweep(struct roster *roster)
{
	for (struct member **link = &roster->members, *member; (member = *link);) {
		if (member->gone) {
			*link = member->next;
			member_destroy(member);
		} else {
			link = &member->next;
		}
	}
}

// Whether the agent may still write. Its answer comes once it has closed the recording.
static bool is_stopping(const struct member *member)
{
	struct pollfd answer = { member->stop_fd, POLLIN };
	return member->source && member->stop_fd >= 0 && !drain_source_closed(member->source) &&
	       poll(&answer, 1, 0) == 0;
}

void roster_end(struct roster *roster)
{
	struct operation cleanup = operation_for_cleanup(roster->operation);
	for (struct member *member = roster->members; member; member = member->next) {
		if (member->source && !drain_source_closed(member->source))
			(void)member_ask_to_stop(member, &cleanup);
	}
	struct profattach_error ignored;
	for (struct member *member = roster->members; member; member = member->next) {
		do
			(void)drain_pass(roster->drain);
		while (is_stopping(member) && operation_pause(&cleanup, 200 * NS_PER_US,
							      "the recording to end", &ignored));
		member_retire(member);
	}
	drain_end_lease(roster->drain);
	(void)drain_pass(roster->drain);
	if (roster->left_out > LEFT_OUT_NOTICES_MAX)
		operation_notice(roster->operation, "%u processes in all were not recorded",
				 roster->left_out);
}

void roster_release(struct roster *roster)
{
	for (struct member *member = roster->members; member; member = member->next)
		member->gone = true;
	roster_sweep(roster);
}
