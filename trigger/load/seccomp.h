// Makes sure that no seccomp filter would kill a process for what the loader and the agent do.
#pragma once

#include "trigger/load/tracee.h"

// A system call that loading or the agent may make.
struct needed_call {
	const char *name;
	int number;
	bool essential; // An error would leave the borrowed thread, or a mapping, astray.
	uint8_t known;	// Bit N: argument N is always arguments[N].
	uint64_t arguments[SYSCALL_ARGUMENTS];
};

extern const struct needed_call needed_calls[];
extern const size_t needed_call_count;
extern const uint32_t needed_calls_architecture;

// Whether the thread with this status file is restricted at all.
bool seccomp_applies(const struct bytes *status);

// Reads a stopped thread's filters, or tries out the caller's own if they are the same.
bool seccomp_check(const struct process *process, const struct tracee *tracee,
		   const struct bytes *status, struct profattach_error *err);
