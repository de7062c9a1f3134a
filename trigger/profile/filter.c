// Matches functions against patterns, and threads and processes against lists.
#include "trigger/profile/filter.h"

#include <fnmatch.h>
#include <inttypes.h>

bool pattern_compile(const char *what, const char *text, struct pattern *pattern_out,
		     struct profattach_error *err)
{
	pattern_out->text = text;
	// "[cut]" means the frame, not any of three letters.
	if (!text || *text == '[')
		return true;
	int problem = regcomp(&pattern_out->regex, text, REG_EXTENDED | REG_NOSUB);
	pattern_out->compiled = !problem;
	if (!problem)
		return true;
	char reason[128];
	(void)regerror(problem, &pattern_out->regex, reason, sizeof(reason));
	return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
		    "put a backslash before each of ( ) [ * + ? that is part of the name",
		    "%s '%s' is not a regular expression: %s", what, text, reason);
}

void pattern_release(struct pattern *pattern)
{
	if (pattern->compiled)
		regfree(&pattern->regex);
}

bool pattern_is_in(const struct pattern *pattern, const char *function)
{
	return (pattern->text && strstr(function, pattern->text)) ||
	       (pattern->compiled && regexec(&pattern->regex, function, 0, NULL, 0) == 0);
}

bool list_has(const char *list, uint64_t id, const char *name)
{
	if (!list || strcmp(list, name) == 0)
		return true;
	char number[24], item[256];
	(void)snprintf(number, sizeof(number), "%" PRIu64, id);
	while (*(list += strspn(list, ", \t"))) {
		int size = (int)strcspn(list, ",");
		int trimmed = size;
		while (strchr(" \t\r\n", list[trimmed - 1]) && --trimmed)
			;
		(void)snprintf(item, sizeof(item), "%.*s", trimmed, list);
		if (strcmp(item, number) == 0 || strcmp(item, name) == 0 ||
		    fnmatch(item, name, FNM_CASEFOLD) == 0)
			return true;
		list += size;
	}
	return false;
}
