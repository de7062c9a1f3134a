// Follows each process's mappings through a trace, and numbers the addresses that are asked about.
#include "trigger/symbols/names.h"

#include "trigger/nettrace/payload.h"
#include "trigger/symbols/describer.h"
#include "trigger/symbols/managed.h"
#include "trigger/symbols/marks.h"

enum {
	// Code is described just after its first stacks, so only recent keys can be waiting for it.
	ADOPTION_REACH = 4096,
	KIND_FIRST_NOTE = MANAGED_KINDS,
	KIND_UNKNOWN = 0xff,
};

// What a key stands for. One of the three numbers is set.
struct place {
	uint64_t address;
	uint32_t mapping, method;
	uint64_t life; // When nothing was known about the address.
};

// A process until it execs or its id is used again.
struct life {
	uint32_t number; // From 1.
	const char *name;
};

struct names {
	struct bytes kinds; // A byte for each kind of event.
	struct intern pids;
	struct bytes lives; // The present struct life of each pid.
	uint32_t life_count;
	struct bytes process_names; // char *
	struct spans mappings;	    // By life.
	struct catalog catalog;
	struct managed managed;
	struct intern keys;
	struct bytes places;  // For each key. An orphan's changes when it is adopted.
	struct bytes orphans; // The keys that were made with no mapping or method.
	uint64_t epoch;
	struct describer describer;
};

struct names *names_create(void)
{
	return calloc(1, sizeof(struct names));
}

void names_destroy(struct names *names)
{
	if (!names)
		return;
	bytes_release(&names->kinds);
	intern_release(&names->pids);
	bytes_release(&names->lives);
	FOR_EACH (char *, name, &names->process_names)
		free(*name);
	bytes_release(&names->process_names);
	spans_release(&names->mappings);
	catalog_release(&names->catalog);
	managed_release(&names->managed);
	intern_release(&names->keys);
	bytes_release(&names->places);
	bytes_release(&names->orphans);
	describer_release(&names->describer);
	free(names);
}

bool names_add_debug_dir(struct names *names, const char *path, struct profattach_error *err)
{
	return debug_dirs_add(&names->describer.dirs, path, err);
}

static struct life *life_of(struct names *names, uint32_t pid)
{
	if (!bytes_reserve(&names->lives, sizeof(struct life)))
		return NULL;
	uint32_t number = intern_add(&names->pids, &pid, sizeof(pid));
	if (number == BYTES_COUNT(struct life, &names->lives))
		BYTES_APPEND(&names->lives, struct life, ++names->life_count, "");
	return number == INTERN_NONE ? NULL : &BYTES_ITEMS(struct life, &names->lives)[number];
}

static void life_begin(struct names *names, struct life *life, struct cursor payload)
{
	(void)cursor_varuint(&payload); // NamespaceId
	struct slice name = cursor_utf8(&payload);
	if (payload.failed || !bytes_reserve(&names->process_names, sizeof(char *)))
		return;
	char *copy = strndup((const char *)name.data, name.size);
	BYTES_APPEND(&names->process_names, char *, copy);
	// Other recorders may give a process's mappings before its name.
	if (*life->name)
		life->number = ++names->life_count;
	life->name = copy ? copy : "";
	names->epoch++;
}

// Gives the keys that were waiting in `range` to the mapping or method of `owner`.
static void orphans_adopt(struct names *names, uint32_t life, struct span range, struct place owner)
{
	size_t count = BYTES_COUNT(uint32_t, &names->orphans);
	for (size_t i = count > ADOPTION_REACH ? count - ADOPTION_REACH : 0; i < count; i++) {
		uint32_t key = BYTES_ITEMS(uint32_t, &names->orphans)[i];
		struct place *place = &BYTES_ITEMS(struct place, &names->places)[key];
		if (place->life == life && range.start <= place->address &&
		    place->address < range.end) {
			owner.address = place->address;
			*place = owner;
		}
	}
	names->epoch++;
}

static void note_feed(struct names *names, struct life *life, enum note_kind kind,
		      struct cursor payload)
{
	if (kind == NOTE_EXISTING_PROCESS || kind == NOTE_PROCESS_CREATE) {
		life_begin(names, life, payload);
		return;
	}
	uint32_t number = catalog_feed(&names->catalog, kind, payload);
	if (!number)
		return;
	const struct catalog_mapping *mapping = catalog_mapping(&names->catalog, number);
	struct span range = { mapping->start, mapping->end, number };
	spans_add(&names->mappings, life->number, range);
	orphans_adopt(names, life->number, range, (struct place){ .mapping = number });
}

// A managed_kind, or a note_kind plus KIND_FIRST_NOTE.
static unsigned kind_of(struct names *names, const struct trace_metadata *metadata)
{
	while (names->kinds.size <= metadata->index && !names->kinds.failed)
		BYTES_APPEND(&names->kinds, uint8_t, KIND_UNKNOWN);
	if (names->kinds.failed)
		return MANAGED_NONE;
	uint8_t *kind = &names->kinds.data[metadata->index];
	if (*kind == KIND_UNKNOWN) {
		enum note_kind note = note_kind_of(metadata);
		*kind = (uint8_t)(note < NOTE_KINDS ? KIND_FIRST_NOTE + note
						    : managed_kind_of(metadata));
	}
	return *kind;
}

bool names_feed(struct names *names, const struct trace_event *event)
{
	unsigned kind = kind_of(names, event->metadata);
	if (kind == MANAGED_NONE)
		return false;
	struct life *life = life_of(names, event->thread->pid);
	struct span code;
	if (life && kind >= KIND_FIRST_NOTE)
		note_feed(names, life, kind - KIND_FIRST_NOTE, payload_cursor(event));
	else if (life && managed_feed(&names->managed, life->number, kind, event, &code))
		orphans_adopt(names, life->number, code,
			      (struct place){ .method = (uint32_t)code.value });
	return true;
}

void names_next_trace(struct names *names)
{
	names->kinds.size = 0;
}

uint64_t names_epoch(const struct names *names)
{
	return names->epoch;
}

static struct place place_now(const struct names *names, uint32_t life, uint64_t address)
{
	if (mark_name(address))
		return (struct place){ address };
	uint32_t method = managed_find(&names->managed, life, address);
	if (method)
		return (struct place){ address, .method = method };
	const struct span *mapping = spans_find(&names->mappings, life, address);
	if (mapping)
		return (struct place){ address, .mapping = (uint32_t)mapping->value };
	return (struct place){ address, .life = life };
}

uint32_t names_key(struct names *names, uint32_t pid, uint64_t address)
{
	const struct life *life = life_of(names, pid);
	if (!life || !bytes_reserve(&names->places, sizeof(struct place)))
		return NAME_KEY_NONE;
	struct place place = place_now(names, life->number, address);
	uint32_t key = intern_add(&names->keys, &place, sizeof(place));
	if (key == BYTES_COUNT(struct place, &names->places)) {
		bytes_append(&names->places, &place, sizeof(place));
		if (place.life)
			BYTES_APPEND(&names->orphans, uint32_t, key);
	}
	return key;
}

const char *names_process(const struct names *names, uint32_t pid)
{
	uint32_t number = intern_find(&names->pids, &pid, sizeof(pid));
	return number == INTERN_NONE ? "" : BYTES_ITEMS(struct life, &names->lives)[number].name;
}

size_t names_resolve(struct names *names, uint32_t key, const struct name_frame **frames_out)
{
	if (key >= BYTES_COUNT(struct place, &names->places))
		return 0;
	struct place place = BYTES_ITEMS(struct place, &names->places)[key];
	if (place.life)
		place = place_now(names, (uint32_t)place.life, place.address);
	struct describer *describer = &names->describer;
	*frames_out = describer->frames;
	if (place.mapping)
		return describer_mapped(describer, &names->catalog, place.mapping, place.address);

	size_t count = describer_bare(describer, place.address);
	struct name_frame named = describer->frames[0];
	if (place.method)
		managed_describe(&names->managed, place.method, &named);
	if (named.managed && *named.function) {
		named.unnamed = false;
		describer->frames[0] = named;
	}
	return count;
}
