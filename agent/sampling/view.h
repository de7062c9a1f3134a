// Sees what another thread is doing, without signalling it. As in struct profattach_host.
#pragma once

#include <profattach/profiler.h>

uint64_t view_cpu_ns(int tid);
void view_take(int tid, struct profattach_thread_view *view);
