// Blocks in the call that its argument names, and says "ok" if that ended as it should.
#include "common/clock.h"
#include "tests/load/target.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum {
	WAIT_MS = 1500,
	TRANSFER_SIZE = 4 << 20
};

static uint8_t data[TRANSFER_SIZE];

static void ignore(int number)
{
	(void)number;
}

static void timed(const char *mode, int epoll)
{
	uint64_t start_ns = clock_now_ns();
	struct timespec span = clock_timespec(WAIT_MS * NS_PER_MS);
	sigset_t none;
	(void)sigemptyset(&none);
	if (IS("nanosleep"))
		CHECK(nanosleep(&span, NULL) == 0);
	if (IS("poll-timed"))
		CHECK(poll(NULL, 0, WAIT_MS) == 0);
	if (IS("select-timed"))
		CHECK(pselect(0, NULL, NULL, NULL, &span, &none) == 0);
	if (IS("epoll-timed"))
		CHECK(epoll_pwait(epoll, &(struct epoll_event){ 0 }, 1, WAIT_MS, &none) == 0);
	if (IS("sigwait-timed"))
		CHECK(sigtimedwait(&none, NULL, &span) < 0 && errno == EAGAIN);
	if (IS("futex-timed")) {
		sem_t never;
		struct timespec end = clock_timespec(start_ns + WAIT_MS * NS_PER_MS);
		CHECK(sem_init(&never, 0, 0) == 0);
		CHECK(sem_clockwait(&never, CLOCK_MONOTONIC, &end) < 0 && errno == ETIMEDOUT);
	}
	CHECK(clock_now_ns() - start_ns >= WAIT_MS * NS_PER_MS);
	errno = EDOM;
}

// A child moves the first half, and the second once it has read a line.
static void transfer(const char *mode)
{
	int ends[2];
	const size_t half = TRANSFER_SIZE / 2;
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	static uint8_t got[TRANSFER_SIZE];
	for (size_t i = 0; i < TRANSFER_SIZE; i++)
		data[i] = (uint8_t)(i % 251);
	if (fork() == 0) {
		for (size_t at = 0; at < TRANSFER_SIZE; at += half) {
			CHECK((IS("waitall") ? send(ends[1], data + at, half, 0)
					     : recv(ends[1], got + at, half, MSG_WAITALL)) ==
			      (ssize_t)half);
			if (!at) {
				say("ready");
				line_await();
			}
		}
		CHECK(IS("waitall") || memcmp(got, data, TRANSFER_SIZE) == 0);
		CHECK(write(ends[1], "", 1) == 1);
		_exit(0);
	}
	struct iovec parts[] = { { data, 5 },
				 { data + 5, TRANSFER_SIZE - 6 },
				 { data + TRANSFER_SIZE - 1, 1 } };
	if (IS("write"))
		CHECK(write(ends[0], data, TRANSFER_SIZE) == TRANSFER_SIZE);
	if (IS("writev"))
		CHECK(writev(ends[0], parts, 3) == TRANSFER_SIZE);
	if (IS("sendmsg"))
		CHECK(sendmsg(ends[0], &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 3 }, 0) ==
		      TRANSFER_SIZE);
	if (IS("waitall"))
		CHECK(recv(ends[0], got, TRANSFER_SIZE, MSG_WAITALL) == TRANSFER_SIZE &&
		      memcmp(got, data, TRANSFER_SIZE) == 0);
	CHECK(read(ends[0], got, 1) == 1);
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];
	int epoll = epoll_create1(0);
	sigset_t mask;
	(void)sigemptyset(&mask);
	(void)sigaddset(&mask, SIGUSR2);
	CHECK(sigprocmask(SIG_SETMASK, &mask, NULL) == 0);
	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL) == 0);
	CHECK(!dlopen("/no/such/library.so", RTLD_NOW));
	bool transfers = IS("write") || IS("writev") || IS("sendmsg") || IS("waitall");
	if (!transfers)
		say("ready");
	errno = EDOM;
	struct epoll_event input = { .events = EPOLLIN };
	if (transfers)
		transfer(mode);
	else if (IS("read"))
		line_await();
	else if (IS("fgets"))
		CHECK(fgets((char *)data, 2, stdin));
	else if (IS("poll"))
		CHECK(poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, -1) == 1);
	else if (IS("epoll"))
		CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, STDIN_FILENO, &input) == 0 &&
		      epoll_wait(epoll, &input, 1, -1) == 1);
	else if (IS("interruptible"))
		for (char byte; read(STDIN_FILENO, &byte, 1) < 0; errno = EDOM)
			say("interrupted");
	else
		timed(mode, epoll);
	CHECK(errno == EDOM);
	const char *error = dlerror();
	CHECK(error && strstr(error, "/no/such/library.so"));
	CHECK(sigprocmask(SIG_SETMASK, NULL, &mask) == 0);
	for (int number = 1; number < NSIG; number++)
		CHECK((sigismember(&mask, number) == 1) == (number == SIGUSR2));
	say("ok");
	return 0;
}
