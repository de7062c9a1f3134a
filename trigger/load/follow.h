// The trigger's side of an errand that has been launched.
#pragma once

#include "trigger/load/launch.h"

// Answers the errand, hands it `library` if it needs the bytes, and waits for its last word.
bool errand_follow(const struct launch *launch, const struct bytes *library,
		   struct mailbox *mailbox_out, struct profattach_error *err);
