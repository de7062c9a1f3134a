// Reads a trace from a file or a pipe.
#include "trigger/report/input.h"

#include "trigger/nettrace/reader.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

enum {
	CHUNK_SIZE = 256 * 1024
};

static bool fail_read(const struct report_input *input, struct profattach_error *err)
{
	return fail(err, PROFATTACH_FAILED, errno,
		    "give the path of a trace that you can read; 'profattach record' makes one",
		    "cannot read '%s'", input->name);
}

static bool fail_copy(const struct report_input *input, struct profattach_error *err)
{
	return fail(err, PROFATTACH_FAILED, errno, "save the trace to a file, and report on that",
		    "cannot keep a temporary copy of '%s'", input->name);
}

static bool pipe_copy(struct report_input *input, int fd, struct profattach_error *err)
{
	SCOPED_FREE void *chunk = malloc(CHUNK_SIZE);
	// Reads the header, so that a stream of anything else is refused before it fills the disk.
	SCOPED_TRACE_READER struct trace_reader *reader =
		trace_reader_create(input->name, (struct trace_consumer){ 0 });
	input->file = chunk && reader ? tmpfile() : NULL;
	if (!input->file)
		return fail_copy(input, err);
	for (;;) {
		if (!operation_wait(&input->operation, fd, POLLIN, "the trace", err))
			return false;
		ssize_t size = read(fd, chunk, CHUNK_SIZE);
		if (size == 0)
			return fflush(input->file) == 0 || fail_copy(input, err);
		if (size < 0 && errno != EINTR && errno != EAGAIN)
			return fail_read(input, err);
		if (size > 0 && !trace_reader_info(reader)->format &&
		    !trace_reader_feed(reader, chunk, (size_t)size, err))
			return false;
		if (size > 0 && !fwrite(chunk, (size_t)size, 1, input->file))
			return fail_copy(input, err);
		input->size += size > 0 ? (uint64_t)size : 0;
	}
}

bool input_open(struct report_input *input, const char *path, const struct operation *operation,
		struct profattach_error *err)
{
	bool standard = strcmp(path, "-") == 0;
	input->name = standard ? "standard input" : path;
	// The timeout is for exchanges with a target; a report takes as long as its trace needs.
	input->operation = *operation;
	input->operation.deadline_ns = UINT64_MAX;
	SCOPED_FD int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				    : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_read(input, err);
	if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
		return fail(err, PROFATTACH_FAILED, 0, "give the path of a trace, or pipe one in",
			    "'%s' is a terminal or a device, not a trace", input->name);
	if (!S_ISREG(status.st_mode) || lseek(fd, 0, SEEK_CUR) != 0)
		return pipe_copy(input, fd, err);
	input->size = (uint64_t)status.st_size;
	input->file = fdopen(fd, "r");
	return (input->file && fd_take(&fd) >= 0) || fail_read(input, err);
}

void input_release(struct report_input *input)
{
	collector_destroy(input->collector);
	file_release(&input->file);
	*input = (struct report_input){ 0 };
}

bool input_pour(const struct report_input *input, struct sink sink, struct profattach_error *err)
{
	SCOPED_FREE void *chunk = malloc(CHUNK_SIZE);
	if (!chunk)
		return fail_memory(err);
	for (uint64_t at = 0; at < input->size;) {
		size_t wanted = input->size - at < CHUNK_SIZE ? input->size - at : CHUNK_SIZE;
		ssize_t size =
			TEMP_FAILURE_RETRY(pread(fileno(input->file), chunk, wanted, (off_t)at));
		if (size < 0)
			return fail_read(input, err);
		if (size == 0)
			return fail(err, PROFATTACH_FAILED, 0,
				    "try again once nothing is writing to it",
				    "'%s' shrank while it was being read", input->name);
		if (!operation_check(&input->operation, "the report", err) ||
		    !sink.write(sink.context, chunk, (size_t)size, err))
			return false;
		at += (uint64_t)size;
	}
	return true;
}

bool input_collect(const struct report_input *input, const struct profile_observer *observer,
		   struct profattach_error *err)
{
	return collector_begin(input->collector, input->name, observer, err) &&
	       input_pour(input, collector_sink(input->collector), err) &&
	       collector_finish(input->collector, err);
}
