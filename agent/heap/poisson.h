// The arithmetic of sampling by bytes. It is in integers, as the program may read or trap the
// floating-point flags.
#pragma once

#include <stdint.h>

#define POISSON_MEAN_MAX (UINT64_C(1) << 32)

// The place of the next sampled byte, counting from 1. `random` is the generator's state.
uint64_t poisson_distance(uint64_t mean, uint64_t *random);

// The bytes that a sampled block stands for: its size over its chance of being sampled.
uint64_t poisson_weight(uint64_t mean, uint64_t size, uint64_t *random);
