// The ticket, with which a peer proves that the kernel lets it into the process.
#pragma once

#include "common/protocol.h"

struct admission {
	uint8_t *ticket; // On a page that a child does not inherit, as it may give up privileges.
	unsigned generation; // Rises when those who were admitted must be checked again.
	bool loaded, dumpable;
};

// `loaded` says that a trigger put the agent there, rather than the program's owner.
bool admission_create(struct admission *admission, struct named_event *event, bool loaded);
void admission_destroy(struct admission *admission);

// Replaces the ticket if the rules have changed since it was made.
void admission_update(struct admission *admission, struct named_event *event, bool loaded);
