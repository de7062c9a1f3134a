// Writes an event to each recording that wants it, with the thread's activity. Signal-safe.
#include "agent/events/event_type.h"
#include "agent/record/append.h"
#include "agent/unwind/unwind.h"

_Static_assert(sizeof(struct profattach_guid) == sizeof(struct guid), "a GUID has no padding");
_Static_assert(sizeof(uintptr_t) == sizeof(uint64_t), "frames are copied as they are");

enum {
	SMALL_PAYLOAD = 32,
	OWN_FRAMES_MAX = 4, // Ours, between the program's call and the unwinder.
};

// A new pair of ids goes into the spare place, and one store makes it current, so that a signal
// handler sees the old pair or the new one.
static _Thread_local struct {
	struct profattach_guid pairs[2][2];
	const struct profattach_guid *_Atomic current; // NULL for none.
} activity;

struct content {
	const void *payload; // Or the context of `fill`.
	size_t size;
	void (*fill)(void *payload, size_t size, const void *context);
	const uintptr_t *frames;
	size_t frame_count;
	int tid;
};

static const struct profattach_guid *activity_current(void)
{
	return atomic_load_explicit(&activity.current, memory_order_acquire);
}

void profattach_activity_set(const struct profattach_guid *id,
			     const struct profattach_guid *related)
{
	static const struct profattach_guid none[2];
	struct profattach_guid *pair = activity.pairs[activity_current() == activity.pairs[0]];
	pair[0] = id ? *id : none[0];
	pair[1] = related ? *related : none[1];
	atomic_store_explicit(&activity.current, memcmp(pair, none, sizeof(none)) ? pair : NULL,
			      memory_order_release);
}

void profattach_activity_get(struct profattach_guid *activity_out,
			     struct profattach_guid *related_out)
{
	const struct profattach_guid *pair = activity_current();
	if (activity_out)
		*activity_out = pair ? pair[0] : (struct profattach_guid){ 0 };
	if (related_out)
		*related_out = pair ? pair[1] : (struct profattach_guid){ 0 };
}

static uint32_t event_flags(uint32_t handle)
{
	return handle >> HANDLE_FLAGS_SHIFT;
}

static uint64_t event_type_bits(uint32_t handle)
{
	return (uint64_t)(handle & RECORD_TYPE_MAX) << RECORD_TYPE_SHIFT;
}

static struct append_terms event_terms(const struct profattach_event *event, uint32_t handle)
{
	return (struct append_terms){ &event->enabled,
				      event_flags(handle) & PROFATTACH_EVENT_LOSSLESS };
}

// The slots that want the event: none if it was unregistered between the two loads.
static uint32_t event_read(const struct profattach_event *event, uint32_t *handle_out)
{
	uint32_t enabled = __atomic_load_n(&event->enabled, __ATOMIC_ACQUIRE);
	*handle_out = __atomic_load_n(&event->handle, __ATOMIC_RELAXED);
	return *handle_out ? enabled : 0;
}

static void body_fill(uint64_t *body, const struct profattach_guid *ids,
		      const struct content *content)
{
	if (ids) {
		memcpy(body, ids, RECORD_ACTIVITY_SIZE);
		body += RECORD_ACTIVITY_SIZE / sizeof(*body);
	}
	if (content->frame_count) {
		*body++ = content->frame_count;
		memcpy(body, content->frames, content->frame_count * sizeof(*body));
		body += content->frame_count;
	}
	if (content->fill)
		content->fill(body, content->size, content->payload);
	else if (content->size)
		memcpy(body, content->payload, content->size);
}

static void content_write(const struct profattach_event *event, const struct content *content)
{
	uint32_t handle, enabled = event_read(event, &handle);
	if (!enabled)
		return;
	uint64_t tid_bits = append_tid_bits();
	bool own = !content->tid || (uint64_t)content->tid == tid_bits >> TID_SHIFT;
	if (!own)
		tid_bits = (uint64_t)content->tid << TID_SHIFT;
	const struct profattach_guid *ids = own ? activity_current() : NULL;
	size_t size = sizeof(struct record) + content->size;
	uint64_t head = tid_bits | event_type_bits(handle);
	if (ids) {
		head |= RECORD_HAS_ACTIVITY;
		size += RECORD_ACTIVITY_SIZE;
	}
	if (content->frame_count) {
		head |= RECORD_HAS_STACK;
		size += (1 + content->frame_count) * sizeof(uint64_t);
	}
	bool fits = content->size <= PROFATTACH_PAYLOAD_MAX &&
		    content->frame_count <= STACK_DEPTH_MAX && size <= RECORD_SIZE_MAX;
	head |= size;

	for (; enabled; enabled &= enabled - 1) {
		int slot = __builtin_ctz(enabled);
		if (!fits) {
			append_drop(slot, tid_bits);
			continue;
		}
		struct record *record = append_begin(slot, head, event_terms(event, handle));
		if (record) {
			body_fill(record->body, ids, content);
			append_commit(record, head);
		}
	}
}

// Not inlined, so that events with no stack need no room for one.
__attribute__((noinline)) static void content_write_with_stack(const struct profattach_event *event,
							       struct content *content,
							       uintptr_t return_address)
{
	uintptr_t frames[OWN_FRAMES_MAX + PROFATTACH_EVENT_FRAMES_MAX];
	size_t count = unwind_here(0, frames, OWN_FRAMES_MAX + PROFATTACH_EVENT_FRAMES_MAX);
	// How many frames are ours depends on the compiler, so the caller's is found by address.
	size_t own = 0;
	while (own + 1 < count && frames[own] != return_address - 1)
		own++;
	content->frames = frames + own;
	content->frame_count = count - own;
	if (content->frame_count > PROFATTACH_EVENT_FRAMES_MAX) {
		content->frame_count = PROFATTACH_EVENT_FRAMES_MAX;
		frames[own + PROFATTACH_EVENT_FRAMES_MAX - 1] = STACK_MARK_TOO_DEEP;
	}
	content_write(event, content);
}

__attribute__((noinline)) static void
payload_write(const struct profattach_event *event, const void *payload, size_t size,
	      void (*fill)(void *payload, size_t size, const void *context), void *return_address)
{
	struct content content = { payload, size, fill };
	uint32_t handle, enabled = event_read(event, &handle);
	if (enabled && event_flags(handle) & PROFATTACH_EVENT_STACK)
		content_write_with_stack(event, &content, (uintptr_t)return_address);
	else
		content_write(event, &content);
}

// A call to memcpy would cost as much as the copy.
static inline void small_copy(void *to, const void *from, size_t size)
{
	char *out = to;
	const char *in = from;
	if (size > 16) {
		memcpy(out, in, 16);
		memcpy(out + size - 16, in + size - 16, 16);
	} else if (size >= 8) {
		memcpy(out, in, 8);
		memcpy(out + size - 8, in + size - 8, 8);
	} else if (size >= 4) {
		memcpy(out, in, 4);
		memcpy(out + size - 4, in + size - 4, 4);
	} else if (size) {
		out[0] = in[0];
		out[size / 2] = in[size / 2];
		out[size - 1] = in[size - 1];
	}
}

void profattach_event_write(const struct profattach_event *event, const void *payload, size_t size)
{
	uint32_t handle, enabled = event_read(event, &handle);
	if (!enabled)
		return;
	// The usual event is small and bare, and one recording wants it.
	if (__builtin_expect(size > SMALL_PAYLOAD || enabled & (enabled - 1) ||
				     event_flags(handle) & PROFATTACH_EVENT_STACK ||
				     activity_current(),
			     0)) {
		payload_write(event, payload, size, NULL, __builtin_return_address(0));
		return;
	}
	uint64_t head =
		append_tid_bits() | event_type_bits(handle) | (sizeof(struct record) + size);
	struct record *record =
		append_begin(__builtin_ctz(enabled), head, event_terms(event, handle));
	if (record) {
		small_copy(record->body, payload, size);
		append_commit(record, head);
	}
}

void profattach_event_write_with(const struct profattach_event *event, size_t size,
				 void (*fill)(void *payload, size_t size, const void *context),
				 const void *context)
{
	payload_write(event, context, size, fill, __builtin_return_address(0));
}

void profattach_event_write_stack(const struct profattach_event *event, const void *payload,
				  size_t size, const uintptr_t *frames, size_t frame_count, int tid)
{
	content_write(event, &(struct content){ payload, size, NULL, frames, frame_count, tid });
}
