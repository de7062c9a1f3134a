// A target that loads libraries and generates code when told to, one command and answer a line.
#include "common/clock.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

typedef void work(uint64_t rounds);

static void *library;
static work *const *functions;
static work *current;

static void load(const char *path)
{
	library = dlopen(path, RTLD_NOW);
	functions = library ? dlsym(library, "plugin_functions") : NULL;
	if (!functions)
		abort();
	current = functions[0];
	printf("%p %p\n", (void *)functions[0], (void *)functions[1]);
}

static void load_from_memory(const char *path)
{
	int memory = memfd_create("plugin", 0);
	char link[64];
	(void)snprintf(link, sizeof(link), "/proc/self/fd/%d", memory);
	if (sendfile(memory, open(path, O_RDONLY), NULL, 1 << 30) < 0)
		abort();
	load(link);
}

static void generate(void)
{
	// 1: dec %rdi; jnz 1b; ret
	static const char count_down[] = "\x48\xff\xcf\x75\xfb\xc3";
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	current = (work *)memcpy(code, count_down, sizeof(count_down));
	printf("%p\n", code);
}

__attribute__((noinline)) static void host_spin(const char *ms)
{
	uint64_t end_ns =
		clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + strtoull(ms, NULL, 10) * NS_PER_MS;
	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		current(200000);
	puts("done");
}

// Marks the stacks of a spin, so that a test knows which library they are really in.
__attribute__((noinline)) static void host_marked_spin(const char *ms)
{
	host_spin(ms);
	(void)fflush(stdout);
}

int main(void)
{
	setlinebuf(stdout);
	printf("%p\n", (void *)host_spin);
	for (char line[4096]; fgets(line, sizeof(line), stdin);) {
		char *rest = line;
		const char *command = strsep(&rest, " \n"), *word = strsep(&rest, "\n");
		if (strcmp(command, "load") == 0)
			load(word);
		else if (strcmp(command, "memfd") == 0)
			load_from_memory(word);
		else if (strcmp(command, "unload") == 0)
			printf("%d\n", dlclose(library));
		else if (strcmp(command, "generate") == 0)
			generate();
		else if (strcmp(command, "spin") == 0)
			host_spin(word);
		else if (strcmp(command, "marked") == 0)
			host_marked_spin(word);
		else if (strcmp(command, "find") == 0)
			printf("%p\n", dlsym(RTLD_DEFAULT, word));
		else if (strcmp(command, "vdso") == 0)
			printf("%p\n",
			       dlsym(dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD), word));
		else
			abort();
	}
	return 0;
}
