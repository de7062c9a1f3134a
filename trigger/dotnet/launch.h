// Records a .NET program from its start: the runtime calls a port of ours, and waits there before
// any managed code has run.
//
// Create the port, start the program with its variable, say that it is expected, record, and
// destroy the port once the program has ended or is left to itself.
#pragma once

#include "trigger/target/target.h"

#define DOTNET_PORTS "DOTNET_DiagnosticPorts"

struct dotnet_port;

// Whether the file is the `dotnet` command, an application host or a single-file application.
bool dotnet_is_program(const char *path);

// Refuses options that .NET cannot honour, before anything is started. Forks a small process that
// lets the program go should the caller die, and that ends with the port. It is not a child of the
// caller's. `earlier` is what the program would have had in DOTNET_PORTS, or "".
bool dotnet_port_create(const struct record_options *options, const char *earlier,
			struct dotnet_port **port_out, struct profattach_error *err);

// "NAME=VALUE", to go in the program's environment in place of any NAME. It lasts as the port does.
const char *dotnet_port_variable(const struct dotnet_port *port);

// The program has been started. From now on it is let go whether or not it is recorded.
void dotnet_port_expect(struct dotnet_port *port);

// As a back end's `record`. However it ends, the program is not left waiting.
bool dotnet_port_record(struct dotnet_port *port, const struct process *process,
			const struct record_options *options, struct sink sink,
			const struct operation *operation, struct record_result *result_out,
			struct profattach_error *err);

// Takes NULL.
void dotnet_port_destroy(struct dotnet_port *port);

static inline void dotnet_port_release(struct dotnet_port **port)
{
	dotnet_port_destroy(*port);
}
#define SCOPED_DOTNET_PORT SCOPED(dotnet_port_release)
