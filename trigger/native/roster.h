// The processes of one recording, followed through their exits, execs and forks.
#pragma once

#include "trigger/native/gate.h"
#include "trigger/native/member.h"

struct roster {
	const struct plan *plan;
	struct drain *drain;
	const struct operation *operation;
	const struct gate *gate; // NULL unless we launched the program.
	struct member *members;	 // The first is the process that the user named.
	unsigned joined;	 // Processes that have been recorded.
	unsigned left_out;
	bool root_detached;
};

// Adds the first process. One that was launched joins when it comes to the gate.
bool roster_begin(struct roster *roster, pid_t pid, struct profattach_error *err);

// Starts recording the processes that wait at the gate. Fails only for the first process.
bool roster_admit(struct roster *roster, struct profattach_error *err);

// Notices exits, execs and detaches.
void roster_review(struct roster *roster);

// Starts recording descendants that did not come to the gate.
void roster_adopt(struct roster *roster);

// Call after each pass of the drain.
void roster_sweep(struct roster *roster);

// Ends the recording in every process, and drains what they wrote.
void roster_end(struct roster *roster);

// The drain must be gone or have had a pass since roster_end.
void roster_release(struct roster *roster);
