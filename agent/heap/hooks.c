// The table of hooks.
#include "agent/heap/hooks.h"

extern const char hook_stubs[];
struct hook hooks[HOOKS_MAX];
static size_t hook_count;

struct hook *hook_for(uintptr_t target, enum shape shape, bool alone)
{
	// Names that share an address must go on sharing one.
	struct hook *hook = hook_of_target(target);
	if (hook)
		return hook;
	hook_call *forward = alone ? (hook_call *)target : hook_forward_nested;
	for (hook = hooks; hook < hooks + hook_count; hook++)
		if (hook->target == target && hook->shape == shape && hook->forward == forward)
			break;
	if (hook == hooks + HOOKS_MAX)
		return NULL;
	if (hook == hooks + hook_count)
		hooks[hook_count++] = (struct hook){ hook_entries[shape], target, forward, shape };
	hook->current = true;
	return hook;
}

uintptr_t hook_stub(const struct hook *hook)
{
	return (uintptr_t)hook_stubs + (size_t)(hook - hooks) * STUB_SIZE;
}

struct hook *hook_of_stub(uintptr_t address)
{
	uintptr_t offset = address - (uintptr_t)hook_stubs;
	return offset < hook_count * STUB_SIZE ? &hooks[offset / STUB_SIZE] : NULL;
}

struct hook *hook_of_target(uintptr_t address)
{
	for (struct hook *hook = hooks; hook < hooks + hook_count; hook++)
		if (hook->target == address && hook->current)
			return hook;
	return NULL;
}

void hooks_outdate(void)
{
	for (size_t i = 0; i < hook_count; i++)
		hooks[i].current = false;
}
