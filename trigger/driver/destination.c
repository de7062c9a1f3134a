// Streams a trace to its file, or through a scratch file into another format.
#include "trigger/driver/destination.h"

#include "common/clock.h"
#include "trigger/nettrace/window.h"

#include <sys/stat.h>

enum {
	WINDOW_MEMORY = 512 << 20
};

static bool scratch_open(struct destination *destination, struct profattach_error *err)
{
	output_release(&destination->scratch);
	if (!output_open_scratch(&destination->scratch, err))
		return false;
	(void)snprintf(destination->trace_path, PATH_MAX, "/proc/self/fd/%d",
		       destination->scratch.outlet.fd);
	return true;
}

bool destination_open(struct destination *destination, const char *path, const char *stem,
		      uint64_t last_ns, struct profattach_error *err)
{
	struct output *output = &destination->output;
	if (path ? !output_open(output, path, err)
		 : !output_open_new(output, stem, "nettrace", err))
		return false;
	if (isatty(output->outlet.fd))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "redirect it, or name a file with -o",
			    "a trace is binary, and the output is a terminal");
	struct stat file;
	if (strcmp(output->path, "-") != 0 && fstat(output->outlet.fd, &file) == 0 &&
	    S_ISREG(file.st_mode))
		memcpy(destination->trace_path, output->path, PATH_MAX);
	destination->format = report_format_for_path(output->path);
	if (last_ns && !(destination->window = trace_window_create(last_ns, WINDOW_MEMORY)))
		return fail_memory(err);
	return !destination->format || scratch_open(destination, err);
}

static struct output *trace_output(struct destination *destination, struct output *output)
{
	return destination->format ? &destination->scratch : output;
}

struct sink destination_sink(struct destination *destination)
{
	return destination->window ? trace_window_sink(destination->window)
				   : output_sink(trace_output(destination, &destination->output));
}

static bool window_write(struct destination *destination, struct output *output,
			 const struct operation *operation, struct profattach_error *err)
{
	uint64_t kept_ns;
	if ((destination->format && !scratch_open(destination, err)) ||
	    !trace_window_write(destination->window, output_sink(trace_output(destination, output)),
				&kept_ns, err))
		return false;
	operation_notice(operation, "kept the last %.1f s", (double)kept_ns / NS_PER_S);
	return true;
}

static bool output_complete(struct destination *destination, struct output *output,
			    const struct operation *operation, struct profattach_error *err)
{
	return (!destination->window || window_write(destination, output, operation, err)) &&
	       (!destination->format ||
		report_render_output(destination->trace_path, destination->format, NULL, operation,
				     output, NULL, err)) &&
	       output_finish(output, err);
}

bool destination_snapshot(struct destination *destination, const struct operation *operation,
			  struct profattach_error *err)
{
	char stem[PATH_MAX];
	const char *path = destination->output.path;
	const char *dot = strchrnul(basename(path) + 1, '.');
	(void)snprintf(stem, sizeof(stem), "%.*s-snapshot", (int)(dot - path),
		       strcmp(path, "-") == 0 ? "_" : path);
	trace_window_advance(destination->window, clock_now_ns());
	SCOPED(output_release) struct output output = { 0 };
	if (!output_open_new(&output, stem, *dot ? dot + 1 : "nettrace", err) ||
	    !output_complete(destination, &output, operation, err))
		return false;
	operation_notice(operation, "wrote %s", output.path);
	return true;
}

bool destination_finish(struct destination *destination, const struct operation *operation,
			struct profattach_error *err)
{
	return (!destination->window || trace_window_finish(destination->window, err)) &&
	       output_complete(destination, &destination->output, operation, err);
}

void destination_release(struct destination *destination)
{
	if (destination->window)
		trace_window_destroy(destination->window);
	output_release(&destination->scratch);
	output_release(&destination->output);
}
