// Chooses the providers of an EventPipe session, and encodes them.
#include "trigger/dotnet/request.h"

#include "trigger/dotnet/ipc.h"
#include "trigger/nettrace/clr_events.h"

#include <strings.h>

enum {
	SAMPLE_HZ = 1000,
	BUFFER_MIB = 256, // The runtime takes it only as events queue up.
	FORMAT_NETTRACE = 1,
	LEVEL_VERBOSE = 5,
	KEYWORDS_NAMING = 0x18, // Loader and Jit.
	KEYWORD_FORCE_COLLECTION = 0x800000,
};

static bool has_word(const char *list, const char *word)
{
	const char *found = list ? strcasestr(list, word) : NULL;
	return found && (found == list || found[-1] == ',') && strchr(",", found[strlen(word)]);
}

static const struct provider_filter *filter_named(const struct record_options *options,
						  const char *name)
{
	for (size_t i = 0; i < options->filter_count; i++)
		if (strcasecmp(options->filters[i].pattern, name) == 0)
			return &options->filters[i];
	return NULL;
}

static bool check_profilers(const char *list, struct profattach_error *err)
{
	for (const char *at = list ? list : ""; *at; at += *at == ',') {
		char word[32];
		size_t length = strcspn(at, ",");
		(void)snprintf(word, sizeof(word), "%.*s", (int)length, at);
		if (!has_word("cpu,wall", word))
			return fail(err, PROFATTACH_UNSUPPORTED, 0,
				    "use cpu or wall; for allocations, use "
				    "--providers " RUNTIME_PROVIDER ":0x1:5",
				    "a .NET process has no '%s' profiler", word);
		at += length;
	}
	return true;
}

bool request_check(const struct record_options *options, struct profattach_error *err)
{
	if (!check_profilers(options->profilers, err))
		return false;
	if (options->heap_sample_bytes)
		return fail(err, PROFATTACH_UNSUPPORTED, 0, "leave --heap-sample out",
			    "a .NET process has no heap profiler to set a rate for");
	if (options->sample_hz && options->sample_hz != SAMPLE_HZ)
		return fail(err, PROFATTACH_UNSUPPORTED, 0, "leave -F out",
			    ".NET aims at %d samples a second, and cannot be asked for %u",
			    SAMPLE_HZ, options->sample_hz);
	if (options->children)
		return fail(err, PROFATTACH_UNSUPPORTED, 0,
			    "leave --children out, and record each process by its PID",
			    "a .NET trace holds one process, so it cannot cover children");
	for (size_t i = 0; i < options->filter_count; i++) {
		const char *name = options->filters[i].pattern;
		struct guid id;
		if (strpbrk(name, "*?") || guid_parse(name, &id))
			return fail(err, PROFATTACH_UNSUPPORTED, 0,
				    "name each provider in full, as in --providers System.Runtime",
				    ".NET picks providers by their exact names, not by wildcard or "
				    "GUID as in '%s'",
				    name);
		if (filter_named(options, name) != &options->filters[i])
			return fail(
				err, PROFATTACH_BAD_ARGUMENT, 0,
				"name it once, with the keywords added together",
				".NET takes one setting for each provider, and '%s' is there twice",
				name);
	}
	return request_samples(options) || options->filter_count ||
	       fail(err, PROFATTACH_BAD_ARGUMENT, 0, "give -e cpu, or --providers",
		    "there is nothing to record");
}

bool request_samples(const struct record_options *options)
{
	return (options->profilers && *options->profilers) ||
	       filter_named(options, SAMPLE_PROVIDER);
}

bool request_names_runtime(const struct record_options *options)
{
	return filter_named(options, RUNTIME_PROVIDER) != NULL;
}

static void append_start(struct bytes *payload, uint64_t buffer_bytes, bool with_rundown,
			 size_t provider_count)
{
	uint64_t mib = buffer_bytes ? ((buffer_bytes - 1) >> 20) + 1 : BUFFER_MIB;
	BYTES_APPEND(payload, uint32_t, mib < UINT32_MAX ? (uint32_t)mib : UINT32_MAX);
	BYTES_APPEND(payload, uint32_t, FORMAT_NETTRACE);
	BYTES_APPEND(payload, uint8_t, with_rundown);
	BYTES_APPEND(payload, uint32_t, (uint32_t)provider_count);
}

static void append_provider(struct bytes *payload, const char *name, uint64_t keywords,
			    uint32_t level, const char *arguments)
{
	BYTES_APPEND(payload, uint64_t, keywords);
	BYTES_APPEND(payload, uint32_t, level);
	ipc_append_string(payload, name);
	ipc_append_string(payload, arguments);
}

// The runtime minds letter case, and its own providers are the ones whose spelling we know.
static const char *spelling(const char *name)
{
	static const char *const known[] = {
		SAMPLE_PROVIDER,  RUNTIME_PROVIDER, "Microsoft-Windows-DotNETRuntimePrivate",
		"System.Runtime", RUNDOWN_PROVIDER, EVENTPIPE_PROVIDER,
	};
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (strcasecmp(name, known[i]) == 0)
			return known[i];
	return name;
}

void request_build(const struct record_options *options, struct bytes *payload)
{
	const struct provider_filter *runtime = filter_named(options, RUNTIME_PROVIDER);
	bool add_sampler = request_samples(options) && !filter_named(options, SAMPLE_PROVIDER);
	append_start(payload, options->buffer_bytes, true, options->filter_count + add_sampler);
	if (add_sampler)
		append_provider(payload, SAMPLE_PROVIDER, 0, LEVEL_VERBOSE, NULL);
	for (size_t i = 0; i < options->filter_count; i++) {
		const struct provider_filter *filter = &options->filters[i];
		uint64_t keywords = filter->keywords;
		// "Everything" is a wish to watch, not for a full collection and a heap walk.
		if (filter == runtime && keywords == UINT64_MAX)
			keywords &= ~(uint64_t)KEYWORD_FORCE_COLLECTION;
		if (filter == runtime && request_samples(options))
			keywords |= KEYWORDS_NAMING;
		append_provider(payload, spelling(filter->pattern), keywords,
				filter->level < LEVEL_VERBOSE ? filter->level : LEVEL_VERBOSE,
				filter->arguments);
	}
}

void request_build_rundown(struct bytes *payload)
{
	// A session needs a provider, and this one has a single event.
	append_start(payload, 0, true, 1);
	append_provider(payload, EVENTPIPE_PROVIDER, 0, LEVEL_VERBOSE, NULL);
}

void request_build_loads(struct bytes *payload)
{
	append_start(payload, 0, false, 1);
	append_provider(payload, RUNTIME_PROVIDER, KEYWORDS_NAMING, LEVEL_VERBOSE, NULL);
}
