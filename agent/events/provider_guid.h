// The GUID that .NET's EventSource and ETW's TraceLogging give a provider of a certain name.
#pragma once

#include "common/guid.h"

// `name` is UTF-8. Only ASCII letters are put in upper case.
struct guid provider_guid_derive(const char *name);
