// Reads the runtime's method and loader events, which a trace does not describe, and spells names
// as TraceEvent does. They are laid out alike for 32- and 64-bit processes.
#include "trigger/symbols/managed.h"

#include "trigger/nettrace/payload.h"

#include <strings.h>

struct method {
	uint64_t start, end;
	uint32_t module;
	size_t name;
};

struct module_id {
	uint64_t process, id;
};

// Where its texts are. Both are 0 until an event describes it.
struct managed_module {
	size_t path, name;
};

void managed_release(struct managed *managed)
{
	spans_release(&managed->code);
	bytes_release(&managed->methods);
	intern_release(&managed->module_ids);
	bytes_release(&managed->modules);
	bytes_release(&managed->texts);
}

enum managed_kind managed_kind_of(const struct trace_metadata *metadata)
{
	static const char runtime[] = "Microsoft-Windows-DotNETRuntime",
			  rundown[] = "Microsoft-Windows-DotNETRuntimeRundown";
	static const struct {
		const char *provider;
		uint32_t first_id, last_id;
		enum managed_kind kind;
	} kinds[] = {
		{ runtime, 139, 140, MANAGED_METHOD_RUNDOWN }, // MethodDCStart/EndVerbose_V2
		{ runtime, 143, 143, MANAGED_METHOD_LOAD },    // MethodLoadVerbose
		{ runtime, 144, 144, MANAGED_METHOD_UNLOAD },  // MethodUnloadVerbose
		{ runtime, 149, 150, MANAGED_MODULE },	       // ModuleDCStart/End_V2
		{ runtime, 151, 151, MANAGED_DOMAIN_MODULE },  // DomainModuleLoad
		{ runtime, 152, 153, MANAGED_MODULE },	       // ModuleLoad, ModuleUnload
		{ rundown, 143, 144, MANAGED_METHOD_RUNDOWN }, // MethodDCStart/EndVerbose
		{ rundown, 151, 152, MANAGED_DOMAIN_MODULE },  // DomainModuleDCStart/End
		{ rundown, 153, 154, MANAGED_MODULE },	       // ModuleDCStart/End
	};
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (kinds[i].first_id <= metadata->id && metadata->id <= kinds[i].last_id &&
		    strcmp(kinds[i].provider, metadata->provider) == 0)
			return kinds[i].kind;
	return MANAGED_NONE;
}

static uint32_t module_number(struct managed *managed, uint32_t process, uint64_t id)
{
	if (!bytes_reserve(&managed->modules, sizeof(struct managed_module)))
		return INTERN_NONE;
	struct module_id key = { process, id };
	uint32_t number = intern_add(&managed->module_ids, &key, sizeof(key));
	if (number == BYTES_COUNT(struct managed_module, &managed->modules))
		(void)bytes_extend(&managed->modules, sizeof(struct managed_module));
	return number;
}

// The last part of a Linux or Windows path, without an assembly's extension.
static struct slice module_name(const char *path)
{
	for (const char *at = path; *at; at++)
		if (*at == '/' || *at == '\\')
			path = at + 1;
	const char *dot = strrchr(path, '.');
	bool cut = dot && dot > path && (!strcasecmp(dot, ".dll") || !strcasecmp(dot, ".exe"));
	return (struct slice){ (const uint8_t *)path, cut ? (size_t)(dot - path) : strlen(path) };
}

static void module_read(struct managed *managed, uint32_t process, bool has_domain,
			struct cursor payload)
{
	uint64_t id = cursor_u64(&payload);
	(void)cursor_u64(&payload); // AssemblyID
	if (has_domain)
		(void)cursor_u64(&payload);
	(void)cursor_u32(&payload); // ModuleFlags
	(void)cursor_u32(&payload); // Reserved1
	SCOPED_BYTES struct bytes path = { 0 };
	payload_append_utf16(&path, cursor_utf16(&payload));
	uint32_t number = module_number(managed, process, id);
	if (payload.failed || !path.size || path.failed || number == INTERN_NONE)
		return;

	struct managed_module module = { .path = managed->texts.size };
	bytes_append(&managed->texts, path.data, path.size + 1);
	module.name = managed->texts.size;
	struct slice name = module_name((const char *)path.data);
	bytes_append(&managed->texts, name.data, name.size);
	if (bytes_extend(&managed->texts, 1) && !managed->texts.failed)
		BYTES_ITEMS(struct managed_module, &managed->modules)[number] = module;
}

// Namespace.Type.Method(parameters): the signature loses its return type.
static void method_name_append(struct bytes *texts, struct cursor *payload)
{
	struct slice type = cursor_utf16(payload), name = cursor_utf16(payload),
		     signature = cursor_utf16(payload);
	while (signature.size && (signature.data[0] != '(' || signature.data[1]))
		signature = (struct slice){ signature.data + 2, signature.size - 2 };
	payload_append_utf16(texts, type);
	// The native functions of our own exports belong to no type.
	if (type.size)
		bytes_append(texts, ".", 1);
	payload_append_utf16(texts, name);
	payload_append_utf16(texts, signature);
	(void)bytes_extend(texts, 1);
}

static bool method_read(struct managed *managed, uint32_t process, enum managed_kind kind,
			struct cursor payload, struct span *code_out)
{
	(void)cursor_u64(&payload); // MethodID
	struct method method = { .module = module_number(managed, process, cursor_u64(&payload)),
				 .name = managed->texts.size };
	method.start = cursor_u64(&payload);
	method.end = method.start + cursor_u32(&payload);
	(void)cursor_u32(&payload); // MethodToken
	(void)cursor_u32(&payload); // MethodFlags
	method_name_append(&managed->texts, &payload);
	if (payload.failed || managed->texts.failed || method.module == INTERN_NONE ||
	    !bytes_reserve(&managed->methods, sizeof(method)))
		return false;

	const struct span *earlier = spans_find(&managed->code, process, method.start);
	bool replaces = earlier && kind == MANAGED_METHOD_LOAD;
	if (replaces)
		*code_out = *earlier;
	bytes_append(&managed->methods, &method, sizeof(method));
	struct span code = { method.start, method.end,
			     BYTES_COUNT(struct method, &managed->methods) };
	spans_add(&managed->code, process, code);
	if (kind == MANAGED_METHOD_UNLOAD)
		*code_out = code;
	return replaces || kind == MANAGED_METHOD_UNLOAD;
}

bool managed_feed(struct managed *managed, uint32_t process, enum managed_kind kind,
		  const struct trace_event *event, struct span *code_out)
{
	if (!managed->texts.size && !bytes_extend(&managed->texts, 1))
		return false;
	if (kind != MANAGED_MODULE && kind != MANAGED_DOMAIN_MODULE)
		return method_read(managed, process, kind, payload_cursor(event), code_out);
	module_read(managed, process, kind == MANAGED_DOMAIN_MODULE, payload_cursor(event));
	return false;
}

uint32_t managed_find(const struct managed *managed, uint32_t process, uint64_t address)
{
	const struct span *code = spans_find(&managed->code, process, address);
	return code ? (uint32_t)code->value : 0;
}

void managed_describe(const struct managed *managed, uint32_t number, struct name_frame *frame)
{
	const struct method *method = &BYTES_ITEMS(struct method, &managed->methods)[number - 1];
	const struct managed_module *module =
		&BYTES_ITEMS(struct managed_module, &managed->modules)[method->module];
	const char *texts = (const char *)managed->texts.data;
	frame->function = texts + method->name;
	frame->module_path = texts + module->path;
	frame->module = texts + module->name;
	frame->managed = true;
}
