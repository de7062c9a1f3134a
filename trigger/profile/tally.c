// Turns events into tallies. This is the path that every event takes, so names are left for later.
#include "trigger/profile/state.h"
#include "trigger/symbols/names.h"

enum {
	NOTES_MAX = 100
};

static inline struct tally *tally_at(const struct collector *collector, uint32_t number)
{
	return &BYTES_ITEMS(struct tally, &collector->tallies)[number];
}

static uint32_t stack_add(struct collector *collector, const struct trace_stack *stack,
			  uint32_t pid)
{
	size_t size = stack->frame_count * sizeof(uint32_t);
	collector->scratch.size = 0;
	uint32_t *keys = bytes_reserve(&collector->scratch, size);
	if (!keys)
		return INTERN_NONE;
	for (uint32_t i = 0; i < stack->frame_count; i++) {
		keys[i] = names_key(collector->keys, pid, stack->frames[i]);
		if (keys[i] == NAME_KEY_NONE)
			return INTERN_NONE;
	}
	return intern_add(&collector->stacks, keys, size);
}

// What is kept in the `note` of the reader's stack.
struct __attribute__((may_alias)) stack_note {
	uint32_t stamp, pid; // When the addresses were last looked up, and in which process.
	uint32_t stack;
	uint32_t tally; // The last one that it was in, plus one.
};
_Static_assert(sizeof(struct stack_note) <= sizeof((struct trace_stack){ 0 }.note), "no room");

static inline struct stack_note *stack_find(struct collector *collector,
					    const struct trace_event *event)
{
	struct stack_note *note = (void *)event->stack->note;
	uint32_t pid = event->thread->pid;
	uint32_t stamp = (uint32_t)(1 + names_epoch(collector->keys) + collector->resets);
	if (note->stamp != stamp || note->pid != pid)
		*note = (struct stack_note){ stamp, pid, stack_add(collector, event->stack, pid) };
	return note;
}

static inline bool tally_is(const struct collector *collector, uint32_t number_plus_one,
			    const struct tally_key *key)
{
	if (!number_plus_one)
		return false;
	// Wider loads than the stores that have just made the key would stall.
	const struct tally_key *known = &tally_at(collector, number_plus_one - 1)->key;
	return !((known->thread ^ key->thread) | (known->kind ^ key->kind) |
		 (known->stack ^ key->stack) | (known->wait ^ key->wait));
}

static inline uint32_t *recent_tally(struct collector *collector, const struct tally_key *key)
{
	uint32_t hash = key->thread * 0x85ebca6bU + key->kind * 0xc2b2ae35U +
			key->stack * 0x9e3779b1U + key->wait * 0x27d4eb2fU;
	return &collector->recent_tallies[hash >> (32 - RECENT_TALLY_BITS)];
}

// Plus one; 0 when out of memory.
static uint32_t tally_find(struct collector *collector, const struct tally_key *key)
{
	uint32_t *recent = recent_tally(collector, key);
	if (tally_is(collector, *recent, key))
		return *recent;
	uint32_t number = intern_add(&collector->tally_keys, key, sizeof(*key));
	if (number == BYTES_COUNT(struct tally, &collector->tallies))
		BYTES_APPEND(&collector->tallies, struct tally, .key = *key);
	return *recent = collector->tallies.failed ? 0 : number + 1;
}

static void run_add(struct collector *collector, uint32_t number, enum measure kind, uint64_t value)
{
	struct bytes *runs = &collector->runs;
	uint32_t thread = tally_at(collector, number)->key.thread;
	uint32_t *last =
		&BYTES_ITEMS(struct known_thread, &collector->threads)[thread].last_runs[kind];
	if (*last && BYTES_ITEMS(struct profile_run, runs)[*last - 1].entry == number) {
		BYTES_ITEMS(struct profile_run, runs)[*last - 1].value += value;
		return;
	}
	BYTES_APPEND(runs, struct profile_run, number, kind, value);
	*last = (uint32_t)BYTES_COUNT(struct profile_run, runs);
	if (*last > PROFILE_RUNS_MAX || runs->failed) {
		collector->keeps_runs = false;
		bytes_release(runs);
		runs->size = 0;
	}
}

// Adds the `value` nanoseconds that ended at `end_ns`.
static inline bool span_add(struct collector *collector, uint32_t number, enum measure kind,
			    uint64_t value, uint64_t end_ns, struct profattach_error *err)
{
	struct tally *tally = tally_at(collector, number);
	tally->value += value;
	if (collector->keeps_runs && value)
		run_add(collector, number, kind, value);
	if (!collector->observer.span || !value || tally->stack == INTERN_NONE)
		return true;
	struct observed_span span = { end_ns > value ? end_ns - value : 0, end_ns, tally->thread,
				      tally->stack, kind };
	return collector->observer.span(collector->observer.context, &span, err);
}

// The part of the `value` nanoseconds before *end_ns that lies in the filter's range.
static uint64_t span_clip(const struct profile_filter *filter, uint64_t value, uint64_t *end_ns)
{
	uint64_t after = *end_ns > filter->to_ns ? *end_ns - filter->to_ns : 0;
	*end_ns -= after;
	if (value <= after || *end_ns < filter->from_ns)
		return 0;
	uint64_t room = filter->from_ns ? *end_ns - filter->from_ns : UINT64_MAX;
	return value - after < room ? value - after : room;
}

// One event on its way to a tally.
struct passing {
	const struct trace_event *event;
	struct known_thread *thread;
	struct tally_key key;
	enum role role;
	bool implied; // By an event of another kind, which is the one that is counted.
	uint64_t time_ns;
	uint32_t *guess; // The tally of the last event like it, plus one.
	uint32_t tally;	 // INTERN_NONE while it has none, and when the filter leaves it out.
};

static inline bool in_range(const struct collector *collector, uint64_t time_ns)
{
	return time_ns >= collector->filter.from_ns && time_ns < collector->filter.to_ns;
}

// Finds the tally, unless the activity or an earlier pass rules the event out.
__attribute__((always_inline)) static inline bool
passing_admit(struct collector *collector, struct passing *passing, struct profattach_error *err)
{
	const struct guid *activity = passing->event->activity;
	if (collector->by_activity &&
	    (!activity || !guid_equal(activity, &collector->filter.activity)))
		return true;
	if (!tally_is(collector, *passing->guess, &passing->key))
		*passing->guess = tally_find(collector, &passing->key);
	if (!*passing->guess)
		return fail_memory(err);
	uint32_t number = *passing->guess - 1;
	struct tally *tally = tally_at(collector, number);
	tally->role = (uint8_t)passing->role;
	if (collector->again && !tally->kept)
		return true;
	passing->tally = number;
	tally->events += !passing->implied && in_range(collector, passing->time_ns);
	return true;
}

// As TraceEvent weighs them: a sample lasts until the thread's next, so the last one weighs
// nothing.
static bool thread_sample_take(struct collector *collector, struct passing *passing,
			       struct profattach_error *err)
{
	struct known_thread *thread = passing->thread;
	uint64_t end_ns = passing->time_ns;
	uint64_t value = span_clip(&collector->filter, end_ns - thread->open_since_ns, &end_ns);
	if ((thread->open_tally && !span_add(collector, thread->open_tally - 1, MEASURE_THREAD_TIME,
					     value, end_ns, err)) ||
	    !passing_admit(collector, passing, err))
		return false;
	thread->open_tally = passing->tally + 1;
	thread->sample_kind = passing->key.kind + 1;
	thread->open_since_ns = passing->time_ns;
	return true;
}

static bool thread_move(struct collector *collector, struct passing passing,
			struct profattach_error *err)
{
	passing.key.kind = passing.thread->sample_kind - 1;
	passing.role = ROLE_THREAD_SAMPLE;
	passing.implied = true;
	return thread_sample_take(collector, &passing, err);
}

static bool wall_take(struct collector *collector, struct passing *passing,
		      struct profattach_error *err)
{
	struct cursor payload = payload_cursor(passing->event);
	struct bytes *wait = &collector->scratch;
	uint64_t end_ns = passing->time_ns;
	uint64_t value =
		span_clip(&collector->filter, role_number(passing->event, 0, &payload), &end_ns);
	wait->size = 0;
	role_wall_state(passing->event, &payload, wait);
	if (wait->size)
		passing->key.wait = intern_add(&collector->waits, wait->data, wait->size);
	if (wait->failed || (wait->size && passing->key.wait == INTERN_NONE))
		return fail_memory(err);
	return passing_admit(collector, passing, err) &&
	       (passing->tally == INTERN_NONE ||
		span_add(collector, passing->tally, MEASURE_WALL, value, end_ns, err));
}

// Frees apply whatever the filter says, or it would turn freed blocks into leaks.
static bool heap_take(struct collector *collector, const struct passing *passing,
		      struct profattach_error *err)
{
	const struct trace_event *event = passing->event;
	struct cursor payload = payload_cursor(event);
	uint64_t address = role_number(event, 0, &payload);
	if (passing->role == ROLE_FREE || passing->tally == INTERN_NONE) {
		heap_free(&collector->heap, event->thread->pid, address, passing->time_ns);
		return true;
	}
	uint64_t size = role_number(event, 1, &payload);
	uint64_t weight = role_number(event, 2, &payload);
	tally_at(collector, passing->tally)->value += weight;
	return heap_allocate(&collector->heap, event->thread->pid, address, size, weight,
			     passing->tally, passing->time_ns) ||
	       fail_memory(err);
}

static bool text_take(struct collector *collector, const struct passing *passing,
		      struct profattach_error *err)
{
	struct cursor payload = payload_cursor(passing->event);
	struct bytes *text = passing->role == ROLE_NOTE ? &collector->scratch : &collector->command;
	text->size = 0;
	role_text(passing->event, 0, &payload, text);
	bytes_append(text, "", 1);
	bool noted = passing->role != ROLE_NOTE || collector->notes.count == NOTES_MAX ||
		     intern_add(&collector->notes, text->data, text->size) != INTERN_NONE;
	return (noted && !text->failed) || fail_memory(err);
}

static inline bool passing_take(struct collector *collector, struct passing *passing,
				struct profattach_error *err)
{
	// These two stand for stretches of time, which may reach into the range from outside it.
	if (passing->role == ROLE_THREAD_SAMPLE)
		return thread_sample_take(collector, passing, err);
	if (passing->role == ROLE_WALL)
		return wall_take(collector, passing, err);
	if (in_range(collector, passing->time_ns) && !passing_admit(collector, passing, err))
		return false;
	struct cursor payload = payload_cursor(passing->event);
	switch (passing->role) {
	case ROLE_CPU:
		return passing->tally == INTERN_NONE ||
		       span_add(collector, passing->tally, MEASURE_CPU,
				role_number(passing->event, 0, &payload), passing->time_ns, err);
	case ROLE_ALLOC:
	case ROLE_FREE:
		return heap_take(collector, passing, err);
	case ROLE_NOTE:
	case ROLE_PROCESS_INFO:
		return text_take(collector, passing, err);
	default:
		return true;
	}
}

static bool passing_show(struct collector *collector, const struct passing *passing,
			 struct profattach_error *err)
{
	if (passing->tally == INTERN_NONE || !in_range(collector, passing->time_ns))
		return true;
	const struct tally *tally = tally_at(collector, passing->tally);
	struct observed_event observed = {
		.event = passing->event,
		.time_ns = passing->time_ns,
		.thread = tally->thread,
		.stack = tally->stack,
		.first_level = tally->first_level,
		.depth = tally->depth,
		.plain = passing->role == ROLE_PLAIN || passing->role >= ROLE_NOTE,
	};
	return collector->observer.event(collector->observer.context, &observed, err);
}

__attribute__((noinline)) static bool event_take(struct collector *collector,
						 const struct trace_event *event,
						 struct profattach_error *err)
{
	struct known_kind *kind =
		array_item(&collector->kinds, event->metadata->index, sizeof(*kind));
	struct known_thread *thread =
		array_item(&collector->threads, event->thread->key, sizeof(*thread));
	if (!kind || !thread)
		return fail_memory(err);
	if (!kind->metadata)
		*kind = (struct known_kind){ event->metadata, role_of(event->metadata),
					     role_moves_thread(event->metadata) };
	thread->thread = event->thread;

	uint64_t start_ns = collector->info->start_ns;
	struct passing passing = {
		.event = event,
		.thread = thread,
		.key = { event->thread->key, event->metadata->index, INTERN_NONE, INTERN_NONE },
		.role = kind->role,
		.time_ns = event->time_ns > start_ns ? event->time_ns - start_ns : 0,
		.guess = &(uint32_t){ 0 },
		.tally = INTERN_NONE,
	};
	if (names_feed(collector->keys, event) && passing.role == ROLE_PLAIN)
		passing.role = ROLE_NAMING;
	if (event->stack) {
		struct stack_note *note = stack_find(collector, event);
		passing.key.stack = note->stack;
		passing.guess = &note->tally;
		if (passing.key.stack == INTERN_NONE)
			return fail_memory(err);
	}
	if (kind->moves_thread && thread->sample_kind && event->stack &&
	    !thread_move(collector, passing, err))
		return false;
	return passing_take(collector, &passing, err) &&
	       (!collector->observer.event || passing_show(collector, &passing, err));
}

// Most events of a large trace are plain ones with no stack, which need only be counted. A tally
// with events shows that this pass has met their kind and thread, and that the names ignore them.
static bool event_count(void *context, const struct trace_event *event,
			struct profattach_error *err)
{
	struct collector *collector = context;
	if (event->stack || !collector->counts_all)
		return event_take(collector, event, err);
	const struct tally_key key = { event->thread->key, event->metadata->index, INTERN_NONE,
				       INTERN_NONE };
	uint32_t guess = *recent_tally(collector, &key);
	struct tally *tally =
		tally_is(collector, guess, &key) ? tally_at(collector, guess - 1) : NULL;
	if (!tally || tally->role != ROLE_PLAIN || !tally->events)
		return event_take(collector, event, err);
	tally->events++;
	return true;
}

struct trace_consumer collector_consumer(struct collector *collector)
{
	return (struct trace_consumer){ .event = event_count, .context = collector };
}
