// Sets of signals as the kernel keeps them: one 64-bit word.
#pragma once

#include <stdint.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
