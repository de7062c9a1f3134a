// Searches .eh_frame_hdr for the entry that covers an address, and caches the rule that it gives.
#include "agent/unwind/lookup.h"

#include "agent/unwind/cache.h"
#include "agent/unwind/code.h"
#include "agent/unwind/modules.h"

enum {
	LOADER_ENTRY_SIZE = 96,
	ROWS_PER_FETCH = 48,
};

// Both are relative to the start of .eh_frame_hdr.
struct index_row {
	int32_t function, entry;
};

// With the stamp in it, a row that was read while another module took this one's place is not used.
static uint64_t row_hash(const struct module *module, uint32_t row)
{
	return hash_mix(hash_mix(module->identity, module->stamp), row);
}

// Returns the number of rows.
static uint32_t open_index(struct tables *tables, struct peeker *peeker,
			   const struct module *module, uintptr_t *rows_out)
{
	enum {
		USUAL_HEADER_SIZE = 12
	};
	uint32_t count;
	*rows_out = module->frame_index + USUAL_HEADER_SIZE;
	if (hint_find(tables, row_hash(module, 0), &count))
		return count;
	struct cursor in = { peeker, module->frame_index, UINTPTR_MAX, false };
	uint64_t version = cursor_unsigned(&in, 1);
	uint8_t frames_encoding = (uint8_t)cursor_unsigned(&in, 1);
	uint8_t count_encoding = (uint8_t)cursor_unsigned(&in, 1);
	uint8_t row_encoding = (uint8_t)cursor_unsigned(&in, 1);
	(void)cursor_pointer(&in, frames_encoding & ENCODING_FORMAT);
	count = (uint32_t)cursor_pointer(&in, count_encoding);
	if (in.broken || version != 1 || row_encoding != (ENCODING_DATA_RELATIVE | ENCODING_SDATA4))
		return 0;
	if (in.at == *rows_out)
		hint_add(tables, row_hash(module, 0), count);
	*rows_out = in.at;
	return count;
}

// Returns the last entry that starts at or before `pc`, or 0.
static OWN_FRAME uintptr_t find_entry(struct tables *tables, struct peeker *peeker,
				      const struct module *module, uintptr_t pc)
{
	uintptr_t rows;
	uint32_t low = 0, high = open_index(tables, peeker, module, &rows);
	int64_t wanted = (int64_t)(pc - module->frame_index);
	// All searches of a module pass the same few rows first, so those are remembered.
	while (high - low > ROWS_PER_FETCH) {
		uint32_t middle = low + (high - low) / 2, function;
		uint64_t hash = row_hash(module, middle);
		if (!hint_find(tables, hash, &function)) {
			if (!peek_unbuffered(peeker, rows + middle * sizeof(struct index_row),
					     &function, sizeof(function)))
				return 0;
			hint_add(tables, hash, function);
		}
		*((int32_t)function <= wanted ? &low : &high) = middle;
	}
	uintptr_t entry = 0;
	for (struct index_row row; low < high; low++) {
		if (!peek(peeker, rows + low * sizeof(row), &row, sizeof(row)))
			return 0;
		if (row.function > wanted)
			break;
		entry = module->frame_index + (uintptr_t)row.entry;
	}
	return entry;
}

static void check_return_address(struct peeker *peeker, uintptr_t pc, struct rule *rule)
{
	uintptr_t target;
	if (rule->kind != RULE_SIGNAL && code_call_before(peeker, pc, &target) == CALL_NONE)
		rule->kind = code_is_signal_return(peeker, pc) ? RULE_SIGNAL : RULE_JUNK;
}

// Code outside any module can change, so only the finding that a call precedes it is kept: were
// that stale, a guess would merely be checked less well.
static void examine_generated_code(struct tables *tables, struct peeker *peeker, uintptr_t pc,
				   struct rule *rule)
{
	uint32_t unused;
	uint64_t hash = hash_mix(LOOKUP_RETURN, pc);
	if (hint_find(tables, hash, &unused))
		return;
	check_return_address(peeker, pc, rule);
	if (rule->kind == RULE_MISSING)
		hint_add(tables, hash, 0);
}

static void keep(struct tables *tables, const struct module *module, uint64_t key,
		 const struct full_rule *found, bool keep_full)
{
	bool brief = brief_add(tables, key, &found->rule, module->permanent ? 0 : module->ref.slot);
	// A purge may have gone by since the module was checked.
	if (brief && !modules_is_current(tables, module->ref))
		brief_remove(tables, key);
	if (!brief || keep_full)
		full_add(tables, found);
}

const struct rule *lookup_rule(struct tables *tables, struct workspace *workspace, uintptr_t pc,
			       enum lookup_purpose purpose, bool keep_full)
{
	struct peeker *peeker = &workspace->peeker;
	struct full_rule *found = &workspace->found;
	struct rule *rule = &found->rule;
	uintptr_t inside = purpose == LOOKUP_RETURN ? pc - 1 : pc;
	uint64_t full_key = pc << 1 | purpose;
	if (pc < PAGE || pc >> ADDRESS_BITS) {
		rule->kind = RULE_JUNK;
		return rule;
	}
	// A rule that fits a word is read again if that word has gone, to put it back.
	if (full_find(tables, full_key, found) && modules_is_current(tables, found->module) &&
	    (keep_full || !brief_fits(rule)))
		return rule;

	struct module module;
	*found = (struct full_rule){ .key = full_key };
	if (!modules_find(tables, workspace, inside, &module)) {
		if (purpose == LOOKUP_RETURN)
			examine_generated_code(tables, peeker, pc, rule);
		return rule;
	}
	peeker->failed = false;
	uintptr_t entry = module.frame_index ? find_entry(tables, peeker, &module, inside) : 0;
	if (entry)
		cfi_read_rule(peeker, entry, inside, &workspace->cfi, rule);
	// The loader's entry point, which runs the libraries' constructors, has no unwind data.
	if (rule->kind == RULE_MISSING && inside - unwind_process.loader_entry < LOADER_ENTRY_SIZE)
		rule->kind = RULE_OUTERMOST;
	if (purpose == LOOKUP_RETURN)
		check_return_address(peeker, pc, rule);
	found->module = module.ref;
	if (module.ref.slot && !peeker->failed && modules_confirm(workspace, inside) &&
	    modules_is_current(tables, module.ref))
		keep(tables, &module, inside + 1, found, keep_full);
	return rule;
}
