// Opens, writes and finishes result files.
#include "trigger/base/output.h"

#include "common/scope.h"

#include <fcntl.h>
#include <string.h>

enum {
	NEW_NAME_TRIES = 10000
};

static bool fail_write(const struct output *output, struct profattach_error *err)
{
	bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
	return fail(err, PROFATTACH_FAILED, errno,
		    full ? "free some space, or choose another place with -o"
			 : "choose a file that you can write with -o",
		    "cannot write '%s'", output->path);
}

static bool file_open(struct output *output, int flags)
{
	SCOPED_FD int fd =
		strcmp(output->path, "-") == 0
			? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
			: open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, 0666);
	output->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!output->file)
		return false;
	(void)fd_take(&fd);
	output->begun = strcmp(output->path, "-") == 0;
	output->created = flags & O_EXCL;
	return true;
}

bool output_open(struct output *output, const char *path, struct profattach_error *err)
{
	*output = (struct output){ 0 };
	errno = ENAMETOOLONG;
	if (snprintf(output->path, sizeof(output->path), "%s", path) < (int)sizeof(output->path) &&
	    (file_open(output, O_CREAT | O_EXCL) ||
	     (errno == EEXIST && file_open(output, O_CREAT))))
		return true;
	return fail_write(output, err);
}

bool output_open_new(struct output *output, const char *stem, const char *extension,
		     struct profattach_error *err)
{
	*output = (struct output){ 0 };
	(void)snprintf(output->path, sizeof(output->path), "%s.%s", stem, extension);
	for (int number = 2; !file_open(output, O_CREAT | O_EXCL); number++) {
		if (errno != EEXIST || number > NEW_NAME_TRIES)
			return fail_write(output, err);
		(void)snprintf(output->path, sizeof(output->path), "%s-%d.%s", stem, number,
			       extension);
	}
	return true;
}

FILE *output_begin(struct output *output)
{
	// Pipes and devices cannot be truncated, and need not be.
	if (!output->begun)
		(void)!ftruncate(fileno(output->file), 0);
	output->begun = true;
	return output->file;
}

static bool sink_write(void *context, const void *data, size_t size, struct profattach_error *err)
{
	FILE *file = output_begin(context);
	return (fwrite(data, 1, size, file) == size && fflush(file) == 0) ||
	       fail_write(context, err);
}

struct sink output_sink(struct output *output)
{
	return (struct sink){ sink_write, output };
}

bool output_finish(struct output *output, struct profattach_error *err)
{
	FILE *file = output_begin(output);
	bool written = fflush(file) == 0 && !ferror(file);
	output->file = NULL;
	return (fclose(file) == 0 && written) || fail_write(output, err);
}

void output_release(struct output *output)
{
	if (output->file && output->created && !output->begun)
		(void)unlink(output->path);
	file_release(&output->file);
	output->file = NULL;
}
