// Versions as the attach protocol carries and compares them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define VERSION_SPELL_(major, minor, build) #major "." #minor "." #build
#define VERSION_SPELL(major, minor, build) VERSION_SPELL_(major, minor, build)
#define VERSION_TEXT VERSION_SPELL(VERSION_MAJOR, VERSION_MINOR, VERSION_BUILD)

struct version {
	uint32_t major, minor, build, qfe;
};

#define VERSION_CURRENT ((struct version){ VERSION_MAJOR, VERSION_MINOR, VERSION_BUILD, 0 })
// The oldest agent that this trigger talks to, and the oldest trigger that this agent does.
#define VERSION_OLDEST_PEER ((struct version){ 1, 0, 0, 0 })

static inline bool version_before(struct version a, struct version b)
{
	if (a.major != b.major)
		return a.major < b.major;
	if (a.minor != b.minor)
		return a.minor < b.minor;
	return a.build != b.build ? a.build < b.build : a.qfe < b.qfe;
}
