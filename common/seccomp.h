// What a thread can learn of its own seccomp filters.
#pragma once

// How many it has; 0 also when /proc cannot say. It makes only calls that the dynamic loader does.
// The caller's descriptor table must be its own to use.
long seccomp_filter_count(void);
