// Does one thing for each line of input: loads libraries, forks, saves pointers, shows its tables.
#include "tests/heap/ledger.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *library;
static void *(*volatile saved_malloc)(size_t);
static void (*volatile saved_free)(void *);

static void *found(void *address)
{
	if (!address) {
		puts(dlerror());
		exit(1);
	}
	return address;
}

static void work(void)
{
	const struct part part = { "plugin_work", found(dlsym(library, "plugin_work")) };
	parts_run(&part, 1, 10);
}

PART void part_saved(struct ledger *ledger)
{
	saved_free(booked(ledger, saved_malloc(64), 64));
}

PART void part_child(struct ledger *ledger)
{
	leaked(ledger, malloc(4321), 4321);
}

// The child takes over the conversation.
static void hand_over(void)
{
	pid_t child = fork();
	int status;
	if (child)
		exit(waitpid(child, &status, 0) == child && status == 0 ? 0 : 1);
	printf("%d\n", getpid());
}

// Sums what hooking changes: all that is read-only but code, and what becomes so after relocation.
static int tables_sum(struct dl_phdr_info *info, size_t size, void *sum)
{
	(void)size;
	for (size_t i = 0; i < info->dlpi_phnum && !strstr(info->dlpi_name, "/fd/"); i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		const unsigned char *bytes = (const void *)(info->dlpi_addr + segment->p_vaddr);
		if (segment->p_type == PT_GNU_RELRO ||
		    (segment->p_type == PT_LOAD && segment->p_flags == PF_R))
			for (size_t at = 0; at < segment->p_memsz; at++)
				*(size_t *)sum = *(size_t *)sum * 31 + bytes[at];
	}
	return 0;
}

static void obey(const char *verb, const char *name)
{
	static const struct part saved = PART_NAMED(part_saved), child = PART_NAMED(part_child);
	size_t sum = 0;
	if (!strcmp(verb, "open") || !strcmp(verb, "deep")) {
		library = found(dlopen(name, RTLD_LAZY | (*verb == 'd' ? RTLD_DEEPBIND : 0)));
		puts("done");
	} else if (!strcmp(verb, "apart")) {
		library = found(dlmopen(LM_ID_NEWLM, name, RTLD_LAZY));
		puts("done");
	} else if (!strcmp(verb, "close")) {
		puts(dlclose(library) ? "failed" : "done");
	} else if (!strcmp(verb, "work")) {
		work();
	} else if (!strcmp(verb, "hooked")) {
		Dl_info place;
		bool known = dladdr(found(dlsym(library, name)), &place);
		puts(known && strstr(place.dli_fname, "libprofattach-agent") ? "yes" : "no");
	} else if (!strcmp(verb, "save")) {
		saved_malloc = found(dlsym(RTLD_DEFAULT, "malloc"));
		saved_free = free;
		puts("done");
	} else if (!strcmp(verb, "saved")) {
		parts_run(&saved, 1, 10);
	} else if (!strcmp(verb, "fork")) {
		hand_over();
	} else if (!strcmp(verb, "child")) {
		parts_run(&child, 1, 10);
	} else {
		(void)dl_iterate_phdr(tables_sum, &sum);
		printf("%zx\n", sum);
	}
}

int main(void)
{
	setlinebuf(stdout);
	puts("ready");
	for (char line[256]; fgets(line, sizeof(line), stdin);) {
		const char *verb = strtok(line, " \n");
		obey(verb ? verb : "", strtok(NULL, "\n"));
	}
}
