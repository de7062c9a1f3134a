// Says each thing once: a function for each mapping, and a text for the whole trace.
#include "trigger/symbols/findings.h"

#include "trigger/symbols/marks.h"
#include "trigger/symbols/notes.h"
#include "trigger/symbols/spelling.h"

struct range {
	uint64_t mapping, start, end;
};

struct watched {
	struct sighting seen;
	uint32_t entry; // 0 while it has no name.
};

void findings_release(struct findings *findings)
{
	bytes_release(&findings->notes);
	bytes_release(&findings->reuses);
	intern_release(&findings->ranges);
	intern_release(&findings->texts);
	bytes_release(&findings->scratch);
}

static bool range_is_new(struct findings *findings, struct range range)
{
	uint32_t count = findings->ranges.count;
	return intern_add(&findings->ranges, &range, sizeof(range)) == count;
}

// For the range that range_is_new has just counted.
static void symbol_note(struct findings *findings, struct range range, const char *name)
{
	NOTE_ADD(&findings->notes, NOTE_SYMBOL, { findings->ranges.count }, { range.mapping },
		 { range.start }, { range.end - 1 }, { .text = name });
}

void findings_function(struct findings *findings, struct module *module, struct sighting seen)
{
	struct function function;
	if (!module_function(module, seen.address - seen.bias, &function))
		return;
	struct range range = { seen.mapping, function.start + seen.bias, function.end + seen.bias };
	if (!range_is_new(findings, range))
		return;
	if (function.symbol)
		symbol_note(findings, range, spelling_of(function.symbol, &findings->scratch));
	else
		NOTE_ADD(&findings->notes, NOTE_UNNAMED_FUNCTION, { range.mapping },
			 { range.start }, { range.end - 1 });
}

// From 1; 0 for no text.
static uint32_t text_id(struct findings *findings, const char *text)
{
	uint32_t count = findings->texts.count;
	uint32_t id = *text ? intern_add(&findings->texts, text, strlen(text)) + 1 : 0;
	if (id > count)
		NOTE_ADD(&findings->notes, NOTE_TEXT, { id }, { .text = text });
	return id;
}

void findings_sources(struct findings *findings, struct module *module, struct sighting seen)
{
	struct source_frame frames[INLINE_DEPTH_MAX];
	size_t count = module_sources(module, seen.address - seen.bias, frames);
	for (size_t depth = 0; depth < count; depth++) {
		const struct source_frame *frame = &frames[depth];
		uint32_t function = text_id(
			findings,
			frame->symbol ? spelling_of(frame->symbol, &findings->scratch) : "");
		uint32_t file = text_id(findings, source_frame_path(frame, &findings->scratch));
		NOTE_ADD(&findings->notes, NOTE_LOCATION, { seen.mapping }, { seen.address },
			 { depth }, { function }, { file }, { frame->line });
	}
}

void findings_marks(struct findings *findings, uint32_t mapping)
{
	for (uint64_t address = STACK_MARK_FIRST; address < STACK_MARK_END; address++) {
		struct range range = { mapping, address, address + 1 };
		if (mark_name(address) && range_is_new(findings, range))
			symbol_note(findings, range, mark_name(address));
	}
}

static const char *entry_name(const struct jit *jit, uint32_t number)
{
	return (const char *)jit->map.names.data + perf_map_entry(&jit->map, number)->name;
}

// False when the address has gone to other code, and so no longer belongs to its mapping.
static bool watched_update(struct findings *findings, struct jit *jit, struct watched *watched)
{
	uint64_t address = watched->seen.address;
	uint32_t number = perf_map_find(&jit->map, address);
	if (!number || number == watched->entry)
		return true;
	const struct perf_entry *entry = perf_map_entry(&jit->map, number);
	struct range range = { watched->seen.mapping, entry->start, entry->end };
	if (entry->overlapped)
		range = (struct range){ range.mapping, address, address + 1 };

	if (watched->entry && strcmp(entry_name(jit, watched->entry), entry_name(jit, number))) {
		struct reuse reuse = { jit->space, range.start, range.end };
		// No mapping has an id above 32 bits, so this counts each reuse once.
		range.mapping = (uint64_t)number << 32 | jit->space;
		if (range_is_new(findings, range))
			bytes_append(&findings->reuses, &reuse, sizeof(reuse));
		return false;
	}
	if (range_is_new(findings, range))
		symbol_note(findings, range, entry_name(jit, number));
	watched->entry = number;
	return true;
}

void findings_jit(struct findings *findings, struct jit *jit, struct sighting seen)
{
	struct watched watched = { seen };
	(void)watched_update(findings, jit, &watched);
	bytes_append(&jit->watched, &watched, sizeof(watched));
}

static void jit_review(struct findings *findings, struct jit *jit)
{
	size_t kept = 0;
	FOR_EACH (struct watched, watched, &jit->watched)
		if (watched_update(findings, jit, watched))
			BYTES_ITEMS(struct watched, &jit->watched)[kept++] = *watched;
	jit->watched.size = kept * sizeof(struct watched);
}

void findings_jit_update(struct findings *findings, struct jit *jit)
{
	if (jit->fd >= 0 && perf_map_read(&jit->map, jit->fd))
		jit_review(findings, jit);
}

void findings_jit_end(struct findings *findings, struct jit *jit)
{
	if (jit->fd >= 0 && jit->watched.size) {
		(void)perf_map_read(&jit->map, jit->fd);
		perf_map_feed(&jit->map, "\n", 1);
		jit_review(findings, jit);
	}
	fd_release(&jit->fd);
	perf_map_release(&jit->map);
	bytes_release(&jit->watched);
	free(jit);
}
