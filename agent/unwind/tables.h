// The memory that all walks share. It is one mapping, where zero means empty throughout.
#pragma once

#include "agent/unwind/cfi.h"
#include "agent/unwind/image.h"

#include <limits.h>
#include <stdatomic.h>

typedef _Atomic uint64_t shared_word;
_Static_assert(ATOMIC_LONG_LOCK_FREE == 2, "a hidden lock could deadlock a signal handler");

enum {
	BRIEF_INDEX_BITS = 14,
	BRIEF_SLOTS = 1 << BRIEF_INDEX_BITS,
	FULL_SLOTS = 2048,
	HINT_SLOTS = 4096,
	MODULE_SLOTS = 1024,
	MEMO_SLOTS = 512,
	MEMO_VALUE_SHIFT = 16,
	MEMO_DEPTH = 128,
	WORKSPACES = 256,
};

// Which module a rule was read from.
struct module_ref {
	uint32_t slot;
	uint32_t version;
};

struct full_rule {
	uint64_t key;
	struct module_ref module;
	struct rule rule;
};

struct full_slot {
	atomic_uint version;
	shared_word words[sizeof(struct full_rule) / sizeof(uint64_t)];
};

struct module_slot {
	atomic_uint version; // Changes when the slot goes to another module.
	atomic_bool permanent;
	shared_word start, end, identity;
	shared_word announced; // The epoch in which it was.
	shared_word current;   // The stamp at which it was last seen to be loaded and announced.
};

// The addresses that a walk read from the stack. Each is shifted left by MEMO_VALUE_SHIFT, to make
// room for how many words above the stack pointer it was.
struct memo_reads {
	atomic_uint count;
	shared_word reads[MEMO_DEPTH];
};

// A walk that reached the thread's entry.
struct memo {
	_Alignas(64) atomic_uint version;
	atomic_uint misses;
	shared_word pc, sp;
	shared_word fp; // 0 if the walk did not depend on it.
	shared_word stamp;
	atomic_bool permanent; // All of its modules are.
	struct memo_reads returns, links;
};

// What a walk that misses the caches borrows, to stay small on the stack.
struct workspace {
	_Alignas(64) const void *_Atomic owner; // The walk, or NULL.
	struct peeker peeker;
	struct cfi_scratch cfi;
	struct image image;
	struct full_rule found;
	uintptr_t caller[KEPT_REGISTERS];
	uint8_t stack[PAGE + RED_ZONE];
	_Alignas(struct module_notice) char notice[sizeof(struct module_notice) + PATH_MAX];
};

struct tables {
	shared_word brief[2][BRIEF_SLOTS];
	shared_word hints[HINT_SLOTS];
	struct full_slot full[FULL_SLOTS];
	struct module_slot modules[MODULE_SLOTS];
	struct memo memos[MEMO_SLOTS];
	struct workspace workspaces[WORKSPACES];
};

static inline uint64_t shared_load(const shared_word *word)
{
	return atomic_load_explicit(word, memory_order_acquire);
}

static inline void shared_store(shared_word *word, uint64_t value)
{
	atomic_store_explicit(word, value, memory_order_release);
}

// A version is odd while its slot is being written. Nobody waits: a reader that meets a writer
// has a miss, and a second writer gives up. The acquiring loads and releasing stores above keep
// the slot's words between the two accesses to the version.
static inline bool version_lock(atomic_uint *version, unsigned seen)
{
	return seen % 2 == 0 && atomic_compare_exchange_strong(version, &seen, seen + 1);
}

static inline void version_unlock(atomic_uint *version, unsigned seen)
{
	atomic_store_explicit(version, seen + 2, memory_order_release);
}

static inline bool version_held(const atomic_uint *version, unsigned seen)
{
	return seen % 2 == 0 && atomic_load(version) == seen;
}

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}
