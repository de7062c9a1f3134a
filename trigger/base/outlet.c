// Puts a stdio stream over write calls of our own.
#include "trigger/base/outlet.h"

#include "common/scope.h"

static ssize_t outlet_write(void *context, const char *data, size_t size)
{
	struct outlet *outlet = context;
	size_t done = 0;
	while (done < size && !outlet->write_errno) {
		ssize_t written = TEMP_FAILURE_RETRY(write(outlet->fd, data + done, size - done));
		if (written > 0)
			done += (size_t)written;
		else
			outlet->write_errno = written ? errno : EIO;
	}
	return (ssize_t)done;
}

bool outlet_open(struct outlet *outlet, int fd)
{
	*outlet = (struct outlet){ .fd = fd };
	outlet->file = fopencookie(outlet, "w", (cookie_io_functions_t){ .write = outlet_write });
	if (outlet->file && isatty(fd))
		(void)setvbuf(outlet->file, NULL, _IOLBF, 0);
	return outlet->file != NULL;
}

bool outlet_flush(struct outlet *outlet)
{
	(void)fflush(outlet->file);
	errno = outlet->write_errno;
	return !outlet->write_errno;
}

void outlet_close(struct outlet *outlet)
{
	file_release(&outlet->file);
	outlet->file = NULL;
}
