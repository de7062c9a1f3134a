// The attached profilers. These functions are for the host thread, unless they say otherwise.
#pragma once

#include "agent/host/library.h"
#include "agent/host/profiler.h"

struct attachment {
	const struct library_copy *copy;
	const char *path;
	struct guid id; // Zero accepts any.
	const void *data;
	size_t data_size;
	int recording; // A slot, or NO_RECORDING.
};

// Fails with HR_DETACHING, having kept nothing, while an earlier copy is still on its way out.
bool profilers_attach(const struct attachment *attachment, struct outcome *outcome);

// Calls `visit` for each. Any thread; on others, `visit` may read only the identity, the recording
// and `leaving`.
void profilers_visit(void (*visit)(struct profiler *profiler, void *context), void *context);

// Whether `name` is the profiler's name, GUID, path or file name.
bool profiler_is_called(const struct profiler *profiler, const char *name);

// Runs ticks that are due, and unloads profilers that are leaving. Returns when to call again.
uint64_t profilers_upkeep(uint64_t now_ns);

// The program is exiting: sends away those that do not stay, and settles the time of the rest.
void profilers_face_exit(void);

// Any thread: nothing is loaded or unloaded from now on, as the program is running its destructors.
void profilers_freeze(void);

// `handler` will run at exit ahead of any profiler's own exit handlers. Set it before attaching.
void profilers_on_exit(void (*handler)(void));

void profilers_forget(void);
