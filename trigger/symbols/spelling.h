// Turns a linker's name for a function into the programmer's.
#pragma once

#include "trigger/base/bytes.h"

enum {
	SPELLING_MAX = 16384
};

// Replaces what *out held, and returns it as a string of at most SPELLING_MAX bytes. C++ and Rust
// are demangled. Symbol versions go, and so do the suffixes of a compiler's copies, such as
// ".isra.0" and ".cold". "@plt" stays.
const char *spelling_of(const char *symbol, struct bytes *out);

// glibc calls its own functions through hidden aliases, which are their names after a prefix.
static inline const char *spelling_unaliased(const char *symbol)
{
	static const char prefix[] = "__GI_";
	return strncmp(symbol, prefix, strlen(prefix)) == 0 ? symbol + strlen(prefix) : symbol;
}
