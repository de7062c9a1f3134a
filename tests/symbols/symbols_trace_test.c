// Writes traces of this very process straight into a reader, and checks the names that come out.
#include "trigger/nettrace/reader.h"
#include "trigger/symbols/elf_file.h"
#include "trigger/symbols/names.h"
#include "trigger/symbols/symbolizer.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <uchar.h>

#include <cmocka.h>

static const char runtime[] = "Microsoft-Windows-DotNETRuntime",
		  rundown[] = "Microsoft-Windows-DotNETRuntimeRundown";

static struct rig {
	struct names *names;
	struct trace_reader *reader;
	struct trace_writer *writer;
	struct process process;
	struct symbolizer *symbolizer;
	struct address_space *space;
	uint32_t thread, keys[16], key_count;
	uint64_t time_ns;
	struct profattach_error err;
} rig;

static bool event_take(void *context, const struct trace_event *event, struct profattach_error *err)
{
	(void)context, (void)err;
	if (!names_feed(rig.names, event) && event->stack)
		rig.keys[rig.key_count++] =
			names_key(rig.names, event->thread->pid, event->stack->frames[0]);
	return true;
}

static int rig_create(void **state)
{
	(void)state;
	rig = (struct rig){ names_create() };
	rig.reader = trace_reader_create("test", (struct trace_consumer){ .event = event_take });
	rig.writer = trace_writer_create(trace_reader_sink(rig.reader), 0, NULL, 0);
	rig.thread = trace_writer_thread(rig.writer, (uint32_t)getpid(), 0, NULL);
	assert_true(process_open(getpid(), &rig.process, &rig.err));
	rig.symbolizer = symbolizer_create(rig.writer);
	rig.space = address_space_create(rig.symbolizer, &rig.process, rig.thread, 0);
	return 0;
}

static void rig_finish(void)
{
	address_space_destroy(rig.space, ++rig.time_ns);
	symbolizer_destroy(rig.symbolizer);
	assert_true(trace_writer_finish(rig.writer, rig.time_ns, &rig.err));
	assert_true(trace_reader_finish(rig.reader, &rig.err));
}

static int rig_destroy(void **state)
{
	(void)state;
	process_close(&rig.process);
	trace_writer_destroy(rig.writer);
	trace_reader_destroy(rig.reader);
	names_destroy(rig.names);
	return 0;
}

static bool event_write(const char *provider, uint32_t id, struct trace_record record)
{
	uint8_t buffer[256];
	struct metadata_builder row;
	metadata_begin(&row, buffer, sizeof(buffer), provider, id, "event");
	record.metadata = trace_writer_metadata(rig.writer, buffer, metadata_finish(&row, NULL));
	record.thread = rig.thread;
	record.time_ns = ++rig.time_ns;
	return trace_writer_event(rig.writer, &record);
}

static void sample(uint64_t address)
{
	if (event_write("Test", 1, (struct trace_record){ .frame_count = 1, .frames = &address }))
		address_space_see(rig.space, &address, 1, rig.time_ns);
	symbolizer_work(rig.symbolizer, rig.time_ns);
}

static struct name_frame real_frame(size_t sample_number)
{
	assert_in_range(sample_number, 0, rig.key_count - 1);
	const struct name_frame *frames;
	size_t count = names_resolve(rig.names, rig.keys[sample_number], &frames);
	return frames[count - 1];
}

enum {
	FREE_ADDRESS = 0x10000
};

// Tells of a plugin that was at FREE_ADDRESS and is gone, and returns its exported function there.
static uint64_t plugin_notice(const char *name, const char *path_given)
{
	char path[4096];
	SCOPED_FREE char *own = realpath("/proc/self/exe", NULL);
	(void)snprintf(path, sizeof(path), "%.*s/%s", (int)(strrchr(own, '/') - own), own, name);
	void *library = dlopen(path, RTLD_NOW);
	struct link_map *map;
	assert_int_equal(dlinfo(library, RTLD_DI_LINKMAP, &map), 0);
	uint64_t offset = *(uint64_t *)dlsym(library, "plugin_functions") - map->l_addr;
	dlclose(library);

	SCOPED_ELF_FILE struct elf_file file = ELF_FILE_NONE;
	assert_true(elf_file_open(path_locate(AT_FDCWD, path), &file));
	path_given = path_given ? path_given : path;
	struct module_notice notice = { FREE_ADDRESS, FREE_ADDRESS + 0x5000, FREE_ADDRESS,
					.path_size = (uint32_t)strlen(path_given) };
	for (const char *digit = file.build_id; *digit; digit += 2)
		notice.build_id[notice.build_id_size++] =
			(uint8_t)strtoul((char[]){ digit[0], digit[1], '\0' }, NULL, 16);
	SCOPED_BYTES struct bytes bytes = { 0 };
	bytes_append(&bytes, &notice, sizeof(notice));
	bytes_append(&bytes, path_given, notice.path_size);
	for (size_t size = 0; size <= bytes.size; size++)
		address_space_notice(rig.space, bytes.data, size, rig.time_ns);
	return FREE_ADDRESS + offset;
}

static void libraries_that_took_turns_at_one_address_keep_their_own_names(void **state)
{
	(void)state;
	uint64_t address = plugin_notice("symbols_red.so", NULL);
	sample(address);
	assert_int_equal(plugin_notice("symbols_blue.so", NULL), address);
	sample(address);
	sample(plugin_notice("symbols_red.so", NULL));
	sample((uint64_t)rig_create);
	rig_finish();

	assert_string_equal(real_frame(0).function, "red_exported");
	assert_string_equal(real_frame(1).function, "blue_exported");
	assert_int_equal(rig.keys[2], rig.keys[0]);
	assert_string_equal(real_frame(3).function, "rig_create");
	assert_string_equal(names_process(rig.names, (uint32_t)getpid()), rig.process.name);
}

static void a_library_whose_file_is_gone_keeps_its_build_id_and_offset(void **state)
{
	(void)state;
	uint64_t address = plugin_notice("symbols_red.so", "/dev/zero");
	sample(address);
	rig_finish();

	struct name_frame frame = real_frame(0);
	assert_true(frame.unnamed);
	assert_int_equal(frame.offset, address - FREE_ADDRESS);
	assert_int_equal(strlen(frame.build_id), 40);
}

static void payload_write(const char *provider, uint32_t id, const void *fixed, size_t size,
			  const char16_t *texts)
{
	SCOPED_BYTES struct bytes payload = { 0 };
	bytes_append(&payload, fixed, size);
	for (; *texts; texts++)
		BYTES_APPEND(&payload, char16_t, *texts == '|' ? 0 : *texts);
	(void)event_write(provider, id,
			  (struct trace_record){ .payload = payload.data,
						 .payload_size = (uint32_t)payload.size });
}

static void method_write(const char *provider, uint32_t id, uint64_t start, const char16_t *texts)
{
	struct __attribute__((packed)) {
		uint64_t method, module, start;
		uint32_t size, token, flags;
	} fixed = { start, 7, start, 0x40 };
	payload_write(provider, id, &fixed, sizeof(fixed), texts);
}

static void managed_code_is_named_by_the_method_that_was_there_at_the_time(void **state)
{
	(void)state;
	sample(FREE_ADDRESS);
	sample(FREE_ADDRESS + 0x13f);
	sample(FREE_ADDRESS + 0x140);
	method_write(runtime, 144, FREE_ADDRESS, u"dynamicClass|Old|void  ()|");
	method_write(runtime, 143, FREE_ADDRESS, u"dynamicClass|New|void  ()|");
	sample(FREE_ADDRESS);
	method_write(rundown, 144, FREE_ADDRESS + 0x100,
		     u"Shop.Cart|Größe|instance bool  (int32)|");
	payload_write(rundown, 154, (uint64_t[]){ 7, 8, 0 }, 24, u"C:\\app\\Shop.Core.DLL||");
	rig_finish();

	assert_string_equal(real_frame(0).function, "dynamicClass.Old()");
	assert_string_equal(real_frame(1).function, "Shop.Cart.Größe(int32)");
	assert_string_equal(real_frame(1).module, "Shop.Core");
	assert_true(real_frame(1).managed);
	assert_true(real_frame(2).unnamed);
	assert_string_equal(real_frame(3).function, "dynamicClass.New()");
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_create, rig_destroy)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(libraries_that_took_turns_at_one_address_keep_their_own_names),
		RIG_TEST(a_library_whose_file_is_gone_keeps_its_build_id_and_offset),
		RIG_TEST(managed_code_is_named_by_the_method_that_was_there_at_the_time),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
