// The kernel's side of sampling: signal handlers, CPU timers, and the fast clock.
#pragma once

#include "agent/sampling/state.h"

// Returns 0 or an errno value. The handler stays for good, and passes glibc's own signals on.
int timer_signal_claim(void);

// Follows changes in which signals the program ignores. Call it before arming, and now and then.
void handler_masks_update(void);

// Sets watch->timer, or leaves it -1.
void timer_arm(const struct sampler *sampler, struct watch *watch, union watch_key key);
void timer_disarm(struct watch *watch);

// False when the program has a use for the signal.
bool fast_signal_claim(void);
bool fast_signal_is_ours(void);
void fast_signal_release(void);

// These two are for the listener thread. A thread that cannot have the fast clock keeps the tick.
void fast_clock_arm(const struct sampler *sampler, struct watch *watch, union watch_key key);
void fast_clock_disarm(struct watch *watch);
