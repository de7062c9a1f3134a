// The back end for processes that run on .NET, which it reaches through their diagnostic socket.
#pragma once

#include "trigger/target/target.h"

// Try it before the native one: a .NET process has a C library too.
extern const struct backend dotnet_backend;
