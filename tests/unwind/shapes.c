// Functions with each shape of frame that compilers make. Each leaves the records of finished
// calls in its locals, as real programs do, and then calls back.
#include <alloca.h>
#include <stddef.h>

#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define SHAPE(name)                                                                                \
	__attribute__((noinline)) static void inner_##name(callback inner, void *argument);        \
	void name(callback inner, void *argument)                                                  \
	{                                                                                          \
		litter(12);                                                                        \
		inner_##name(inner, argument);                                                     \
		USE(argument);                                                                     \
	}                                                                                          \
	static void inner_##name(callback inner, void *argument)

typedef void (*callback)(void *);

static volatile size_t variable_size = 300;

static void litter(int depth);
static void (*volatile litter_indirectly)(int) = litter;

static void litter(int depth)
{
	if (depth)
		litter_indirectly(depth - 1);
	USE(&depth);
}

#define WITH_LOCALS(declaration)                                                                   \
	{                                                                                          \
		declaration;                                                                       \
		USE(locals);                                                                       \
		inner(argument);                                                                   \
		USE(locals);                                                                       \
	}

SHAPE(plain) WITH_LOCALS(void *locals = argument);
SHAPE(buffer) WITH_LOCALS(char locals[500]);
SHAPE(pages) WITH_LOCALS(char locals[9000]);
SHAPE(huge) WITH_LOCALS(char locals[70000]);
SHAPE(variable) WITH_LOCALS(char *locals = alloca(variable_size));
SHAPE(aligned) WITH_LOCALS(_Alignas(128) char locals[256]);
// GCC describes this one with expressions.
SHAPE(realigned)
WITH_LOCALS(_Alignas(64) char locals[64]; char *more = alloca(variable_size); USE(more));
