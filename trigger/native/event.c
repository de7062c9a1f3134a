// Reaches the named event and pipe through /proc, which works across namespaces and roots.
#include "trigger/native/event.h"

#include "common/address.h"
#include "common/futex.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MEMFD_PREFIX "/memfd:"
#define ANSWER_WAIT_NS (20 * NS_PER_MS)

static bool link_is_event(int dir_fd, const char *path, char name_out[NAME_MAX])
{
	char target[NAME_MAX] = "";
	if (readlinkat(dir_fd, path, target, sizeof(target) - 1) < 0 ||
	    strncmp(target, MEMFD_PREFIX EVENT_PREFIX, strlen(MEMFD_PREFIX EVENT_PREFIX)) != 0)
		return false;
	const char *name = target + strlen(MEMFD_PREFIX);
	(void)snprintf(name_out, NAME_MAX, "%.*s", (int)strcspn(name, " "), name);
	return true;
}

bool event_find(const struct process *process, struct event *event_out)
{
	SCOPED_BYTES struct bytes tids = { 0 };
	(void)process_threads(process, &tids);
	// A preloaded agent's threads are among the first, and a loaded one's among the last.
	size_t count = BYTES_COUNT(pid_t, &tids);
	for (size_t i = 0; i < count; i++) {
		pid_t tid = BYTES_ITEMS(pid_t, &tids)[i % 2 ? i / 2 : count - 1 - i / 2];
		char path[48];
		(void)snprintf(path, sizeof(path), "task/%d/fd/%d", tid, EVENT_FD);
		if (tid != process->pid && link_is_event(process->dir_fd, path, event_out->name)) {
			event_out->listener = tid;
			return true;
		}
	}
	return false;
}

// With O_PATH, so that whatever the target has put there is not really opened.
static int listener_file(const struct process *process, const struct event *event, int number,
			 char own_path_out[32])
{
	char path[48];
	(void)snprintf(path, sizeof(path), "task/%d/fd/%d", event->listener, number);
	int fd = openat(process->dir_fd, path, O_PATH | O_CLOEXEC);
	(void)snprintf(own_path_out, 32, "/proc/thread-self/fd/%d", fd);
	return fd;
}

bool event_map(const struct process *process, struct event *event)
{
	char path[32];
	struct stat file;
	SCOPED_FD int held = listener_file(process, event, EVENT_FD, path);
	if (held < 0 || fstat(held, &file) < 0 || !S_ISREG(file.st_mode) ||
	    !link_is_event(AT_FDCWD, path, event->name))
		return false;
	// If the target could shrink it, it could make us fault.
	SCOPED_FD int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	int seals = fd < 0 ? -1 : fcntl(fd, F_GET_SEALS);
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) < 0 ||
	    file.st_size < (off_t)sizeof(*event->page))
		return false;
	void *page = mmap(NULL, sizeof(*event->page), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	event->page = page == MAP_FAILED ? NULL : page;
	return event->page != NULL;
}

void event_release(struct event *event)
{
	if (event->page)
		(void)munmap(event->page, sizeof(*event->page));
	event->page = NULL;
}

void event_ticket(const struct process *process, const struct event *event,
		  uint8_t ticket_out[TICKET_SIZE])
{
	uint64_t address = atomic_load(&event->page->ticket_address);
	SCOPED_FD int memory = address ? openat(process->live_fd, "mem", O_RDONLY | O_CLOEXEC) : -1;
	if (address)
		(void)!pread(memory, ticket_out, TICKET_SIZE, (off_t)address);
	else
		memcpy(ticket_out, event->page->ticket, TICKET_SIZE);
}

static void path_copy(const struct event *event, char path_out[PIPE_PATH_SIZE])
{
	memcpy(path_out, event->page->pipe_path, PIPE_PATH_SIZE);
	path_out[PIPE_PATH_SIZE - 1] = '\0';
}

// The listener's own handle on the socket's file cannot be deleted, or replaced by a stranger's.
static int pipe_connect(const struct process *process, const struct event *event)
{
	char path[PIPE_PATH_SIZE];
	int number = atomic_load(&event->page->pipe_fd);
	SCOPED_FD int held = number < 0 ? -1 : listener_file(process, event, number, path);
	if (number < 0)
		path_copy(event, path);
	if (number < 0 ? strncmp(path, "@" PIPE_PREFIX, strlen("@" PIPE_PREFIX)) != 0 : held < 0)
		return -1;
	SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct address address = address_named(path);
	return fd < 0 || connect(fd, &address.any, address.size) < 0 ? -1 : fd_take(&fd);
}

bool event_connect(const struct process *process, const struct event *event, int *fd_out,
		   struct profattach_error *err)
{
	static const char make_room[] = "give the process a /tmp that it can write to";
	struct named_event *page = event->page;
	unsigned answers = atomic_load(&page->answers);
	SCOPED_FD int fd = pipe_connect(process, event);
	if (fd < 0 && !errno_is_shortage()) {
		atomic_store(&page->wanted, 1);
		atomic_fetch_add(&page->wake, 1);
		futex_wake(&page->wake);
		futex_wait(&page->answers, answers, clock_now_ns() + ANSWER_WAIT_NS);
		fd = pipe_connect(process, event);
	}
	if (fd < 0 && atomic_load(&page->answers) != answers) {
		if (atomic_load(&page->pipe_errno))
			return fail(
				err, PROFATTACH_FAILED, atomic_load(&page->pipe_errno),
				"raise the process's limit of open files, or let it make sockets",
				"the agent in process %d cannot open its pipe", process->pid);
		if (page->pipe_path[0] == '@')
			return fail(err, PROFATTACH_FAILED, 0, make_room,
				    "process %d can write to no folder and has its own network "
				    "namespace, so its pipe is out of reach",
				    process->pid);
	}
	if (fd >= 0 && (socket_peer(fd).pid != process->pid || process_has_ended(process)))
		return fail(err, PROFATTACH_FAILED, 0, "check what the process is, and try again",
			    "the pipe of process %d belongs to another process", process->pid);
	*fd_out = fd_take(&fd);
	return true;
}

void event_pipe_path(const struct process *process, const struct event *event,
		     char path_out[NAME_MAX])
{
	char inner[PIPE_PATH_SIZE], handle[32];
	path_copy(event, inner);
	struct stat held, named;
	SCOPED_FD int fd =
		listener_file(process, event, atomic_load(&event->page->pipe_fd), handle);
	bool visible = fd < 0 || (fstat(fd, &held) == 0 && stat(inner, &named) == 0 &&
				  held.st_dev == named.st_dev && held.st_ino == named.st_ino);
	if (visible)
		(void)snprintf(path_out, NAME_MAX, "%s", inner);
	else
		(void)snprintf(path_out, NAME_MAX, "/proc/%d/root%s", process->pid, inner);
}
