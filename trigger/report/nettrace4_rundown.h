// Gives each frame of a profile a made-up address, and names those as compiled methods.
//
// Real addresses would not do: the format has one process, and no inlining or unloading by time.
#pragma once

#include "trigger/nettrace/writer4.h"
#include "trigger/profile/profile.h"

// An address inside the frame's method. It fits a 32-bit trace too.
uint64_t rundown_address(uint32_t frame);

// Writes the command, the methods and their modules, as events of no thread. False when out of
// memory.
bool rundown_write(struct writer4 *writer, const struct profile *profile, uint64_t time_ns);
