// Writes the manual pages from the table of commands.
#pragma once

#include "trigger/base/error.h"

// Writes profattach.1 and each profattach-COMMAND.1 into `folder`.
bool manual_write(const char *folder, struct profattach_error *err);
