// Puts the stub in a process, and sends returning calls through it.
#include "trigger/load/stub.h"

#include <sys/platform/x86.h>

extern const uint8_t stub_start[], stub_enter[], stub_thread[], stub_value[], stub_copy[],
	stub_interrupts[], stub_gate[], stub_rest[], stub_resting[], stub_gate_pointer[],
	stub_detours[], stub_end[];

enum {
	PADDING_MAX = 4096,
	CALL_OPCODE = 0xe8
};

struct __attribute__((packed)) detour {
	uint8_t opcode;
	int32_t distance;
	uint64_t return_address;
};

static uint64_t offset_of(const uint8_t *label)
{
	return (uintptr_t)label - (uintptr_t)stub_start;
}

// Other tools, and other versions of this one, may have used the end of the padding.
static uint64_t room_find(const struct program *program, struct range padding)
{
	static const uint8_t zeros[PADDING_MAX];
	uint8_t found[PADDING_MAX];
	uint64_t size = offset_of(stub_end);
	for (uint64_t end = padding.end; end - padding.start >= size; end -= size)
		if (program_read(program, end - size, found, size) &&
		    (memcmp(found, zeros, size) == 0 ||
		     memcmp(found, stub_start, offset_of(stub_gate_pointer)) == 0))
			return end - size;
	return 0;
}

bool stub_place(struct program *program, struct stub *stub_out, struct profattach_error *err)
{
	uint64_t at = room_find(program, program->loader->padding);
	// These were all loaded at the start, and so are never unloaded.
	for (struct image *image = program->images; image && !at; image = image->next)
		at = room_find(program, image->padding);
	if (program_is_gone(program))
		return fail_program_gone(program, err);
	if (!at || !CPU_FEATURE_ACTIVE(XSAVE))
		return fail(err, PROFATTACH_UNSUPPORTED, 0, "use 'perf', " OR_USE_RUN,
			    "process %d cannot run the loading code: %s", program->process->pid,
			    at ? "the processor lacks XSAVE" : "its libraries have no room for it");
	*stub_out = (struct stub){ .code = { at, at + offset_of(stub_end) },
				   .enter = at + offset_of(stub_enter),
				   .thread = at + offset_of(stub_thread),
				   .value = at + offset_of(stub_value),
				   .copy = at + offset_of(stub_copy),
				   .interrupts = at + offset_of(stub_interrupts),
				   .gate = at + offset_of(stub_gate),
				   .gate_pointer = at + offset_of(stub_gate_pointer) };
	return true;
}

bool stub_install(const struct program *program, const struct stub *stub,
		  struct profattach_error *err)
{
	return program_write(program, stub->code.start, stub_start, offset_of(stub_gate_pointer)) ||
	       fail(err, PROFATTACH_NOT_PERMITTED, 0,
		    "check the kernel's proc_mem.force_override setting, " OR_USE_RUN,
		    "the kernel does not let a debugger write to the code of process %d",
		    program->process->pid);
}

bool stub_detour(const struct program *program, const struct stub *stub, uint64_t slot)
{
	struct detour wanted = { .opcode = CALL_OPCODE }, found;
	uint64_t return_address;
	if (!program_read(program, slot, &return_address, sizeof(return_address)))
		return false;
	wanted.return_address = return_address;
	// A detour is never rewritten, as some thread may still be on its way there.
	for (uint64_t at = stub->code.start + offset_of(stub_detours); at < stub->code.end;
	     at += DETOUR_SIZE) {
		wanted.distance = (int32_t)(stub->code.start + offset_of(stub_rest) -
					    (at + offsetof(struct detour, return_address)));
		if (program_read(program, at, &found, sizeof(found)) &&
		    (!found.opcode || found.return_address == return_address))
			return program_write(program, at, &wanted, sizeof(wanted)) &&
			       program_write(program, slot, &at, sizeof(at));
	}
	return false;
}

void stub_leave_detour(const struct program *program, const struct stub *stub,
		       struct tracee *tracee)
{
	struct {
		uint64_t result, return_address;
	} pushed;
	struct user_regs_struct returned = tracee->registers;
	if (returned.rip != stub->code.start + offset_of(stub_resting) ||
	    !program_read(program, returned.rsp, &pushed, sizeof(pushed)))
		return;
	returned.rax = pushed.result;
	returned.rip = pushed.return_address;
	returned.rsp += sizeof(pushed);
	returned.orig_rax = UINT64_MAX;
	if (tracee_set_registers(tracee, &returned))
		tracee->registers = returned;
}
