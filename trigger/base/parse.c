// Parses counts, durations and sizes.
#include "trigger/base/parse.h"

#include "common/clock.h"

#include <bsd/stdlib.h>
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define AMOUNT_MAX 1e18 // 31 years, or an exbibyte: sums of these stay within 64 bits.

struct unit {
	const char *names; // Each between spaces.
	double scale;
};

static const struct unit time_units[] = {
	{ " s sec secs second seconds ", 1e9 },
	{ " ms msec ", 1e6 },
	{ " m min mins minute minutes ", 60e9 },
	{ " us ", 1e3 },
	{ " h hr hour hours ", 3600e9 },
	{ " ns ", 1 },
	{ " d day days ", 86400e9 },
	{ 0 },
};

static const struct unit size_units[] = {
	{ " b byte bytes ", 1 },
	{ " k kb kib ", 1 << 10 },
	{ " m mb mib ", 1 << 20 },
	{ " g gb gib ", 1 << 30 },
	{ 0 },
};

static const char *blanks_skip(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

// Not strtod: that follows the locale of a program that uses the library, and takes "inf".
static const char *decimal_read(const char *text, double *value_out)
{
	double value = 0, divisor = 1;
	bool any = false;
	for (bool fraction = false; isdigit((uint8_t)*text) || (*text == '.' && !fraction);
	     text++) {
		if (*text == '.') {
			fraction = true;
			continue;
		}
		value = value * 10 + (*text - '0');
		divisor *= fraction ? 10 : 1;
		any = true;
	}
	*value_out = value / divisor;
	return any ? text : NULL;
}

// Returns the text after the unit, or NULL when there is no such unit.
static const char *unit_read(const char *text, const struct unit *units, double *scale_out)
{
	char name[16] = " ";
	size_t length = 1;
	for (; isalpha((uint8_t)*text) && length < sizeof(name) - 2; text++)
		name[length++] = *text;
	name[length] = ' ';
	for (; units->names; units++) {
		if (strcasestr(units->names, name)) {
			*scale_out = units->scale;
			return text;
		}
	}
	return NULL;
}

// A bare number in the first unit, or a sum of numbers with units.
static bool amount_read(const char *text, const struct unit *units, double *amount_out)
{
	double total = 0;
	bool first = true;
	for (text = blanks_skip(text); first || *text; text = blanks_skip(text), first = false) {
		double value, scale = units[0].scale;
		text = decimal_read(text, &value);
		if (text && (!first || *blanks_skip(text)))
			text = unit_read(blanks_skip(text), units, &scale);
		if (!text)
			return false;
		total += value * scale;
	}
	*amount_out = total;
	return total <= AMOUNT_MAX;
}

// hh:mm:ss or dd:hh:mm:ss, as dotnet-trace takes. Two parts could mean either end, so they fail.
static bool clock_time_read(const char *text, double *ns_out)
{
	double parts[4];
	int count = 0;
	text = blanks_skip(text);
	do
		text = decimal_read(text + (count > 0), &parts[count]);
	while (++count < 4 && text && *text == ':');
	if (!text || *blanks_skip(text) || count < 3)
		return false;
	const double *end = parts + count;
	*ns_out = ((count == 4 ? parts[0] * 86400 : 0) + end[-3] * 3600 + end[-2] * 60 + end[-1]) *
		  NS_PER_S;
	return *ns_out <= AMOUNT_MAX;
}

bool parse_duration(const char *what, const char *text, uint64_t *ns_out,
		    struct profattach_error *err)
{
	double ns;
	if (!amount_read(text, time_units, &ns) && !clock_time_read(text, &ns))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "write it like 10s, 500ms, 1.5m, 1h30m or 00:01:30",
			    "%s '%s' is not a length of time", what, text);
	*ns_out = (uint64_t)ns;
	return true;
}

bool parse_size(const char *what, const char *text, uint64_t *bytes_out,
		struct profattach_error *err)
{
	double bytes;
	if (!amount_read(text, size_units, &bytes))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "write it like 4096, 512k or 64M",
			    "%s '%s' is not a size", what, text);
	*bytes_out = (uint64_t)bytes;
	return true;
}

bool parse_count(const char *what, const char *text, uint64_t min, uint64_t max,
		 uint64_t *count_out, struct profattach_error *err)
{
	char digits[32];
	const char *start = blanks_skip(text);
	size_t length = strcspn(start, " \t\r\n");
	(void)snprintf(digits, sizeof(digits), "%.*s", (int)length, start);
	const char *problem = "invalid";
	long long value = 0;
	if (length < sizeof(digits) && !*blanks_skip(start + length))
		value = strtonum(digits, (long long)min,
				 max < LLONG_MAX ? (long long)max : LLONG_MAX, &problem);
	if (problem)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "give a whole number in that range",
			    "%s '%s' is %s: it runs from %" PRIu64 " to %" PRIu64, what, text,
			    problem, min, max);
	*count_out = (uint64_t)value;
	return true;
}

bool parse_guid(const char *what, const char *text, struct guid *guid_out,
		struct profattach_error *err)
{
	return guid_parse(text, guid_out) ||
	       fail(err, PROFATTACH_BAD_ARGUMENT, 0,
		    "write it like 6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31", "%s '%s' is not a GUID",
		    what, text);
}
