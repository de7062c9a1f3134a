// Modules are announced, and never mistaken for those that had their addresses before.
#include "common/clock.h"
#include "tests/unwind/support.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/time.h>

static struct trace trace;
static size_t disagreements;

// The last notice that covered `watched`.
static struct {
	uintptr_t watched;
	size_t count;
	bool refuse;
	uint64_t bias;
	uint32_t build_id_size;
	char path[PATH_MAX + 1];
} heard;

static bool listen_for_watched(const struct module_notice *module)
{
	if (heard.watched < module->start || heard.watched >= module->end)
		return true;
	heard.count++;
	heard.bias = module->bias;
	heard.build_id_size = module->build_id_size;
	memcpy(heard.path, module->path, module->path_size);
	heard.path[module->path_size] = '\0';
	errno = EDOM;
	return !heard.refuse;
}

static void watch(const void *address)
{
	heard.watched = (uintptr_t)address;
	heard.count = 0;
}

static void walk_often(caller through)
{
	for (int repeat = 0; repeat < 50; repeat++)
		through(count_disagreement, &disagreements);
}

static NOINLINE void call_directly(callback inner, void *argument)
{
	inner(argument);
	KEEP_FRAME();
}

static void a_module_is_announced_once_until_forgotten_or_while_refused(void **state)
{
	(void)state;
	watch(call_directly);
	unwind_observe_modules(listen_for_watched);

	walk_often(call_directly);
	assert_int_equal(heard.count, 1);
	assert_string_equal(heard.path, "");

	heard.refuse = true;
	unwind_forget();
	errno = 0;
	walk_often(call_directly);
	assert_int_equal(errno, 0);
	assert_in_range(heard.count, 51, SIZE_MAX);

	heard.refuse = false;
	heard.count = 0;
	walk_often(call_directly);
	assert_int_equal(heard.count, 1);
	assert_int_equal(disagreements, 0);
}

static void assert_replacements_are_noticed(const char *first, const char *second, size_t id_size)
{
	char folder[] = "/tmp/profattach-test-XXXXXX", path[64], target[PATH_MAX];
	assert_non_null(mkdtemp(folder));
	(void)snprintf(path, sizeof(path), "%s/plugin.so", folder);
	unwind_observe_modules(listen_for_watched);
	size_t same_address = 0;

	for (int round = 0; round < 20; round++) {
		(void)snprintf(target, sizeof(target), MODULES "unwind_%s.so",
			       round % 2 ? first : second);
		assert_int_equal(symlink(target, path), 0);
		void *library = dlopen(path, RTLD_NOW);
		assert_int_equal(unlink(path), 0);
		caller plugin = library_caller(library, "plugin_call");
		same_address += heard.watched == (uintptr_t)plugin;
		watch(plugin);

		walk_often(plugin);

		assert_int_equal(heard.count, 1);
		assert_string_equal(heard.path, path);
		assert_int_equal(heard.bias, ((struct link_map *)library)->l_addr);
		assert_int_equal(heard.build_id_size, id_size);
		assert_int_equal(dlclose(library), 0);
	}

	assert_int_equal(rmdir(folder), 0);
	assert_in_range(same_address, 10, 20);
	assert_int_equal(disagreements, 0);
}

static void a_rebuilt_library_at_the_same_path_and_address_gets_new_rules_and_a_notice(void **state)
{
	(void)state;
	assert_replacements_are_noticed("small", "large", 20);
	assert_replacements_are_noticed("small_no_id", "large_no_id", 0);
}

static void loading_one_library_does_not_announce_the_others_again(void **state)
{
	(void)state;
	void *staying = library_open("small");
	caller plugin = library_caller(staying, "plugin_call");
	watch(plugin);
	unwind_observe_modules(listen_for_watched);

	for (int round = 0; round < 5; round++) {
		walk_often(plugin);
		assert_int_equal(dlclose(library_open("large")), 0);
	}

	assert_int_equal(heard.count, 1);
	assert_int_equal(dlclose(staying), 0);
}

static atomic_bool stopping;
static atomic_size_t samples, cut_samples, wrong_walks;
static _Atomic uintptr_t doomed_pc;

static void sample(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	uintptr_t frames[128];
	size_t count = unwind_context(context, frames, COUNT_OF(frames));
	cut_samples += frames[count - 1] < STACK_MARK_END;
	samples++;
}

static void check_and_publish(void *unused)
{
	(void)unused;
	size_t wrong = 0;
	doomed_pc = (uintptr_t)__builtin_return_address(0);
	count_disagreement(&wrong);
	wrong_walks += wrong;
}

static void churn(const char *name)
{
	void *library = library_open(name);
	library_caller(library, "plugin_call")(check_and_publish, NULL);
	(void)dlclose(library);
}

static int ignore_module(struct dl_phdr_info *info, size_t size, void *unused)
{
	return !info || !size || unused;
}

static void *keep_busy(void *job)
{
	while (!stopping) {
		if (job == (void *)0) {
			churn("small");
			churn("large");
		} else if (job == (void *)1) {
			churn("large_no_id");
			churn("small_no_id");
		} else if (job == (void *)2) {
			throw_through();
			(void)dl_iterate_phdr(ignore_module, NULL);
		} else {
			// Junk that points into a library just as it is being unloaded.
			ucontext_t context = { 0 };
			context.uc_mcontext.gregs[REG_RIP] = (greg_t)doomed_pc;
			context.uc_mcontext.gregs[REG_RSP] = (greg_t)&context;
			trace.count = unwind_context(&context, trace.frames, STACK_DEPTH_MAX);
		}
	}
	return NULL;
}

static void threads_that_throw_load_and_unload_are_sampled_without_harm(void **state)
{
	(void)state;
	pthread_t threads[4];
	unwind_observe_modules(NULL);
	on_signal(SIGUSR1, SA_RESTART, sample);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, keep_busy, (void *)i), 0);

	uint64_t deadline_ns = clock_now_ns() + rounds(60) * NS_PER_S;
	for (size_t i = 0; samples < rounds(2000) && clock_now_ns() < deadline_ns; i++) {
		assert_int_equal(pthread_kill(threads[i % COUNT_OF(threads)], SIGUSR1), 0);
		(void)usleep(50);
	}
	stopping = true;
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);

	assert_int_equal(wrong_walks, 0);
	assert_in_range(samples, rounds(2000), SIZE_MAX);
	// A library's _init and _fini have no unwind data.
	assert_in_range(cut_samples, 0, samples / 5);
	print_message("%zu of %zu samples were cut\n", (size_t)cut_samples, (size_t)samples);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_module_is_announced_once_until_forgotten_or_while_refused),
		cmocka_unit_test(
			a_rebuilt_library_at_the_same_path_and_address_gets_new_rules_and_a_notice),
		cmocka_unit_test(loading_one_library_does_not_announce_the_others_again),
		cmocka_unit_test(threads_that_throw_load_and_unload_are_sampled_without_harm),
	};
	return cmocka_run_group_tests(tests, start_unwinder, NULL);
}
