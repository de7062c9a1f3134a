// Threads that loop on what takes libc's and the unwinder's locks. Argument: a plug-in's path.
// Exits with 0 when every result was right.
#include "common/clock.h"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <stdexcept>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

static std::atomic<int> wrong;
static const char *plugin;

static void throws()
{
	try {
		throw std::runtime_error("expected");
	} catch (const std::exception &error) {
		wrong += std::strcmp(error.what(), "expected") != 0;
	}
}

static void loads()
{
	void *handle = dlopen(plugin, RTLD_NOW);
	wrong += reinterpret_cast<int (*)()>(dlsym(handle, "storm_count"))() != 1;
	(void)dlclose(handle);
}

static void iterates()
{
	wrong += dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr) != 0;
}

static void keeps_errno()
{
	volatile int *location = &errno;
	*location = 12345;
	for (int i = 0; i < 100000; i++)
		wrong += *location != 12345;
}

int main(int argc, char **argv)
{
	plugin = argv[argc - 1];
	std::vector<std::thread> threads;
	for (auto *work : { throws, loads, iterates, keeps_errno })
		threads.emplace_back([work] {
			while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < 400 * NS_PER_MS)
				for (int i = 0; i < 100; i++)
					work();
		});
	for (auto &thread : threads)
		thread.join();

	// Copying this heap's page tables takes longer than the gap between two samples.
	std::vector<char> heap(1 << 30, 1);
	for (int i = 0; i < 3; i++) {
		int status = -1;
		pid_t child = fork();
		if (!child)
			_exit(heap[12345] - 1);
		wrong += waitpid(child, &status, 0) != child || status != 0;
	}
	return wrong != 0;
}
