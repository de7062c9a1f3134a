// Checks that a thread is one of glibc's, on its own stack, and in no critical section.
#include "trigger/load/thread_state.h"

#include <linux/rseq.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

enum {
	CODE_SEGMENT_64 = 0x33,
	FLAG_TRAP = 1 << 8,
	DESCRIPTOR_WORDS_MAX = 1024,
	DESCRIPTOR_SLACK = 8192, // From its end to the end of the stack, for alignment.
	SCAN_CHUNK = 32 << 10,
	STACK_GUARD_GAP = 1 << 20
};

// The kernel would not restart the sequence, as it finds the thread in the stub.
static bool in_restartable_sequence(struct program *program, const struct tracee *tracee)
{
	struct __ptrace_rseq_configuration registered = { 0 };
	// Before Linux 5.13, only glibc's own registration can be found.
	if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tracee->tid, sizeof(registered), &registered) <
	    0) {
		uint64_t offset = 0;
		(void)program_read(program, image_symbol(program->loader, "__rseq_offset").start,
				   &offset, sizeof(offset));
		registered.rseq_abi_pointer = tracee->registers.fs_base + offset;
	}
	uint64_t current;
	struct rseq_cs section;
	return program_read(program, registered.rseq_abi_pointer + offsetof(struct rseq, rseq_cs),
			    &current, sizeof(current)) &&
	       program_read(program, current, &section, sizeof(section)) &&
	       tracee->registers.rip - section.start_ip < section.post_commit_offset;
}

// A descriptor lies at the top of its thread's stack, and holds that stack's address, size and
// guard size in a row. No symbol says where, but no other three words fit.
static struct range created_stack(const uint64_t *words, size_t count, uint64_t descriptor)
{
	uint64_t descriptor_end = descriptor + count * sizeof(*words);
	for (size_t i = 0; i + 2 < count; i++) {
		uint64_t start = words[i], size = words[i + 1], guard = words[i + 2];
		if (start && start < descriptor && size < start &&
		    start + size - descriptor_end < DESCRIPTOR_SLACK && guard < descriptor - start)
			return (struct range){ start + guard, descriptor };
	}
	return (struct range){ 0 };
}

struct range first_stack(const struct program *program)
{
	SCOPED_BYTES struct bytes limits = { 0 };
	static const char key[] = "Max stack size";
	const char *line = process_read(program->process, "limits", &limits)
				   ? strstr((char *)limits.data, key)
				   : NULL;
	uint64_t limit = line ? strtoull(line + strlen(key), NULL, 10) : 0; // 0 if unlimited.
	uint64_t floor = 0;
	FOR_EACH (const struct mapping, mapping, &program->maps.mappings) {
		if (strcmp(mapping->path, "[stack]") != 0) {
			floor = mapping->end + STACK_GUARD_GAP;
			continue;
		}
		if (limit && limit < mapping->end && mapping->end - limit > floor)
			floor = mapping->end - limit;
		return (struct range){ floor < mapping->start ? floor : mapping->start,
				       mapping->end };
	}
	return (struct range){ 0 };
}

uint64_t stack_deepest_use(const struct program *program, struct range stack)
{
	// The main thread's stack may have grown since the mappings were read.
	SCOPED(maps_release) struct maps maps = { 0 };
	const struct mapping *mapping =
		maps_read(program->process, &maps) ? maps_at(&maps, stack.end - 1) : NULL;
	if (!mapping)
		return 0;
	uint8_t chunk[SCAN_CHUNK];
	for (uint64_t at = MAX(stack.start, mapping->start); at < stack.end; at += sizeof(chunk)) {
		static const uint8_t zeros[SCAN_CHUNK];
		size_t size = MIN(sizeof(chunk), stack.end - at), used = 0;
		if (!program_read(program, at, chunk, size))
			return 0;
		if (memcmp(chunk, zeros, size) == 0)
			continue;
		while (!chunk[used])
			used++;
		return at + used;
	}
	return 0;
}

struct thread_state thread_state_read(struct program *program, const struct tracee *tracee,
				      const struct bytes *status, uint32_t tid_offset,
				      uint32_t descriptor_size)
{
	const struct user_regs_struct *registers = &tracee->registers;
	if (registers->cs != CODE_SEGMENT_64 || registers->eflags & FLAG_TRAP ||
	    strstr(process_status_field(status, "x86_Thread_features"), "shstk"))
		return (struct thread_state){ "using a shadow stack, or another processor mode" };
	uint64_t words[DESCRIPTOR_WORDS_MAX];
	pid_t tid = 0;
	if (descriptor_size <= sizeof(words) && tid_offset + sizeof(tid) <= descriptor_size &&
	    program_read(program, registers->fs_base, words, descriptor_size))
		memcpy(&tid, (char *)words + tid_offset, sizeof(tid));
	// A child of vfork has its parent's descriptor.
	if (!tid || tid != process_status_inner_id(status))
		return (struct thread_state){ "not set up by the C library, as after vfork" };
	if (in_restartable_sequence(program, tracee))
		return (struct thread_state){ "in a restartable sequence" };

	struct range stack =
		created_stack(words, descriptor_size / sizeof(words[0]), registers->fs_base);
	if (!stack.end)
		stack = first_stack(program);
	if (!range_holds(stack, registers->rsp))
		return (struct thread_state){ "on a stack of the program's own making" };
	return (struct thread_state){ .stack = stack };
}
