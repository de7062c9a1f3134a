// Writes a profile's frames as the rundown that ends a .NET trace.
#include "trigger/report/nettrace4_rundown.h"

#include "trigger/nettrace/clr_events.h"
#include "trigger/nettrace/downgrade.h"

#include <limits.h>

enum {
	FIRST_ADDRESS = 0x10000000,
	METHOD_SIZE = 16,
	METHOD_JITTED = 0x8,
	METHOD_TOKEN_TABLE = 0x06000000,
	MODULE_HAS_MANIFEST = 0x8,
	KEYWORD_LOADER = 0x8,
	KEYWORD_JIT = 0x10,
	LEVEL_INFORMATIONAL = 4,
	PART_SIZE_MAX = 8000, // Three such parts of a name fit a payload as UTF-16.
};

struct rundown {
	struct writer4 *writer;
	uint64_t time_ns;
	struct bytes payload;
};

uint64_t rundown_address(uint32_t frame)
{
	return FIRST_ADDRESS + (uint64_t)frame * METHOD_SIZE + METHOD_SIZE / 2;
}

static void append_part(struct rundown *rundown, const char *text, size_t size)
{
	downgrade_append_text(&rundown->payload, text, size < PART_SIZE_MAX ? size : PART_SIZE_MAX);
}

static void put(struct rundown *rundown, uint32_t kind)
{
	writer4_event(rundown->writer,
		      &(struct writer4_event){ kind, 0, rundown->time_ns, rundown->payload.data,
					       (uint32_t)rundown->payload.size });
	rundown->payload.size = 0;
}

static uint32_t rundown_kind(struct writer4 *writer, uint32_t id, uint64_t keywords)
{
	return writer4_kind(writer,
			    &(struct trace_metadata){
				    .id = id,
				    .provider = RUNDOWN_PROVIDER,
				    .name = "",
				    .options = { keywords, LEVEL_INFORMATIONAL, .version = 1 } });
}

static void put_command(struct rundown *rundown, const char *command)
{
	static const struct trace_field field = { "CommandLine", FIELD_UTF16_STRING };
	static const struct trace_metadata info = { .id = 1,
						    .provider = EVENTPIPE_PROVIDER,
						    .name = "ProcessInfo",
						    .field_count = 1,
						    .fields = &field };
	append_part(rundown, command, strlen(command));
	put(rundown, writer4_kind(rundown->writer, &info));
}

// Readers join a method's name as TYPE.NAME(ARGUMENTS), so a name is split where that restores it.
static void put_method(struct rundown *rundown, uint32_t kind, uint32_t frame, uint64_t module_id,
		       const char *function)
{
	struct bytes *payload = &rundown->payload;
	uint64_t start = rundown_address(frame) - METHOD_SIZE / 2;
	BYTES_APPEND(payload, uint64_t, start); // Its id.
	BYTES_APPEND(payload, uint64_t, module_id);
	BYTES_APPEND(payload, uint64_t, start);
	BYTES_APPEND(payload, uint32_t, METHOD_SIZE);
	BYTES_APPEND(payload, uint32_t, METHOD_TOKEN_TABLE + frame + 1);
	BYTES_APPEND(payload, uint32_t, METHOD_JITTED);
	const char *arguments = strchrnul(function, '(');
	const char *dot = memrchr(function, '.', (size_t)(arguments - function));
	const char *name = dot ? dot + 1 : function;
	append_part(rundown, function, dot ? (size_t)(dot - function) : 0);
	append_part(rundown, name, (size_t)(arguments - name));
	append_part(rundown, arguments, strlen(arguments));
	BYTES_APPEND(payload, uint16_t, 0); // The runtime's instance.
	put(rundown, kind);
}

static void put_module(struct rundown *rundown, uint32_t kind, uint64_t id, const char *name)
{
	struct bytes *payload = &rundown->payload;
	BYTES_APPEND(payload, uint64_t, id);
	BYTES_APPEND(payload, uint64_t, id); // Its assembly's.
	BYTES_APPEND(payload, uint32_t, MODULE_HAS_MANIFEST);
	BYTES_APPEND(payload, uint32_t, 0);
	// Readers drop the last extension, which would otherwise be a part of "libc.so.6".
	char path[NAME_MAX + sizeof(".dll")];
	(void)snprintf(path, sizeof(path), "%.*s.dll", NAME_MAX, *name ? name : "[none]");
	downgrade_append_string(payload, path);
	downgrade_append_string(payload, ""); // No native image.
	BYTES_APPEND(payload, uint16_t, 0);
	put(rundown, kind);
}

bool rundown_write(struct writer4 *writer, const struct profile *profile, uint64_t time_ns)
{
	struct rundown rundown = { writer, time_ns };
	if (*profile->command)
		put_command(&rundown, profile->command);
	uint32_t method_kind = rundown_kind(writer, RUNDOWN_METHOD_AT_END, KEYWORD_JIT);
	uint32_t module_kind = rundown_kind(writer, RUNDOWN_MODULE_AT_END, KEYWORD_LOADER);
	SCOPED(intern_release) struct intern modules = { 0 };
	bool failed = false;
	for (uint32_t i = 0; i < profile->frame_count && !failed; i++) {
		const struct profile_frame *frame = &profile->frames[i];
		uint32_t module = intern_add(&modules, frame->module, strlen(frame->module));
		failed = module == INTERN_NONE;
		put_method(&rundown, method_kind, i, module + UINT64_C(1), frame->function);
	}
	for (uint32_t i = 0; i < modules.count; i++)
		put_module(&rundown, module_kind, i + UINT64_C(1), intern_key(&modules, i, NULL));
	failed |= rundown.payload.failed;
	bytes_release(&rundown.payload);
	return !failed;
}
