// The caches of rules. A key is the address of an instruction's byte plus one, so that a return
// address is its own key.
#pragma once

#include "agent/unwind/tables.h"

// Nearly every rule fits one word together with its key: the frame address is the stack or frame
// pointer plus a constant, and the return address is just below it. From the lowest bit up:
enum {
	BRIEF_FP_SLOT = 0x7,   // Words from the return address down to the saved frame pointer.
	BRIEF_OFFSET = 0xfff8, // The constant.
	BRIEF_FROM_SP = 1 << 16,
	BRIEF_FROM_FP = 1 << 17,
	BRIEF_OUTERMOST = 1 << 18,
	BRIEF_MODULE_SHIFT = 19, // Its slot, or 0 for a module that cannot be unloaded.
	BRIEF_MODULE = (MODULE_SLOTS - 1) << BRIEF_MODULE_SHIFT,
	BRIEF_TAG_SHIFT = 64 - (ADDRESS_BITS - BRIEF_INDEX_BITS), // What the index leaves of a key.
	BRIEF_REACH = (BRIEF_FP_SLOT + 1) * WORD, // How far below the frame address a rule reads.
};
_Static_assert(BRIEF_MODULE < UINT64_C(1) << BRIEF_TAG_SHIFT, "the fields must not overlap");

// A rule is in one of two slots, and in the first if that was free.
static inline shared_word *brief_slot(struct tables *tables, uint64_t key, bool second)
{
	uint64_t index = second ? key ^ hash_mix(0, key >> BRIEF_INDEX_BITS) : key;
	return &tables->brief[second][index % BRIEF_SLOTS];
}

static inline bool brief_matches(uint64_t brief, uint64_t key)
{
	return brief >> BRIEF_TAG_SHIFT == key >> BRIEF_INDEX_BITS;
}

// Returns 0 on a miss.
static inline uint64_t brief_find(struct tables *tables, uint64_t key)
{
	uint64_t brief = shared_load(brief_slot(tables, key, false));
	if (__builtin_expect(brief_matches(brief, key), true))
		return brief;
	brief = shared_load(brief_slot(tables, key, true));
	return brief_matches(brief, key) ? brief : 0;
}

bool brief_fits(const struct rule *rule);
// Returns false if the rule does not fit a word.
bool brief_add(struct tables *tables, uint64_t key, const struct rule *rule, uint32_t module_slot);
void brief_remove(struct tables *tables, uint64_t key);
// Removes those of one module or, given 0, all.
void brief_purge(struct tables *tables, uint32_t module_slot);

// Overwrites *rule_out on a miss too.
bool full_find(struct tables *tables, uint64_t key, struct full_rule *rule_out);
void full_add(struct tables *tables, const struct full_rule *rule);

// Small facts that would take a system call to learn again, known by a hash of the question.
bool hint_find(struct tables *tables, uint64_t hash, uint32_t *value_out);
void hint_add(struct tables *tables, uint64_t hash, uint32_t value);
