// Parses the provider lists that dotnet-trace takes.
#include "trigger/record/providers.h"

#include <ctype.h>

enum {
	LEVEL_VERBOSE = 5,
	SHOWN_MAX = 300, // Bytes of the user's text in a message.
};

static const char syntax[] = "write NAME[:KEYWORDS[:LEVEL[:KEY=VALUE;...]]], such as "
			     "'Acme-*:0x3:info', with commas between providers";

struct piece {
	const char *text;
	size_t size;
};

#define SHOWN(piece) (int)((piece).size < SHOWN_MAX ? (piece).size : SHOWN_MAX), (piece).text

static struct piece trim(struct piece piece)
{
	while (piece.size && isspace((unsigned char)piece.text[0]))
		piece = (struct piece){ piece.text + 1, piece.size - 1 };
	while (piece.size && isspace((unsigned char)piece.text[piece.size - 1]))
		piece.size--;
	return piece;
}

// Takes from *rest up to the first `separator` outside double quotes.
static struct piece split(struct piece *rest, char separator)
{
	size_t size = 0;
	for (bool quoted = false; size < rest->size && (quoted || rest->text[size] != separator);
	     size++)
		quoted ^= rest->text[size] == '"';
	struct piece taken = { rest->text, size };
	size += size < rest->size;
	*rest = (struct piece){ rest->text + size, rest->size - size };
	return trim(taken);
}

static bool is_word(struct piece piece, const char *word)
{
	return piece.size == strlen(word) && strncasecmp(piece.text, word, piece.size) == 0;
}

// The piece is followed by a separator, a blank or NUL, so strtoull stops at its end.
static bool number_parse(struct piece piece, int base, uint64_t *number_out)
{
	char *end;
	errno = 0;
	*number_out = strtoull(piece.text, &end, base);
	return isxdigit((unsigned char)piece.text[0]) && !errno && end == piece.text + piece.size;
}

static bool keywords_parse(struct piece piece, uint64_t *keywords_out, struct profattach_error *err)
{
	*keywords_out = UINT64_MAX;
	return !piece.size || is_word(piece, "*") || is_word(piece, "-1") ||
	       number_parse(piece, 16, keywords_out) ||
	       fail(err, PROFATTACH_BAD_ARGUMENT, 0, syntax,
		    "keywords '%.*s' are not a hexadecimal number of up to 64 bits", SHOWN(piece));
}

static bool level_parse(struct piece piece, uint32_t *level_out, struct profattach_error *err)
{
	static const char *const names[][2] = {
		{ "logalways", "always" }, { "critical", "critical" },	{ "error", "error" },
		{ "warning", "warn" },	   { "informational", "info" }, { "verbose", "" },
	};
	for (uint32_t level = 0; level < COUNT_OF(names); level++) {
		*level_out = level;
		if (is_word(piece, names[level][0]) || is_word(piece, names[level][1]))
			return true;
	}
	uint64_t number;
	if (!number_parse(piece, 10, &number))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "use 0 to 5, or always, critical, error, warning, info or verbose",
			    "'%.*s' is not a level", SHOWN(piece));
	*level_out = number < LEVEL_VERBOSE ? (uint32_t)number : LEVEL_VERBOSE;
	return true;
}

static bool text_store(const char *what, struct piece piece, char *out, size_t capacity,
		       struct profattach_error *err)
{
	if (piece.size >= capacity)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "shorten it",
			    "%s '%.*s...' is longer than %zu bytes", what, SHOWN(piece),
			    capacity - 1);
	memcpy(out, piece.text, piece.size);
	return true;
}

static bool filter_parse(struct piece whole, struct provider_filter *filter,
			 struct profattach_error *err)
{
	struct piece rest = whole;
	struct piece name = split(&rest, ':');
	struct piece keywords = split(&rest, ':');
	struct piece level = split(&rest, ':');
	if (name.size >= 2 && name.text[0] == '"' && name.text[name.size - 1] == '"')
		name = (struct piece){ name.text + 1, name.size - 2 };
	if (!name.size)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, syntax, "'%.*s' names no provider",
			    SHOWN(whole));
	return text_store("the provider name", name, filter->pattern, sizeof(filter->pattern),
			  err) &&
	       keywords_parse(keywords, &filter->keywords, err) &&
	       level_parse(level, &filter->level, err) &&
	       text_store("the argument text", trim(rest), filter->arguments,
			  sizeof(filter->arguments), err);
}

static bool list_parse(struct piece list, struct bytes *filters, struct profattach_error *err)
{
	bool quoted = false;
	for (size_t i = 0; i < list.size; i++)
		quoted ^= list.text[i] == '"';
	if (quoted)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, syntax,
			    "the providers '%.*s' have a quote that is not closed", SHOWN(list));
	size_t size_before = filters->size;
	while (list.size) {
		struct piece item = split(&list, ',');
		if (!item.size)
			continue;
		if (BYTES_COUNT(struct provider_filter, filters) == PROVIDER_FILTERS_MAX)
			return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
				    "cover several with a wildcard",
				    "there are more than %d providers", PROVIDER_FILTERS_MAX);
		struct provider_filter *filter = bytes_extend(filters, sizeof(*filter));
		if (!filter)
			return fail_memory(err);
		if (!filter_parse(item, filter, err))
			return false;
	}
	return filters->size > size_before ||
	       fail(err, PROFATTACH_BAD_ARGUMENT, 0, syntax, "the list of providers is empty");
}

bool providers_parse(const char *list, struct bytes *filters, struct profattach_error *err)
{
	size_t size_before = filters->size;
	if (list_parse((struct piece){ list, strlen(list) }, filters, err))
		return true;
	filters->size = size_before;
	return false;
}
