// Known allocations through each C function, and a known leak. With an argument, amounts that are
// large enough to be sampled.
#include "tests/heap/ledger.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>

#ifdef PROVIDER
#include <profattach/events.h>
PROFATTACH_PROVIDER(shop, "Acme-Shop");
PROFATTACH_EVENT(shop, restocked, 1, PROFATTACH_INFO, 0x1, (u64, bytes));
#endif

#define CHECK(condition) ((condition) ? (void)0 : abort())

static void *(*volatile allocate_by_data)(size_t) = malloc;
static void (*volatile release_by_data)(void *) = free;
static volatile size_t too_much = SIZE_MAX - 4096;

PART void part_malloc(struct ledger *ledger)
{
	errno = EDOM;
	free(booked(ledger, malloc(100), 100));
	free(booked(ledger, malloc(0), 0)); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
	free(NULL);
	CHECK(errno == EDOM);
}

PART void part_calloc(struct ledger *ledger)
{
	free(booked(ledger, calloc(7, 30), 210));
}

PART void part_realloc(struct ledger *ledger)
{
	void *block = booked(ledger, realloc(NULL, 40), 40);
	block = booked(ledger, realloc(block, 30), 30);
	block = booked(ledger, reallocarray(block, 50, 100), 5000);
	leaked(ledger, realloc(block, 300), 300);
}

PART void part_aligned(struct ledger *ledger)
{
	void *block = NULL;
	CHECK(posix_memalign(&block, 256, 1000) == 0 && (uintptr_t)block % 256 == 0);
	CHECK(posix_memalign(&block, 3, 1000) == EINVAL);
	free(booked(ledger, block, 1000));
	free(booked(ledger, aligned_alloc(64, 640), 640));
	free(booked(ledger, memalign(128, 77), 77));
	free(booked(ledger, valloc(5000), 5000));
}

// jemalloc has no pvalloc, so its free could not take this block.
PART void part_pvalloc(struct ledger *ledger)
{
	leaked(ledger, pvalloc(10), 10);
}

PART void part_failing(struct ledger *ledger)
{
	void *block = malloc(11);
	leaked(ledger, block, 11);
	errno = 0;
	CHECK(!reallocarray(block, too_much, 2) && errno == ENOMEM);
	CHECK(!calloc(too_much, 2));
}

PART void part_libc(struct ledger *ledger)
{
	free(booked(ledger, strdup("twelve bytes"), 13));
	leaked(ledger, strndup("twelve bytes", 6), 7);
}

PART void part_pointers(struct ledger *ledger)
{
	CHECK(allocate_by_data == malloc);
	release_by_data(booked(ledger, allocate_by_data(55), 55));
}

// The allocators' own interfaces, where they are loaded.
extern __attribute__((weak)) void *mallocx(size_t size, int flags), *tc_malloc(size_t size);
extern __attribute__((weak)) void *rallocx(void *block, size_t size, int flags);
extern __attribute__((weak)) size_t xallocx(void *block, size_t size, size_t extra, int flags);
extern __attribute__((weak)) void sdallocx(void *block, size_t size, int flags), tc_free(void *);

PART void part_extended(struct ledger *ledger)
{
	if (mallocx) {
		void *block = booked(ledger, mallocx(90, 0), 90);
		block = booked(ledger, rallocx(block, 900, 0), 900);
		CHECK(xallocx(block, 901, 0, 0) >= 901);
		sdallocx(booked(ledger, block, 901), 901, 0);
	}
	if (tc_malloc)
		tc_free(booked(ledger, tc_malloc(70), 70));
}

PART void descend(struct ledger *ledger, int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		descend(ledger, depth - 1);
	else
		free(booked(ledger, malloc(9), 9));
	__asm__ volatile("");
}

PART void part_deep(struct ledger *ledger)
{
	descend(ledger, 1000);
	__asm__ volatile("");
}

static struct ledger *handlers_ledger;

static void on_signal(int number)
{
	(void)number;
	free(booked(handlers_ledger, malloc(21), 21)); // NOLINT(bugprone-signal-handler)
}

PART void part_signal(struct ledger *ledger)
{
	handlers_ledger = ledger;
	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL) == 0);
	CHECK(raise(SIGUSR1) == 0);
}

PART void part_leak(struct ledger *ledger)
{
	leaked(ledger, malloc(1234), 1234);
}

// Each of these comes to about 10,000 samples at the default rate.

PART void bulk_tiny(struct ledger *ledger)
{
	for (int i = 0; i < 100000; i++)
		free(booked(ledger, malloc(64), 64));
}

PART void bulk_near_mean(struct ledger *ledger)
{
	for (int i = 0; i < 200; i++)
		free(booked(ledger, malloc(50000), 50000));
}

PART void bulk_huge(struct ledger *ledger)
{
	free(booked(ledger, malloc(20 << 20), 20 << 20));
#ifdef PROVIDER
	shop_restocked(ledger->allocated);
#endif
}

PART void bulk_nested(struct ledger *ledger)
{
	for (int i = 0; i < 4000; i++)
		free(booked(ledger, reallocarray(NULL, 100, 16), 1600));
}

// Untouched, so it takes few pages.
PART void bulk_leak(struct ledger *ledger)
{
	for (int i = 0; i < 80; i++) {
		void *passing = booked(ledger, malloc(30000), 30000);
		leaked(ledger, malloc(100000), 100000);
		free(booked(ledger, realloc(passing, 100), 100));
	}
}

int main(int argc, char **argv)
{
	(void)argv;
	static const struct part few[] = {
		PART_NAMED(part_malloc),  PART_NAMED(part_calloc),   PART_NAMED(part_realloc),
		PART_NAMED(part_aligned), PART_NAMED(part_pvalloc),  PART_NAMED(part_failing),
		PART_NAMED(part_libc),	  PART_NAMED(part_pointers), PART_NAMED(part_extended),
		PART_NAMED(part_deep),	  PART_NAMED(part_signal),   PART_NAMED(part_leak),
	};
	static const struct part many[] = {
		PART_NAMED(bulk_tiny),	 PART_NAMED(bulk_near_mean), PART_NAMED(bulk_huge),
		PART_NAMED(bulk_nested), PART_NAMED(bulk_leak),
	};
	return argc > 1 ? PARTS_SERVE(many) : PARTS_SERVE(few);
}
