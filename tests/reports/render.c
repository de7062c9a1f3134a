// Renders from a file in memory, and discards the reports.
#include "tests/reports/render.h"

#include <fcntl.h>
#include <sys/mman.h>

size_t render_every_format(const void *trace, size_t size, const struct report_options *options)
{
	SCOPED_FD int fd = memfd_create("trace", MFD_CLOEXEC);
	SCOPED_FD int out = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (out < 0 || write(fd, trace, size) != (ssize_t)size)
		abort();
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	size_t count = 0;
	for (const struct report_format *const *format = report_formats; *format; format++) {
		struct report_options own = *options;
		own.baseline = (*format)->compares && own.lines ? path : NULL;
		struct profattach_error err;
		SCOPED_JSON json_object *json = NULL;
		count += report_render(path, *format, &own, NULL, out, &err) &&
			 (!(*format)->json ||
			  report_render_json(path, *format, &own, NULL, &json, &err));
	}
	return count;
}
