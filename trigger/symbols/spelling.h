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
