// Waits in the delicate way that its argument names, and says "ok" if nothing disturbed it.
#include "tests/load/target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <ucontext.h>

enum {
	PATTERN = 0x5a,
	LEAST = 50
};

void load_call_on_stack(void *top, void (*function)(void));

static char data[1 << 20];
static int ends[2];
static volatile sig_atomic_t signalled, cleaned;

static void note(int number)
{
	signalled = number;
}

static void stay(void)
{
	say("ready");
	line_await();
}

static void write_whole(void)
{
	CHECK(write(ends[1], data, sizeof(data)) == sizeof(data));
}

// Starts a child that empties the pipe once it has read a line.
static void drain_later(void)
{
	CHECK(pipe(ends) == 0);
	if (fork() != 0)
		return;
	CHECK(close(ends[1]) == 0 && read(ends[0], data, 1) == 1);
	stay();
	while (read(ends[0], data, sizeof(data)) > 0)
		;
	_exit(0);
}

static void write_in_handler(int number)
{
	(void)number;
	write_whole();
}

// Runs on a stack that lies in this frame, just above other data.
static void inner_stack(const char *mode)
{
	struct {
		_Alignas(64) char live[64 << 10];
		char stack[32 << 10];
	} local;
	// The stack too, as a stale word on it could pass for a return into dlopen.
	memset(&local, PATTERN, sizeof(local));
	size_t size = 2048 + (IS("inner-handler") ? (size_t)sysconf(_SC_MINSIGSTKSZ) : 0);
	const stack_t stack = { .ss_sp = local.stack, .ss_size = size };
	// Binding these on the small stack would overflow it.
	CHECK(read(STDIN_FILENO, data, 0) == 0 && write(STDOUT_FILENO, data, 0) == 0);
	if (IS("inner-switch")) {
		say("ready");
		load_call_on_stack(local.stack + 1024, line_await);
	} else if (IS("inner-handler")) {
		drain_later();
		const struct sigaction action = { .sa_handler = write_in_handler,
						  .sa_flags = SA_ONSTACK };
		CHECK(!sigaltstack(&stack, NULL) && !sigaction(SIGUSR1, &action, NULL) &&
		      !raise(SIGUSR1));
	} else {
		drain_later();
		ucontext_t caller, coroutine;
		CHECK(getcontext(&coroutine) == 0);
		coroutine.uc_stack = stack;
		coroutine.uc_link = &caller;
		makecontext(&coroutine, write_whole, 0);
		CHECK(swapcontext(&caller, &coroutine) == 0);
	}
	for (size_t i = 0; i < sizeof(local.live); i++)
		CHECK(((volatile char *)local.live)[i] == PATTERN);
}

static void clean(const int *unused)
{
	(void)unused;
	cleaned = true;
}

static void *write_guarded(void *unused)
{
	__attribute__((cleanup(clean))) int guard = 0;
	write_whole();
	return unused;
}

// The main thread waits in a call that is never interrupted.
static void cancel(void)
{
	pthread_t writer;
	int spare[2];
	CHECK(!pipe(ends) && !pipe(spare) && !pthread_create(&writer, NULL, write_guarded, NULL));
	CHECK(read(ends[0], data, 1) == 1);
	say("ready");
	CHECK(splice(STDIN_FILENO, NULL, spare[1], NULL, 1, 0) == 1);
	CHECK(!pthread_cancel(writer) && !pthread_join(writer, NULL) && cleaned);
}

static void *events_await(void *unused)
{
	CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1) >= 0);
	return unused;
}

static void bystander(void)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, events_await, NULL) == 0);
	stay();
}

// A read that has the first of the LEAST bytes that it waits for.
static void least_read(const char *mode)
{
	if (IS("terminal")) {
		struct termios raw = { 0 };
		cfmakeraw(&raw);
		raw.c_cc[VMIN] = LEAST;
		CHECK(openpty(&ends[1], &ends[0], NULL, &raw, NULL) == 0);
	} else {
		CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	}
	if (strstr(mode, "low-water"))
		CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){ LEAST }, sizeof(int)));
	CHECK(write(ends[1], data, 1) == 1);
	if (fork() == 0) {
		stay();
		_exit(write(ends[1], data, LEAST - 1) < 0);
	}
	char control[64];
	struct msghdr message = { .msg_iov = &(struct iovec){ data, LEAST },
				  .msg_iovlen = 1,
				  .msg_control = IS("waitall-control") ? control : NULL,
				  .msg_controllen = IS("waitall-control") ? sizeof(control) : 0 };
	CHECK((strstr(mode, "waitall") ? recvmsg(ends[0], &message, MSG_WAITALL)
				       : read(ends[0], data, LEAST)) == LEAST);
}

// From its input, a socket whose peer has a name longer than the room for it.
static void receive_with_address(void)
{
	static const char zeros[sizeof(struct sockaddr_storage)];
	struct {
		struct sockaddr address;
		char after[sizeof(zeros)];
	} room = { 0 };
	socklen_t size = sizeof(room.address);
	say("ready");
	CHECK(recvfrom(STDIN_FILENO, data, 2, MSG_WAITALL, &room.address, &size) == 2);
	CHECK(size > sizeof(room.address) && memcmp(room.after, zeros, sizeof(zeros)) == 0);
}

// To its input, a socket whose peer hangs up half way.
static void send_to_the_end(const char *mode)
{
	say("ready");
	ssize_t sent = IS("hang-up-send") ? send(STDIN_FILENO, data, sizeof(data), 0)
					  : write(STDIN_FILENO, data, sizeof(data));
	CHECK(sent > 0 && sent < (ssize_t)sizeof(data));
}

static void descriptors_count_on(void)
{
	// The agent then loads but does not start, so no profiler is opened afterwards.
	CHECK(setenv("PROFATTACH_DISABLE", "1", 1) == 0);
	int first = dup(STDIN_FILENO);
	say("ready");
	for (int next = first; !signalled; next = dup(STDIN_FILENO))
		CHECK(next == first && close(next) == 0);
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];
	struct pollfd input = { STDIN_FILENO, POLLIN };
	sigset_t all;
	CHECK(!sigfillset(&all) &&
	      !sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = note }, NULL));
	if (strstr(mode, "inner-")) {
		inner_stack(mode);
	} else if (IS("cancel")) {
		cancel();
	} else if (IS("bystander")) {
		bystander();
	} else if (IS("low-water") || IS("terminal") || strstr(mode, "waitall-")) {
		least_read(mode);
	} else if (IS("address")) {
		receive_with_address();
	} else if (strstr(mode, "hang-up")) {
		send_to_the_end(mode);
	} else if (IS("descriptors")) {
		descriptors_count_on();
	} else {
		say("ready");
		CHECK((IS("ppoll") ? ppoll(&input, 1, NULL, &all) : poll(&input, 1, 1000000)) == 1);
	}
	say("ok");
	return 0;
}
