// Lets a test program state what each of its functions allocated and left, as one line of JSON.
#pragma once

#include <stdio.h>
#include <stdlib.h>

// A function that keeps its name and its frame.
#define PART __attribute__((noinline, used, visibility("default")))

struct ledger {
	unsigned long long allocated, allocations, live;
};

static inline void *booked(struct ledger *ledger, void *block, size_t size)
{
	if (!block)
		abort();
	ledger->allocated += size;
	ledger->allocations++;
	__asm__ volatile("" : : "r"(block) : "memory");
	return block;
}

static inline void leaked(struct ledger *ledger, void *block, size_t size)
{
	(void)booked(ledger, block, size);
	ledger->live += size;
	static void *volatile last_leak;
	last_leak = block;
	(void)last_leak;
}

struct part {
	const char *name;
	void (*run)(struct ledger *ledger);
};

static inline void parts_run(const struct part *parts, size_t count, long rounds)
{
	for (size_t i = 0; i < count; i++) {
		struct ledger ledger = { 0, 0, 0 };
		for (long round = 0; round < rounds; round++)
			parts[i].run(&ledger);
		printf("%s\"%s\": {\"allocated\": %llu, \"allocations\": %llu, \"live\": %llu}",
		       i ? ", " : "{", parts[i].name, ledger.allocated, ledger.allocations,
		       ledger.live);
	}
	puts("}");
	(void)fflush(stdout);
}

// Each line of input is a number of rounds.
static inline int parts_serve(const struct part *parts, size_t count)
{
	puts("ready");
	(void)fflush(stdout);
	for (char line[32]; fgets(line, sizeof(line), stdin);)
		parts_run(parts, count, strtol(line, NULL, 10));
	return 0;
}

#define PARTS_SERVE(parts) parts_serve(parts, sizeof(parts) / sizeof(*(parts)))
#define PART_NAMED(function)                                                                       \
	{                                                                                          \
#function, function                                                                \
	}
