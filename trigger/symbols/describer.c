// Prefers what the debug folders know, then what the trace knows, then module+offset.
#include "trigger/symbols/describer.h"

#include "trigger/symbols/marks.h"
#include "trigger/symbols/spelling.h"

#include <inttypes.h>

void describer_release(struct describer *describer)
{
	FOR_EACH (struct module *, module, &describer->modules)
		module_destroy(*module);
	bytes_release(&describer->modules);
	intern_release(&describer->build_ids);
	debug_dirs_release(&describer->dirs);
	for (size_t i = 0; i < INLINE_DEPTH_MAX; i++) {
		bytes_release(&describer->functions[i]);
		bytes_release(&describer->files[i]);
	}
	bytes_release(&describer->label);
}

static const char *label_make(struct describer *describer, const char *module, uint64_t offset)
{
	size_t size = strlen(module) + sizeof("+0x0123456789abcdef");
	describer->label.size = 0;
	char *label = bytes_reserve(&describer->label, size);
	if (label)
		(void)snprintf(label, size, "%s%s0x%" PRIx64, module, *module ? "+" : "", offset);
	return label ? label : "?";
}

size_t describer_bare(struct describer *describer, uint64_t address)
{
	const char *mark = mark_name(address);
	describer->frames[0] = (struct name_frame){
		mark ? mark : label_make(describer, "", address),
		.module_path = "",
		.module = "",
		.build_id = "",
		.file = "",
		.address = address,
		.unnamed = !mark,
		.mark = mark,
	};
	return 1;
}

static struct module *module_for(struct describer *describer, const char *build_id)
{
	if (!*build_id || !describer->dirs.keys.count ||
	    !bytes_reserve(&describer->modules, sizeof(struct module *)))
		return NULL;
	uint32_t number = intern_add(&describer->build_ids, build_id, strlen(build_id));
	if (number == INTERN_NONE)
		return NULL;
	if (number == BYTES_COUNT(struct module *, &describer->modules)) {
		SCOPED_ELF_FILE struct elf_file file = ELF_FILE_NONE;
		(void)debug_dirs_open(&describer->dirs, build_id, DEBUG_WORTH_CODE, &file);
		struct debug_places places = { &describer->dirs, -1, "" };
		BYTES_APPEND(&describer->modules, struct module *,
			     module_create(&file, 0, build_id, &places));
	}
	return BYTES_ITEMS(struct module *, &describer->modules)[number];
}

static void frame_set(struct name_frame *frame, const struct name_frame *real, const char *inlined,
		      const char *file, uint32_t line)
{
	*frame = *real;
	frame->file = file;
	frame->line = line;
	if (inlined) {
		frame->function = inlined;
		frame->inlined = true;
		frame->unnamed = false;
	}
}

static size_t frames_from_module(struct describer *describer, const struct name_frame *real,
				 struct module *module, uint64_t file_address)
{
	struct source_frame sources[INLINE_DEPTH_MAX];
	size_t count = module_sources(module, file_address, sources);
	for (size_t i = 0; i < count; i++) {
		const char *symbol = sources[i].symbol;
		frame_set(&describer->frames[i], real,
			  symbol ? spelling_of(symbol, &describer->functions[i]) : NULL,
			  source_frame_path(&sources[i], &describer->files[i]), sources[i].line);
	}
	return count;
}

// The last is always the real function, even when the trace was cut before its location.
static size_t frames_from_trace(struct describer *describer, const struct name_frame *real,
				const struct catalog *catalog, uint32_t mapping)
{
	for (uint32_t depth = 0;; depth++) {
		const struct catalog_location *location =
			catalog_location(catalog, mapping, real->address, depth);
		if (!location || depth == INLINE_DEPTH_MAX - 1) {
			describer->frames[depth] = *real;
			return depth + 1;
		}
		const char *inlined = catalog_text_by_id(catalog, location->function_id);
		frame_set(&describer->frames[depth], real, *inlined ? inlined : NULL,
			  catalog_text_by_id(catalog, location->file_id), location->line);
		if (!*inlined)
			return depth + 1;
	}
}

size_t describer_mapped(struct describer *describer, const struct catalog *catalog, uint32_t number,
			uint64_t address)
{
	const struct catalog_mapping *mapping = catalog_mapping(catalog, number);
	struct catalog_metadata metadata = catalog_metadata(catalog, mapping->metadata_id);
	const char *path = catalog_text(catalog, mapping->path), *slash = strrchr(path, '/');
	struct name_frame real = { .function = "",
				   .module_path = path,
				   .module = slash ? slash + 1 : path,
				   .build_id = catalog_text(catalog, metadata.build_id),
				   .file = "",
				   .address = address,
				   .offset = address - mapping->start + mapping->offset,
				   .mapping_start = mapping->start,
				   .mapping_end = mapping->end,
				   .mapping_offset = mapping->offset };
	uint64_t file_address = real.offset + metadata.address_minus_offset;

	struct module *module = module_for(describer, real.build_id);
	struct function function = { .start = file_address };
	const struct span *range;
	if (module && module_function(module, file_address, &function) && function.symbol)
		real.function = spelling_of(function.symbol, &describer->label);
	else if ((range = spans_find(&catalog->symbols, number, address)))
		real.function = catalog_text(catalog, (uint32_t)range->value);
	else if ((range = spans_find(&catalog->unnamed, number, address)))
		function.start = file_address - (address - range->start);
	real.unnamed = !*real.function;
	if (real.unnamed)
		real.function = label_make(describer, real.module, function.start);

	size_t count = module ? frames_from_module(describer, &real, module, file_address) : 0;
	return count ? count : frames_from_trace(describer, &real, catalog, number);
}
