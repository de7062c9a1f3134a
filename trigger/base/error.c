// Fills in errors.
#include "trigger/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool errno_is_shortage(void)
{
	return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
}

void error_set(struct profattach_error *err, enum profattach_cause cause, int os_errno,
	       const char *remedy, const char *format, ...)
{
	// Built aside, because an argument may be the text that it replaces.
	struct profattach_error built = { .cause = cause, .os_errno = os_errno, .remedy = remedy };
	va_list arguments;
	va_start(arguments, format);
	(void)vsnprintf(built.what, sizeof(built.what), format, arguments);
	va_end(arguments);
	if (os_errno) {
		size_t length = strlen(built.what);
		char reason[128];
		(void)snprintf(built.what + length, sizeof(built.what) - length, ": %s",
			       strerror_r(os_errno, reason, sizeof(reason)));
	}
	*err = built;
}
