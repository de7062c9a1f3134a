// The methods and modules that a .NET runtime's events describe. Zero is a valid empty value.
#pragma once

#include "trigger/nettrace/event.h"
#include "trigger/symbols/names.h"
#include "trigger/symbols/spans.h"

enum managed_kind {
	MANAGED_NONE,
	MANAGED_METHOD_LOAD,
	MANAGED_METHOD_UNLOAD,
	MANAGED_METHOD_RUNDOWN,
	MANAGED_MODULE,
	MANAGED_DOMAIN_MODULE,
	MANAGED_KINDS
};

struct managed {
	struct spans code; // Method numbers, by process.
	struct bytes methods;
	struct intern module_ids;
	struct bytes modules;
	struct bytes texts;
};

void managed_release(struct managed *managed);

enum managed_kind managed_kind_of(const struct trace_metadata *metadata);

// True when a method's code was given up or replaced. *code_out is then that code and its method.
bool managed_feed(struct managed *managed, uint32_t process, enum managed_kind kind,
		  const struct trace_event *event, struct span *code_out);

// The number, from 1, of the latest method at that address, or 0.
uint32_t managed_find(const struct managed *managed, uint32_t process, uint64_t address);

// Fills in the function and module, whose texts are valid until the next event.
void managed_describe(const struct managed *managed, uint32_t method, struct name_frame *frame);
