// Fills and empties the caches, without locks.
#include "agent/unwind/cache.h"

#include <string.h>

// Returns 0 if the rule does not fit.
static uint64_t abbreviate(const struct rule *rule)
{
	if (rule->kind != RULE_ROW)
		return rule->kind == RULE_OUTERMOST ? BRIEF_OUTERMOST : 0;
	const struct formula *cfa = &rule->row.cfa;
	const struct place *pc = &rule->row.kept[KEPT_PC], *fp = &rule->row.kept[KEPT_FP];
	if (cfa->indirect || cfa->index != BASE_NONE || !cfa->offset ||
	    (cfa->offset & ~BRIEF_OFFSET) || (cfa->base != DWARF_SP && cfa->base != DWARF_FP) ||
	    pc->how != PLACE_MEMORY || pc->base != BASE_CFA || pc->offset != -WORD ||
	    rule->row.kept[KEPT_SP].how != PLACE_UNCHANGED)
		return 0;
	uint64_t brief = cfa->offset | (cfa->base == DWARF_SP ? BRIEF_FROM_SP : BRIEF_FROM_FP);
	if (fp->how == PLACE_UNCHANGED)
		return brief;
	if (fp->how != PLACE_MEMORY || fp->base != BASE_CFA || fp->offset % WORD ||
	    fp->offset >= -WORD || fp->offset < -BRIEF_REACH)
		return 0;
	return brief | (uint64_t)(-fp->offset / WORD - 1);
}

bool brief_fits(const struct rule *rule)
{
	return abbreviate(rule) != 0;
}

void brief_remove(struct tables *tables, uint64_t key)
{
	for (int second = 0; second < 2; second++) {
		shared_word *slot = brief_slot(tables, key, second);
		if (brief_matches(atomic_load(slot), key))
			atomic_store(slot, 0);
	}
}

bool brief_add(struct tables *tables, uint64_t key, const struct rule *rule, uint32_t module_slot)
{
	uint64_t brief = abbreviate(rule);
	brief_remove(tables, key);
	if (!brief || key >> ADDRESS_BITS)
		return false;
	brief |= key >> BRIEF_INDEX_BITS << BRIEF_TAG_SHIFT | module_slot << BRIEF_MODULE_SHIFT;
	// No rule ever moves, or it could slip past a purge. One whose two slots are both taken
	// evicts one at random, so that two hot rules do not keep evicting each other.
	shared_word *first = brief_slot(tables, key, false), *other = brief_slot(tables, key, true);
	static shared_word evictions;
	bool second = shared_load(first) &&
		      (!shared_load(other) || hash_mix(0, atomic_fetch_add(&evictions, 1)) % 2);
	atomic_store(second ? other : first, brief);
	return true;
}

void brief_purge(struct tables *tables, uint32_t module_slot)
{
	for (int second = 0; second < 2; second++) {
		for (size_t i = 0; i < BRIEF_SLOTS; i++) {
			uint64_t brief = atomic_load(&tables->brief[second][i]);
			if (module_slot
				    ? (brief & BRIEF_MODULE) >> BRIEF_MODULE_SHIFT == module_slot
				    : brief != 0)
				shared_store(&tables->brief[second][i], 0);
		}
	}
}

static struct full_slot *full_slot(struct tables *tables, uint64_t key)
{
	return &tables->full[hash_mix(0, key) % FULL_SLOTS];
}

bool full_find(struct tables *tables, uint64_t key, struct full_rule *rule_out)
{
	struct full_slot *slot = full_slot(tables, key);
	unsigned version = atomic_load(&slot->version);
	for (size_t i = 0; i < sizeof(slot->words) / WORD; i++) {
		uint64_t word = shared_load(&slot->words[i]);
		memcpy((char *)rule_out + i * WORD, &word, WORD);
	}
	return version && version_held(&slot->version, version) && rule_out->key == key;
}

void full_add(struct tables *tables, const struct full_rule *rule)
{
	struct full_slot *slot = full_slot(tables, rule->key);
	unsigned version = atomic_load(&slot->version);
	if (!version_lock(&slot->version, version))
		return;
	for (size_t i = 0; i < sizeof(slot->words) / WORD; i++) {
		uint64_t word;
		memcpy(&word, (const char *)rule + i * WORD, WORD);
		shared_store(&slot->words[i], word);
	}
	version_unlock(&slot->version, version);
}

bool hint_find(struct tables *tables, uint64_t hash, uint32_t *value_out)
{
	uint64_t hint = shared_load(&tables->hints[hash % HINT_SLOTS]);
	*value_out = (uint32_t)hint;
	return hint && hint >> 32 == hash >> 32;
}

void hint_add(struct tables *tables, uint64_t hash, uint32_t value)
{
	shared_store(&tables->hints[hash % HINT_SLOTS], hash >> 32 << 32 | value);
}
