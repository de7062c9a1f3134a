// The host table of profattach/profiler.h.
#include "agent/host/profiler.h"

#include "agent/events/registry.h"
#include "agent/guest/loader_gate.h"
#include "agent/guest/private.h"
#include "agent/heap/watch.h"
#include "agent/host/worker.h"
#include "agent/sampling/threads.h"
#include "agent/sampling/view.h"
#include "agent/unwind/unwind.h"
#include "common/clock.h"

#include <errno.h>
#include <link.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

_Static_assert(PROFATTACH_STACK_MAX == STACK_DEPTH_MAX && PROFATTACH_FRAME_MARKS == STACK_MARK_END,
	       "the public header repeats these");

#define TICK_INTERVAL_MIN_NS (100 * NS_PER_US)
#define TICK_INTERVAL_MAX_NS (UINT64_MAX / 2)

static struct profiler *profiler_of(const struct profattach_host *host)
{
	return (struct profiler *)host;
}

__attribute__((format(printf, 2, 3))) static void error_give(const struct profattach_host *host,
							     const char *format, ...)
{
	struct outcome *refusal = profiler_of(host)->refusal;
	va_list arguments;
	va_start(arguments, format);
	if (refusal)
		(void)vsnprintf(refusal->text, sizeof(refusal->text), format, arguments);
	va_end(arguments);
}

static void request_detach(const struct profattach_host *host)
{
	atomic_store(&profiler_of(host)->leaving, true);
	worker_wake();
}

static int sample_cpu(const struct profattach_host *host, uint32_t hz,
		      void (*on_sample)(const struct profattach_sample *sample))
{
	struct profiler *profiler = profiler_of(host);
	if (!profiler->refusal || profiler->sampler)
		return EINVAL;
	int error = sampler_create(hz, on_sample, &profiler->sampler);
	if (error)
		error_give(host, "cannot sample: %s",
			   error == EBUSY ? "four profilers are sampling already"
					  : strerror(error));
	return error;
}

static int watch_heap(const struct profattach_host *host, uint64_t mean_bytes,
		      void (*on_alloc)(const struct profattach_allocation *allocation),
		      void (*on_free)(const void *address))
{
	struct profiler *profiler = profiler_of(host);
	if (!profiler->refusal || !on_alloc || !on_free) {
		error_give(host, "watch_heap needs both callbacks, and must be called from attach");
		return EINVAL;
	}
	int error = heap_watch_create(host, mean_bytes, on_alloc, on_free);
	profiler->watches_heap |= !error;
	return error;
}

static void every(const struct profattach_host *host, uint64_t interval_ns, void (*tick)(void))
{
	struct profiler *profiler = profiler_of(host);
	profiler->tick = tick;
	profiler->tick_interval_ns = interval_ns < TICK_INTERVAL_MIN_NS	  ? TICK_INTERVAL_MIN_NS
				     : interval_ns > TICK_INTERVAL_MAX_NS ? TICK_INTERVAL_MAX_NS
									  : interval_ns;
	profiler->next_tick_ns = clock_now_ns() + profiler->tick_interval_ns;
}

struct thread_query {
	int *tids;
	size_t capacity, count;
};

static void threads_copy(void *context)
{
	struct thread_query *query = context;
	const pid_t *tids;
	query->count = threads_list(&tids, NULL);
	for (size_t i = 0; i < query->count && i < query->capacity; i++)
		query->tids[i] = tids[i];
}

static size_t threads(int *tids, size_t capacity)
{
	struct thread_query query = { tids, capacity };
	(void)private_call(threads_copy, &query);
	return query.count;
}

struct module_query {
	void (*visit)(const struct profattach_module *module, void *context);
	void *context;
};

static int module_visit(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)size;
	struct profattach_module module = { info->dlpi_name, UINTPTR_MAX, 0, info->dlpi_addr };
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uintptr_t start = module.bias + segment->p_vaddr, end = start + segment->p_memsz;
		if (segment->p_type == PT_LOAD && start < module.start)
			module.start = start;
		if (segment->p_type == PT_LOAD && end > module.end)
			module.end = end;
	}
	const struct module_query *query = context;
	query->visit(&module, query->context);
	return 0;
}

static void modules(void (*visit)(const struct profattach_module *module, void *context),
		    void *context)
{
	loader_gate_enter();
	(void)dl_iterate_phdr(module_visit, &(struct module_query){ visit, context });
	loader_gate_leave();
}

static struct profattach_provider *provider_register(const struct profattach_host *host,
						     const struct profattach_provider_info *info)
{
	struct profiler *profiler = profiler_of(host);
	errno = ENOSPC;
	struct profattach_provider *provider = profiler->provider_count < PROFILER_PROVIDERS_MAX
						       ? profattach_provider_register(info)
						       : NULL;
	if (!provider)
		return NULL;
	profiler->providers[profiler->provider_count++] = provider;
	if (profiler->recording != NO_RECORDING)
		registry_bind(provider, profiler->recording);
	return provider;
}

static bool note_register(struct profiler *profiler)
{
	static const struct profattach_provider_info notes = { .size = sizeof(notes),
							       .name = "Profattach.Profiler" };
	static const struct profattach_field text = { "Text", PROFATTACH_TYPE_STR };
	static const struct profattach_event_info note = {
		.size = sizeof(note), .id = 1, .name = "note", .field_count = 1, .fields = &text
	};
	struct profattach_provider *provider = provider_register(&profiler->host, &notes);
	return provider && profattach_event_register(provider, &note, &profiler->note);
}

__attribute__((format(printf, 2, 3))) static void note_write(const struct profattach_host *host,
							     const char *format, ...)
{
	struct profiler *profiler = profiler_of(host);
	if (!profiler->has_note && !(profiler->has_note = note_register(profiler)))
		return;
	struct {
		uint16_t size;
		char text[1024];
	} payload = { 0 };
	va_list arguments;
	va_start(arguments, format);
	(void)vsnprintf(payload.text, sizeof(payload.text), format, arguments);
	va_end(arguments);
	payload.size = (uint16_t)strlen(payload.text);
	profattach_event_write_stack(&profiler->note, &payload, sizeof(payload.size) + payload.size,
				     NULL, 0, getpid());
}

void services_provide(struct profiler *profiler)
{
	(void)unwind_start();
	profiler->host = (struct profattach_host){
		.size = sizeof(profiler->host),
		.error = error_give,
		.request_detach = request_detach,
		.sample_cpu = sample_cpu,
		.every = every,
		.stack = unwind_here,
		.threads = threads,
		.thread_cpu_ns = view_cpu_ns,
		.thread_view = view_take,
		.modules = modules,
		.provider_register = provider_register,
		.event_register = profattach_event_register,
		.event_write = profattach_event_write_stack,
		.note = note_write,
		.watch_heap = watch_heap,
	};
}

bool services_quiesce(struct profiler *profiler)
{
	profiler->tick = NULL;
	if (profiler->sampler && sampler_destroy(profiler->sampler))
		profiler->sampler = NULL;
	if (profiler->watches_heap && heap_watch_destroy())
		profiler->watches_heap = false;
	return !profiler->sampler && !profiler->watches_heap;
}

void services_withdraw(struct profiler *profiler)
{
	while (profiler->provider_count)
		profattach_provider_unregister(profiler->providers[--profiler->provider_count]);
}
