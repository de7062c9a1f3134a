// Threads that allocate, check and trade blocks while others load libraries, throw, fork and come
// and go. Each line of input is answered once every one of them has made progress.
#include "tests/heap/ledger.h"

#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <stdexcept>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

static std::atomic<size_t *> traded[256];
static std::atomic<bool> stopping;

static void check(bool condition)
{
	if (!condition)
		abort();
}

extern "C" PART void trade()
{
	static thread_local unsigned seed = static_cast<unsigned>(gettid());
	for (int i = 0; i < 100; i++) {
		size_t words = 2 + rand_r(&seed) % 300;
		auto *block = static_cast<size_t *>(i % 2 ? malloc(words * 8) : calloc(words, 8));
		block[0] = block[words - 1] = words;
		if (!(block = traded[rand_r(&seed) % 256].exchange(block)))
			continue;
		words = block[0];
		block = static_cast<size_t *>(realloc(block, words * 16));
		check(block[words - 1] == words);
		free(block);
	}
}

static void load()
{
	void *library = dlopen("heap_plugin.so", RTLD_LAZY);
	check(library);
	ledger book{};
	reinterpret_cast<void (*)(ledger *)>(dlsym(library, "plugin_work"))(&book);
	check(dlclose(library) == 0);
	usleep(200);
}

static void mingle()
{
	std::thread([] {
		try {
			throw std::runtime_error(std::string(100, 'x'));
		} catch (const std::exception &error) {
			check(strlen(error.what()) == 100);
		}
	}).join();
	pid_t child = fork();
	if (!child) {
		trade();
		_exit(0);
	}
	int status;
	check(waitpid(child, &status, 0) == child && status == 0);
	usleep(5000);
}

int main(int argc, char **)
{
	// With an argument, only the traders run.
	std::vector<void (*)()> jobs = { trade, trade, trade, load, mingle };
	jobs.resize(argc > 1 ? 3 : 5);
	std::vector<std::atomic<long>> rounds(jobs.size());
	std::vector<std::thread> threads;
	threads.reserve(jobs.size());
	for (size_t i = 0; i < jobs.size(); i++)
		threads.emplace_back([&, i] {
			for (; !stopping; rounds[i]++)
				jobs[i]();
		});
	setlinebuf(stdout);
	puts("ready");
	for (char line[32]; fgets(line, sizeof(line), stdin); puts("sound"))
		for (auto &count : rounds)
			for (long goal = count + 2 + strtol(line, nullptr, 10); count < goal;)
				usleep(1000);
	stopping = true;
	for (auto &thread : threads)
		thread.join();
	for (auto &block : traded)
		free(block);
}
