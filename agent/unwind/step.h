// The ways to get from a frame to its callers, from the fastest to the last resort.
#pragma once

#include "agent/unwind/walk.h"

// Finishes the walk from a memo of an earlier one, or else runs steps_brief and may make a memo.
enum step steps_remembered(struct walk *walk);

// Writes frames for as long as there is room and their rules are cached in one word each.
// Notes in `memo`, unless that is NULL, what it reads.
enum step steps_brief(struct walk *walk, struct memo *memo);

// Writes one frame, whatever it takes. There must be room for it.
enum step step_full(struct walk *walk);

// Moves on from the frame just written, which has no unwind data.
enum step step_guess(struct walk *walk);

// Finds the frame pointer of a frame of a blocked thread, whose rule needs it.
bool recover_frame_pointer(struct walk *walk, const struct rule *rule);
