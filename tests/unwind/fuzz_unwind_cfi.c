// Fuzzes the parser of call frame information. An input is a piece of .eh_frame, such as
// `objcopy -O binary -j .eh_frame` takes from our own programs; each entry in it is read.
#include "agent/unwind/cfi.h"

#include <stdlib.h>
#include <string.h>

static void check(const struct rule *rule, uintptr_t pc)
{
	if (rule->kind == RULE_MISSING)
		return;
	// The walk uses these as indices.
	bool sound = rule->function <= pc && rule->row.cfa.base <= BASE_NONE &&
		     (rule->row.cfa.index < DWARF_REGISTERS || rule->row.cfa.index == BASE_NONE);
	for (size_t i = 0; i < KEPT_REGISTERS; i++)
		sound &= rule->row.kept[i].base <= BASE_CFA;
	if (!sound)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct peeker peeker;
	static struct cfi_scratch scratch;
	peeker_reset(&peeker, FALLBACK_PROBE);
	uint32_t length;
	for (size_t at = 0; at + sizeof(length) <= size; at += sizeof(length) + length) {
		memcpy(&length, data + at, sizeof(length));
		struct rule rule;
		// The first reading tells where the function is.
		cfi_read_rule(&peeker, (uintptr_t)data + at, 0, &scratch, &rule);
		uintptr_t function = rule.function;
		for (uintptr_t offset = 0; offset < 5000; offset = offset * 8 + 11) {
			cfi_read_rule(&peeker, (uintptr_t)data + at, function + offset, &scratch,
				      &rule);
			check(&rule, function + offset);
		}
	}
	return 0;
}
