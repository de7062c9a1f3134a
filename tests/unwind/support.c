// The helpers of support.h.
#include "tests/unwind/support.h"

#include <dlfcn.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unwind.h>

const char *const shape_builds[] = { "shapes", "shapes_fp", "shapes_debug", "shapes_hardened" };

struct reference {
	struct trace *trace;
	bool awaits_signal, whole;
	int skip;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
	struct reference *reference = argument;
	struct trace *trace = reference->trace;
	int interrupted;
	uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
	reference->awaits_signal &= !interrupted;
	reference->whole = pc == 0;
	if (reference->awaits_signal || reference->skip-- > 0 || pc == 0)
		return _URC_NO_REASON;
	if (trace->count == STACK_DEPTH_MAX)
		return _URC_END_OF_STACK;
	if (interrupted && trace->count)
		trace->frames[trace->count - 1]++; // The signal's return code is not after a call.
	trace->frames[trace->count++] = pc - !interrupted;
	return _URC_NO_REASON;
}

NOINLINE bool trace_reference(bool from_signal, struct trace *trace_out)
{
	struct reference reference = { trace_out, from_signal, .skip = from_signal ? 0 : 2 };
	trace_out->count = 0;
	(void)_Unwind_Backtrace(add_frame, &reference);
	return reference.whole;
}

NOINLINE void trace_here(void *trace_out)
{
	struct trace *trace = trace_out;
	trace->count = unwind_here(1, trace->frames, STACK_DEPTH_MAX);
}

NOINLINE void count_disagreement(void *count)
{
	static __thread struct trace ours, theirs;
	ours.count = unwind_here(1, ours.frames, STACK_DEPTH_MAX);
	if (trace_reference(false, &theirs) && trace_equal(&ours, &theirs))
		return;
	if (++*(size_t *)count == 1) {
		trace_print("ours", &ours);
		trace_print("libgcc", &theirs);
	}
}

bool trace_equal(const struct trace *a, const struct trace *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (a->frames[i] != b->frames[i])
			return false;
	return a->count == b->count;
}

uintptr_t trace_last(const struct trace *trace)
{
	return trace->count ? trace->frames[trace->count - 1] : 0;
}

bool trace_is_whole(const struct trace *trace)
{
	return trace_last(trace) >= STACK_MARK_END;
}

void trace_print(const char *title, const struct trace *trace)
{
	print_error("%s, %zu frames:\n", title, trace->count);
	for (size_t i = 0; i < trace->count && i < 24; i++) {
		Dl_info info = { .dli_fname = "" };
		(void)dladdr((void *)trace->frames[i], &info);
		print_error("  %s+%#lx %s\n", info.dli_fname,
			    trace->frames[i] - (uintptr_t)info.dli_fbase,
			    info.dli_sname ? info.dli_sname : "");
	}
}

void *library_open(const char *name)
{
	char path[PATH_MAX];
	(void)snprintf(path, sizeof(path), MODULES "unwind_%s.so", name);
	void *library = dlopen(path, RTLD_LAZY);
	if (!library)
		fail_msg("%s", dlerror());
	return library;
}

caller library_caller(void *library, const char *name)
{
	caller function = (caller)dlsym(library, name);
	if (!function)
		fail_msg("%s", dlerror());
	return function;
}

void on_signal(int number, int flags, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };
	assert_int_equal(sigaction(number, &action, NULL), 0);
}

void assert_in_child(bool (*body)(void))
{
	pid_t child = fork();
	if (child == 0) {
		(void)signal(SIGSEGV, SIG_DFL);
		(void)syscall(SYS_exit_group, !body());
	}
	int status = -1;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

bool filter_system_call(int number, bool others, uint32_t action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, others, !others),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { COUNT_OF(code), code };
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

uint64_t random_next(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return *state >> 32 | *state << 32;
}

size_t rounds(size_t usual)
{
	const char *factor = getenv("PROFATTACH_STRESS");
	return factor ? usual * strtoul(factor, NULL, 10) : usual;
}

int start_unwinder(void **state)
{
	(void)state;
	return unwind_start() ? 0 : -1;
}
