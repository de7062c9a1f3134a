// The events of app.c and of its plug-in, which share a provider.
#pragma once

#include <profattach/events.h>

PROFATTACH_PROVIDER(app, "Test-App");
PROFATTACH_EVENT(app, count, 1, PROFATTACH_INFO, 0x1, (u32, writer), (u32, n));
PROFATTACH_EVENT(app, signal, 2, PROFATTACH_INFO, 0x1, (u32, n));
PROFATTACH_EVENT(app, large, 3, PROFATTACH_VERBOSE, 0x2, (blob, data));
PROFATTACH_EVENT_WITH(app, here, 4, 2, 0, PROFATTACH_EVENT_STACK, PROFATTACH_ERROR, 0x4, (u32, n));
PROFATTACH_EVENT(app, told, 5, PROFATTACH_ALWAYS, 0, (bool, starting), (str, arguments));
PROFATTACH_EVENT(app, clock, 6, PROFATTACH_INFO, 0x1);
