// Opens, writes and finishes result files.
#include "trigger/base/output.h"

#include "common/scope.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum {
	NEW_NAME_TRIES = 10000
};

static bool fail_write(const struct output *output, struct profattach_error *err)
{
	if (output->scratch)
		return fail(err, PROFATTACH_FAILED, errno,
			    "set TMPDIR to a writable folder with room, or record to a .nettrace",
			    "cannot write a scratch file in %s", output->path);
	if (strcmp(output->path, "-") == 0)
		return fail_standard_output(err);
	bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
	return fail(err, PROFATTACH_FAILED, errno,
		    full ? "free some space, or choose another place with -o"
			 : "choose a file that you can write with -o",
		    "cannot write '%s'", output->path);
}

static bool file_adopt(struct output *output, int fd)
{
	if (fd >= 0 && outlet_open(&output->outlet, fd))
		return true;
	fd_release(&fd);
	return false;
}

static bool file_open(struct output *output, int flags)
{
	bool standard = strcmp(output->path, "-") == 0;
	output->begun = standard;
	output->created = flags & O_EXCL;
	return file_adopt(output, standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
					   : open(output->path,
						  O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, 0666));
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

bool output_open_scratch(struct output *output, struct profattach_error *err)
{
	const char *folder = getenv("TMPDIR");
	*output = (struct output){ .begun = true, .scratch = true };
	(void)snprintf(output->path, sizeof(output->path), "%s",
		       folder && *folder ? folder : "/tmp");
	int fd = open(output->path, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	// Some file systems, such as overlays before Linux 6.10, have no nameless files.
	if (fd < 0 && errno == EOPNOTSUPP)
		fd = memfd_create("profattach-trace", MFD_CLOEXEC);
	return file_adopt(output, fd) || fail_write(output, err);
}

FILE *output_begin(struct output *output)
{
	// Pipes and devices cannot be truncated, and need not be.
	if (!output->begun)
		(void)!ftruncate(output->outlet.fd, 0);
	output->begun = true;
	return output->outlet.file;
}

static bool sink_write(void *context, const void *data, size_t size, struct profattach_error *err)
{
	struct output *output = context;
	(void)fwrite(data, 1, size, output_begin(output));
	return outlet_flush(&output->outlet) || fail_write(output, err);
}

struct sink output_sink(struct output *output)
{
	return (struct sink){ sink_write, output };
}

bool output_finish(struct output *output, struct profattach_error *err)
{
	(void)output_begin(output);
	if (!outlet_flush(&output->outlet))
		return fail_write(output, err);
	outlet_close(&output->outlet);
	// A network file system may tell of a failure only now.
	return close(output->outlet.fd) == 0 || fail_write(output, err);
}

void output_release(struct output *output)
{
	if (!output->outlet.file)
		return;
	if (output->created && !output->begun)
		(void)unlink(output->path);
	outlet_close(&output->outlet);
	fd_release(&output->outlet.fd);
}
