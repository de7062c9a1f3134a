// Resolves each address once, and numbers the distinct frames.
#include "trigger/profile/naming.h"

#include "common/stack.h"
#include "trigger/symbols/names.h"

#include <inttypes.h>

struct key_span {
	uint32_t first, count; // In `key_frames`; the count is 0 until the key is resolved.
	unsigned flags;
};

void naming_release(struct naming *naming)
{
	intern_release(&naming->texts);
	intern_release(&naming->frames);
	intern_release(&naming->mappings);
	ARRAYS_RELEASE(&naming->frame_flags, &naming->key_spans, &naming->key_frames,
		       &naming->stack, &naming->text);
}

// Numbers an item by its bytes, and appends it to `array` when it is new.
static uint32_t item_number(struct naming *naming, struct intern *known, struct bytes *array,
			    const void *item, size_t size)
{
	uint32_t number = intern_add(known, item, size);
	if (number == array->size / size)
		bytes_append(array, item, size);
	naming->failed |= number >= array->size / size;
	return naming->failed ? 0 : number;
}

const char *naming_text(struct naming *naming, const char *text)
{
	struct bytes *copies = &naming->storage->texts;
	if (!*text || naming->failed)
		return "";
	uint32_t number = intern_add(&naming->texts, text, strlen(text));
	char **copy = number == INTERN_NONE ? NULL : array_item(copies, number, sizeof(*copy));
	if (copy && (*copy || (*copy = strdup(text))))
		return *copy;
	naming->failed = true;
	return "";
}

uint32_t naming_mapping(struct naming *naming, struct profile_mapping mapping)
{
	mapping.path = naming_text(naming, mapping.path);
	mapping.build_id = naming_text(naming, mapping.build_id);
	return item_number(naming, &naming->mappings, &naming->storage->mappings, &mapping,
			   sizeof(mapping));
}

// Appends the frame's number to `numbers`, and returns its flags.
static unsigned frame_add(struct naming *naming, const struct name_frame *name,
			  struct bytes *numbers)
{
	// Its bytes are its key, padding included.
	struct profile_frame frame;
	memset(&frame, 0, sizeof(frame));
	frame.function = naming_text(naming, name->function);
	frame.module = naming_text(naming, name->module);
	frame.file = naming_text(naming, naming->detail == PROFILE_BY_FUNCTION ? "" : name->file);
	frame.line = naming->detail == PROFILE_BY_FUNCTION ? 0 : name->line;
	frame.unnamed = name->unnamed;
	frame.managed = name->managed;
	frame.mark = name->mark;
	if (naming->detail == PROFILE_BY_ADDRESS && !name->mark) {
		frame.address = name->address;
		frame.inlined = name->inlined;
		frame.mapping = naming_mapping(
			naming, (struct profile_mapping){ name->module_path, name->build_id,
							  name->mapping_start, name->mapping_end,
							  name->mapping_offset });
	}
	uint32_t number = item_number(naming, &naming->frames, &naming->storage->frames, &frame,
				      sizeof(frame));
	if (number == naming->frame_flags.size) {
		const struct collector *collector = naming->collector;
		BYTES_APPEND(&naming->frame_flags, uint8_t,
			     STACK_MATCHED * pattern_is_in(&collector->match, frame.function) |
				     STACK_EXCLUDED *
					     pattern_is_in(&collector->exclude, frame.function));
	}
	BYTES_APPEND(numbers, uint32_t, number);
	naming->failed |= naming->frame_flags.failed || numbers->failed;
	return naming->failed ? 0 : naming->frame_flags.data[number];
}

static unsigned mark_add(struct naming *naming, const char *text)
{
	struct name_frame mark = { .function = text, .module = "", .file = "", .mark = true };
	return frame_add(naming, &mark, &naming->stack);
}

static struct key_span key_resolve(struct naming *naming, uint32_t key)
{
	const struct name_frame *names;
	size_t count = names_resolve(naming->collector->names, key, &names);
	naming->failed |= !count;
	struct key_span span = { (uint32_t)BYTES_COUNT(uint32_t, &naming->key_frames),
				 (uint32_t)count };
	while (count--) {
		span.flags |= frame_add(naming, &names[count], &naming->key_frames);
		if (names[count].mark)
			span.flags |= names[count].address == STACK_MARK_UNSAMPLED ? STACK_UNSAMPLED
										   : STACK_CUT;
	}
	return span;
}

static unsigned keys_add(struct naming *naming, const uint32_t *keys, size_t count)
{
	unsigned flags = 0;
	while (count--) {
		struct key_span *span = array_item(&naming->key_spans, keys[count], sizeof(*span));
		naming->failed |= !span;
		if (naming->failed)
			break;
		if (!span->count)
			*span = key_resolve(naming, keys[count]);
		for (uint32_t i = 0; i < span->count && !naming->failed; i++)
			BYTES_APPEND(&naming->stack, uint32_t,
				     BYTES_ITEMS(uint32_t, &naming->key_frames)[span->first + i]);
		flags |= span->flags;
	}
	return flags;
}

static unsigned event_root_add(struct naming *naming, const struct trace_metadata *metadata)
{
	char id[16];
	(void)snprintf(id, sizeof(id), "%" PRIu32, metadata->id);
	const char *parts[] = { "[event ", metadata->provider, "/",
				*metadata->name ? metadata->name : id, "]" };
	naming->text.size = 0;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		bytes_append(&naming->text, parts[i], strlen(parts[i]));
	bytes_append(&naming->text, "", 1);
	naming->failed |= naming->text.failed;
	return naming->failed ? 0 : mark_add(naming, (char *)naming->text.data);
}

unsigned naming_stack(struct naming *naming, struct tally *tally)
{
	const struct collector *collector = naming->collector;
	const struct tally_key *key = &tally->key;
	unsigned flags = 0;
	naming->stack.size = 0;
	tally->first_level = tally->depth = 0;
	if (key->stack != INTERN_NONE) {
		if (tally->role == ROLE_PLAIN)
			flags |= event_root_add(
				naming, BYTES_ITEMS(struct known_kind, &collector->kinds)[key->kind]
						.metadata);
		size_t size;
		const uint32_t *keys = intern_key(&collector->stacks, key->stack, &size);
		tally->first_level = (uint32_t)BYTES_COUNT(uint32_t, &naming->stack);
		flags |= keys_add(naming, keys, size / sizeof(*keys));
		tally->depth = (uint32_t)BYTES_COUNT(uint32_t, &naming->stack) - tally->first_level;
	} else if (role_measure(tally->role) < MEASURE_EVENTS) {
		flags |= mark_add(naming, "[no stack]");
	}
	if (key->wait != INTERN_NONE)
		flags |= mark_add(naming, intern_key(&collector->waits, key->wait, NULL));
	naming->failed |= naming->stack.failed;
	return flags;
}
