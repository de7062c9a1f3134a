// profattach attach
#include "trigger/cli/attach.h"

#include "common/protocol.h"
#include "trigger/base/parse.h"

#include <fcntl.h>

bool profiler_options_parse(const struct invocation *invocation, struct attach_options *options,
			    struct bytes *data, struct profattach_error *err)
{
	const char *id = cli_option(invocation, "id"), *text = cli_option(invocation, "data");
	const char *file = cli_option(invocation, "data-file");
	if (id && !parse_guid("--id", id, &options->id, err))
		return false;
	if (text && file)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "give one of them",
			    "--data and --data-file exclude each other");
	if (file && !bytes_append_file(data, AT_FDCWD, strcmp(file, "-") == 0 ? "/dev/stdin" : file,
				       CLIENT_DATA_MAX))
		return errno == EFBIG ? fail(err, PROFATTACH_BAD_ARGUMENT, 0,
					     "pass the profiler the file's name instead",
					     "'%s' is over the limit of %d MiB for client data",
					     file, CLIENT_DATA_MAX >> 20)
				      : fail(err, PROFATTACH_BAD_ARGUMENT, errno,
					     "check --data-file", "cannot read '%s'", file);
	options->data = text ? (const void *)text : data->data;
	options->data_size = text ? strlen(text) : data->size;
	return true;
}

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	const char *protocol = cli_option(invocation, "protocol");
	protocol = protocol ? protocol + ((*protocol | 0x20) == 'v') : "2";
	if (strcmp(protocol, "1") != 0 && strcmp(protocol, "2") != 0)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "--protocol takes v1 or v2",
			    "there is no protocol '%s'", cli_option(invocation, "protocol"));
	struct attach_options options = { .library = invocation->operands[1],
					  .protocol_v1 = *protocol == '1',
					  .no_load = cli_option(invocation, "no-load") };
	SCOPED_BYTES struct bytes data = { 0 };
	SCOPED_TARGET struct target target = TARGET_NONE;
	if (!profiler_options_parse(invocation, &options, &data, err) ||
	    !cli_catch_signals(invocation, err) || !cli_target(invocation, &target, err))
		return false;
	struct operation operation = operation_restart(&invocation->operation);
	if (!target.backend->attach(&target, &options, &operation, err))
		return false;

	if (invocation->json) {
		json_object *reply = json_object_new_object();
		json_set_number(reply, "pid", target.process.pid);
		json_set_text(reply, "attached", options.library);
		cli_print_json(reply);
	} else {
		printf("attached ");
		text_print(stdout, options.library);
		printf(" to process %d\n", target.process.pid);
	}
	return true;
}

const struct command command_attach = {
	.name = "attach",
	.operands = "PID LIBRARY",
	.summary = "Load a profiler into a process",
	.details =
		"The profiler stays until it detaches itself or 'profattach detach' removes it.\n"
		"The process need not be able to see LIBRARY. One that has no agent is given\n"
		"one through ptrace.",
	.examples = "profattach attach 1234 ./myprofiler.so --data 'rate=10'\n"
		    "profattach attach 1234 ./clr.so --id 6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31\n",
	.operands_min = 2,
	.operands_max = 2,
	.options =
		(const struct command_option[]){
			OPTIONS_OF_PROFILER,
			{ "protocol", 0, "v1|v2", "The Attach message to send (default v2)" },
			{ "no-load", 0, NULL, "Fail rather than load the agent" },
			OPTION_TIMEOUT,
			OPTION_RUNTIME,
			{ 0 },
		},
	.run = run,
};
