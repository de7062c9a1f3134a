// Moves records in calls that are woken many times before they return, so that a thread seen
// running is most often half way through one. Says "ok" after a line if none came back short.
#include "tests/load/target.h"

#include <poll.h>
#include <pty.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

enum {
	RECORD = 50,
	FILE_SIZE = 1 << 20,
	PERIOD = 251,
	PACE_US = 200
};

static uint8_t data[FILE_SIZE];
static int ours, theirs;

static void ends_open(const char *mode)
{
	int ends[2];
	if (IS("terminal") || IS("master")) {
		struct termios raw = { 0 };
		cfmakeraw(&raw);
		raw.c_cc[VMIN] = RECORD;
		CHECK(openpty(&ends[!IS("master")], &ends[IS("master")], NULL, &raw, NULL) == 0);
	} else {
		CHECK(socketpair(AF_UNIX, IS("datagram") ? SOCK_DGRAM : SOCK_STREAM, 0, ends) == 0);
		CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){ RECORD }, sizeof(int)));
	}
	ours = ends[0];
	theirs = ends[1];
}

static void records_send(size_t size)
{
	while (read(theirs, data, RECORD) > 0)
		for (size_t i = 0; i < size; i++, usleep(PACE_US))
			CHECK(write(theirs, &(uint8_t){ (uint8_t)(data[0] + i) }, 1) == 1);
}

static void record_receive(size_t size)
{
	static uint8_t turn;
	uint8_t question[RECORD] = { ++turn };
	CHECK(write(ours, question, RECORD) == RECORD);
	CHECK(read(ours, data, sizeof(data)) == (ssize_t)size);
	for (size_t i = 0; i < size; i++)
		CHECK(data[i] == (uint8_t)(turn + i));
}

static void files_receive(void)
{
	uint8_t part[16 << 10];
	for (size_t at = 0; recv(theirs, part, sizeof(part), MSG_WAITALL) == sizeof(part);
	     at = (at + sizeof(part)) % FILE_SIZE, usleep(PACE_US))
		CHECK(memcmp(part, data + at, sizeof(part)) == 0);
}

static void file_send(int file)
{
	off_t offset = 0;
	CHECK(sendfile(ours, file, &offset, FILE_SIZE) == FILE_SIZE && offset == FILE_SIZE);
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];
	// These two have a minimum set that does not apply to them.
	size_t size = IS("master") || IS("datagram") ? 1 : RECORD;
	for (size_t i = 0; i < FILE_SIZE; i++)
		data[i] = (uint8_t)(i % PERIOD);
	int file = memfd_create("data", 0);
	CHECK(write(file, data, FILE_SIZE) == FILE_SIZE);
	ends_open(mode);
	if (fork() == 0) {
		CHECK(close(ours) == 0);
		if (IS("sendfile"))
			files_receive();
		else
			records_send(size);
		_exit(0);
	}
	say("ready");
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) == 0)
		if (IS("sendfile"))
			file_send(file);
		else
			record_receive(size);
	say("ok");
	return 0;
}
