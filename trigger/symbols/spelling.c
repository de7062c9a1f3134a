// Demangles through libiberty.
#include "trigger/symbols/spelling.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

struct demangling {
	struct bytes *out;
	jmp_buf full;
};

// A short name can expand exponentially, and the demangler has no other way to be stopped.
static void piece_append(const char *piece, size_t size, void *context)
{
	struct demangling *demangling = context;
	bytes_append(demangling->out, piece, size);
	if (demangling->out->size >= SPELLING_MAX || demangling->out->failed)
		longjmp(demangling->full, 1);
}

static bool demangle(const char *symbol, struct bytes *out)
{
	struct demangling demangling = { .out = out };
	if (setjmp(demangling.full))
		return true;
	// Rust first: its older scheme is also valid C++, but reads badly as that.
	if (rust_demangle_callback(symbol, DMGL_PARAMS | DMGL_ANSI, piece_append, &demangling))
		return true;
	out->size = 0;
	return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, piece_append,
					  &demangling);
}

static void copy_suffixes_cut(char *name)
{
	static const char *const kinds[] = { ".cold",	  ".part", ".isra",	  ".constprop",
					     ".lto_priv", ".llvm", ".localalias", ".__uniq" };
	for (size_t end = strlen(name), at = end; at-- > 1;) {
		if (name[at] != '.')
			continue;
		size_t size = end - at;
		bool known = false;
		for (size_t i = 0; i < COUNT_OF(kinds); i++)
			known |= strlen(kinds[i]) == size && memcmp(name + at, kinds[i], size) == 0;
		if (known)
			name[at] = '\0';
		else if (strspn(name + at + 1, "0123456789") < size - 1)
			return;
		end = at;
	}
}

const char *spelling_of(const char *symbol, struct bytes *out)
{
	char bare[SPELLING_MAX];
	size_t size = strnlen(symbol, sizeof(bare) - 1);
	const char *version = size ? memchr(symbol + 1, '@', size - 1) : NULL;
	if (version)
		size = (size_t)(version - symbol);
	memcpy(bare, symbol, size);
	bare[size] = '\0';
	copy_suffixes_cut(bare);

	out->size = 0;
	if (!demangle(bare, out)) {
		out->size = 0;
		bytes_append(out, bare, strlen(bare));
	}
	if (version && strcmp(version, "@plt") == 0)
		bytes_append(out, version, strlen(version));
	if (out->size > SPELLING_MAX)
		out->size = SPELLING_MAX;
	return bytes_extend(out, 1) ? (const char *)out->data : "";
}
