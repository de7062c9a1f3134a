// Registers generated events with LTTng-UST. Each header made with --lttng has a copy of this.
//
// LTTng's macros would make the program need liblttng-ust to start. So this opens the library if it
// is there, and hands it the same versioned descriptors as those macros do.
#ifndef PROFATTACH_GEN_LTTNG_DESCRIBE_H
#define PROFATTACH_GEN_LTTNG_DESCRIBE_H

#include <dlfcn.h>
#include <errno.h>
#include <lttng/tracepoint-types.h>
#include <lttng/ust-events.h>
#include <profattach/events.h>

enum {
	PROFATTACH_LTTNG_EMERG_ = 0,
	PROFATTACH_LTTNG_CRIT_ = 2,
	PROFATTACH_LTTNG_ERR_ = 3,
	PROFATTACH_LTTNG_WARNING_ = 4,
	PROFATTACH_LTTNG_INFO_ = 6,
	PROFATTACH_LTTNG_DEBUG_ = 14
};

// One of LTTng's fields. A list of them ends at a null name.
struct profattach_lttng_column_ {
	const char *name;
	const char *length_name; // Of the u32 before a sequence. Null for a single value.
	uint8_t size;
	char style; // Unsigned, Signed, heX, Float or Text, by that letter.
};

struct profattach_lttng_event_ {
	const char *name;
	int level;
	const struct profattach_lttng_column_ *columns;
};

struct profattach_lttng_point_ {
	struct lttng_ust_tracepoint tracepoint;
	const struct profattach_lttng_column_ *columns;
	struct lttng_ust_event_desc event;
	struct lttng_ust_tracepoint_class layout;
	const int *level;
};

struct profattach_lttng_field_ {
	struct lttng_ust_event_field field;
	struct lttng_ust_type_integer integer;
	struct lttng_ust_type_float real;
	struct lttng_ust_type_string text;
	struct lttng_ust_type_sequence sequence;
};

struct profattach_lttng_provider_ {
	int (*add_points)(struct lttng_ust_tracepoint *const *points, int count);
	int (*remove_points)(struct lttng_ust_tracepoint *const *points);
	struct lttng_ust_registered_probe *(*add_probes)(const struct lttng_ust_probe_desc *probes);
	void (*remove_probes)(struct lttng_ust_registered_probe *probes);
	void (*read_lock)(void);
	void (*read_unlock)(void);

	struct lttng_ust_probe_desc probes;
	struct lttng_ust_registered_probe *registered;
	struct lttng_ust_tracepoint **points;
	const struct lttng_ust_event_desc **events;
	struct profattach_lttng_field_ *fields;
	const struct lttng_ust_event_field **field_list;
};

// LTTng never calls a probe: it lists it at each tracepoint of that name. This one's address tells
// our entries from those of another library that has the same header.
static inline void profattach_lttng_probe_(void)
{
}

// Everything is aligned to a byte, so that a payload has no padding on any machine.
static inline const struct lttng_ust_event_field *
profattach_lttng_describe_field_(struct profattach_lttng_field_ *to,
				 const struct profattach_lttng_column_ *column)
{
	unsigned bits = column->size * 8u;
	to->field.struct_size = sizeof(to->field);
	to->field.name = column->name;
	if (column->style == 't') {
		to->text.parent.type = lttng_ust_type_string;
		to->text.struct_size = sizeof(to->text);
		to->text.encoding = lttng_ust_string_encoding_UTF8;
		to->field.type = &to->text.parent;
	} else if (column->style == 'f') {
		to->real.parent.type = lttng_ust_type_float;
		to->real.struct_size = sizeof(to->real);
		to->real.mant_dig = bits == 32 ? __FLT_MANT_DIG__ : __DBL_MANT_DIG__;
		to->real.exp_dig = bits - to->real.mant_dig;
		to->real.alignment = 8;
		to->field.type = &to->real.parent;
	} else {
		to->integer.parent.type = lttng_ust_type_integer;
		to->integer.struct_size = sizeof(to->integer);
		to->integer.size = bits;
		to->integer.alignment = 8;
		to->integer.signedness = column->style == 's';
		to->integer.base = column->style == 'x' ? 16 : 10;
		to->field.type = &to->integer.parent;
	}
	if (column->length_name) {
		to->sequence.parent.type = lttng_ust_type_sequence;
		to->sequence.struct_size = sizeof(to->sequence);
		to->sequence.elem_type = to->field.type;
		to->field.type = &to->sequence.parent;
	}
	return &to->field;
}

// Describes the columns from field number `at` on, and returns the next free number.
static inline size_t
profattach_lttng_describe_fields_(struct profattach_lttng_provider_ *provider,
				  const struct profattach_lttng_column_ *column, size_t at)
{
	for (; column->name; column++, at++) {
		if (column->length_name) {
			struct profattach_lttng_column_ length = { column->length_name,
								   PROFATTACH_NULL_, 4, 'u' };
			provider->field_list[at] =
				profattach_lttng_describe_field_(&provider->fields[at], &length);
			provider->fields[at++].field.nofilter = 1;
		}
		provider->field_list[at] =
			profattach_lttng_describe_field_(&provider->fields[at], column);
	}
	return at;
}

static inline void profattach_lttng_describe_event_(struct profattach_lttng_point_ *point,
						    const struct profattach_lttng_event_ *event,
						    const struct lttng_ust_probe_desc *probes)
{
	point->columns = event->columns;
	point->level = &event->level;
	point->tracepoint.struct_size = sizeof(point->tracepoint);
	point->tracepoint.provider_name = probes->provider_name;
	point->tracepoint.event_name = event->name;
	point->tracepoint.signature = "profattach-gen";
	point->layout.struct_size = sizeof(point->layout);
	point->layout.probe_callback = profattach_lttng_probe_;
	point->layout.signature = point->tracepoint.signature;
	point->layout.probe_desc = probes;
	point->event.struct_size = sizeof(point->event);
	point->event.event_name = event->name;
	point->event.probe_desc = probes;
	point->event.tp_class = &point->layout;
	point->event.loglevel = &point->level;
}

static inline bool profattach_lttng_find_(void *library, const char *name, void *function_out)
{
	void *function = dlsym(library, name);
	memcpy(function_out, &function, sizeof(function));
	return function != PROFATTACH_NULL_;
}

// The library is never closed, as it has threads of its own.
static inline bool profattach_lttng_open_(struct profattach_lttng_provider_ *to)
{
	void *ust = dlopen("liblttng-ust.so.1", RTLD_NOW | RTLD_GLOBAL);
	if (ust &&
	    profattach_lttng_find_(ust, "lttng_ust_tracepoint_module_register", &to->add_points) &&
	    profattach_lttng_find_(ust, "lttng_ust_tracepoint_module_unregister",
				   &to->remove_points) &&
	    profattach_lttng_find_(ust, "lttng_ust_probe_register", &to->add_probes) &&
	    profattach_lttng_find_(ust, "lttng_ust_probe_unregister", &to->remove_probes) &&
	    profattach_lttng_find_(ust, "lttng_ust_tp_rcu_read_lock", &to->read_lock) &&
	    profattach_lttng_find_(ust, "lttng_ust_tp_rcu_read_unlock", &to->read_unlock))
		return true;
	(void)dlerror(); // The program must not find our error there.
	return false;
}

#define PROFATTACH_LTTNG_ALLOCATE_(array, count)                                                   \
	((array) = PROFATTACH_CAST_(__typeof__(array), calloc(count, sizeof(*(array)))))

static inline void profattach_lttng_register_(struct profattach_lttng_provider_ *provider,
					      const struct profattach_lttng_event_ *events,
					      struct profattach_lttng_point_ *points, int count)
{
	size_t room = 1, used = 0, event_count = PROFATTACH_CAST_(size_t, count);
	for (int i = 0; i < count; i++)
		for (size_t at = 0; events[i].columns[at].name; at++)
			room += events[i].columns[at].length_name ? 2 : 1;
	if (!PROFATTACH_LTTNG_ALLOCATE_(provider->points, event_count) ||
	    !PROFATTACH_LTTNG_ALLOCATE_(provider->events, event_count) ||
	    !PROFATTACH_LTTNG_ALLOCATE_(provider->fields, room) ||
	    !PROFATTACH_LTTNG_ALLOCATE_(provider->field_list, room))
		return;
	for (int i = 0; i < count; i++) {
		size_t end = profattach_lttng_describe_fields_(provider, events[i].columns, used);
		points[i].layout.fields = provider->field_list + used;
		points[i].layout.nr_fields = end - used;
		used = end;
		profattach_lttng_describe_event_(&points[i], &events[i], &provider->probes);
		provider->points[i] = &points[i].tracepoint;
		provider->events[i] = &points[i].event;
	}
	provider->probes.struct_size = sizeof(provider->probes);
	provider->probes.event_desc = provider->events;
	provider->probes.nr_events = PROFATTACH_CAST_(unsigned, count);
	provider->probes.major = LTTNG_UST_PROVIDER_MAJOR;
	provider->probes.minor = LTTNG_UST_PROVIDER_MINOR;
	if (provider->add_points(provider->points, count) != 0)
		return;
	provider->registered = provider->add_probes(&provider->probes);
	if (!provider->registered)
		(void)provider->remove_points(provider->points);
}

static inline void profattach_lttng_load_(struct profattach_lttng_provider_ *provider,
					  const char *name,
					  const struct profattach_lttng_event_ *events,
					  struct profattach_lttng_point_ *points, int count)
{
	int errno_before = errno;
	provider->probes.provider_name = name;
	if (profattach_lttng_open_(provider))
		profattach_lttng_register_(provider, events, points, count);
	errno = errno_before;
}

// Each file that has the header calls this. A thread that still writes uses nothing freed here.
static inline void profattach_lttng_unload_(struct profattach_lttng_provider_ *provider)
{
	if (provider->registered) {
		provider->remove_probes(provider->registered);
		(void)provider->remove_points(provider->points);
	}
	free(provider->points);
	free(provider->events);
	free(provider->fields);
	free(provider->field_list);
	provider->registered = PROFATTACH_NULL_;
	provider->points = PROFATTACH_NULL_;
	provider->events = PROFATTACH_NULL_;
	provider->fields = PROFATTACH_NULL_;
	provider->field_list = PROFATTACH_NULL_;
}

#endif
