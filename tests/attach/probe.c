// A profiler that logs what happens to it. Its client data is "LOG WORD...", then anything:
//   refuse  say no
//   sample  take CPU samples
//   stick   hold a sample until the file LOG.go is there
//   leave   detach from a sample
//   fd3     write to descriptor 3
//   slow    wait in attach for LOG.go
#include <profattach/profiler.h>

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SPELL_(word) #word
#define SPELL(word) SPELL_(word)

static const struct profattach_host *host;
static char log_path[512], go_path[520];
static bool sticks, leaves;
static atomic_int inside, samples;

static void log_line(const char *line)
{
	int fd = open(log_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	(void)!write(fd, line, strlen(line));
	(void)close(fd);
}

static void go_await(const char *line)
{
	log_line(line);
	while (access(go_path, F_OK) < 0)
		(void)usleep(1000);
}

static void on_sample(const struct profattach_sample *sample)
{
	inside++;
	if (sample->context && samples++ == 0 && sticks)
		go_await("stuck\n");
	if (leaves)
		host->request_detach(host);
	inside--;
}

static int attach(const struct profattach_host *given, const void *data, size_t size)
{
	host = given;
	char words[512] = "", line[128];
	(void)snprintf(words, sizeof(words), "%s", (const char *)data);
	(void)snprintf(log_path, sizeof(log_path), "%.*s", (int)strcspn(words, " "), words);
	(void)snprintf(go_path, sizeof(go_path), "%s.go", log_path);
	unsigned long sum = 0;
	for (size_t i = 0; i < size; i++)
		sum += ((const unsigned char *)data)[i] * (i % 251 + 1);
	(void)snprintf(line, sizeof(line), "attach build=%d size=%zu sum=%lu threads=%zu\n", BUILD,
		       size, sum, host->threads(NULL, 0));
	log_line(line);

	sticks = strstr(words, " stick");
	leaves = strstr(words, " leave");
	if (strstr(words, " slow"))
		go_await("slow\n");
	if (strstr(words, " fd3"))
		(void)!write(3, "from the profiler\n", strlen("from the profiler\n"));
	if (strstr(words, " refuse")) {
		host->error(host, "rate %d is \033[31msilly", 7);
		return 1;
	}
	return strstr(words, " sample") ? host->sample_cpu(host, 0, on_sample) : 0;
}

static void detach(void)
{
	log_line(inside ? "detach with a thread inside\n" : "detach\n");
}

PROFATTACH_PROFILER(.id = SPELL(PROBE) "f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31",
		    .name = "probe-" SPELL(PROBE), .attach = attach, .detach = detach);
