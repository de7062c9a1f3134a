// The launch handshake.
#pragma once

// Notes whether a launcher wants to hear of this process and its descendants.
void hold_init(void);

// Tells that launcher that the agent runs, and waits until it lets the process go on. The process
// must have no other thread of its own yet.
void hold_for_launcher(void);
