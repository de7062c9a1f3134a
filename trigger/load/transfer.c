// Works out the call that moves what an interrupted read or write had still to move.
#include "trigger/load/transfer.h"

#include "trigger/load/seccomp.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

const struct transfer *transfer_find(long number)
{
	static const struct transfer transfers[] = {
		{ SYS_write, TRANSFER_BUFFER },
		{ SYS_writev, TRANSFER_VECTOR },
		{ SYS_sendto, TRANSFER_BUFFER, 3 },
		{ SYS_sendmsg, TRANSFER_MESSAGE, 2 },
		{ SYS_read, TRANSFER_BUFFER, 0, true },
		{ SYS_readv, TRANSFER_VECTOR, 0, true },
		{ SYS_recvfrom, TRANSFER_BUFFER, 3, true },
		{ SYS_recvmsg, TRANSFER_MESSAGE, 2, true },
		{ SYS_getrandom, TRANSFER_BUFFER },
	};
	for (size_t i = 0; i < COUNT_OF(transfers); i++)
		if (transfers[i].number == number)
			return &transfers[i];
	return NULL;
}

uint64_t transfer_flags(const struct transfer *transfer, const uint64_t *arguments)
{
	return transfer->flags_argument ? arguments[transfer->flags_argument] : 0;
}

bool transfer_can_go_on(const struct program *program, const struct transfer *transfer,
			const uint64_t *arguments)
{
	if (transfer_flags(transfer, arguments) &
	    (MSG_PEEK | MSG_OOB | MSG_ZEROCOPY | MSG_FASTOPEN))
		return false;
	// The descriptors that come with the rest would be lost.
	struct msghdr message;
	return transfer->number != SYS_recvmsg ||
	       (program_read(program, arguments[1], &message, sizeof(message)) &&
		!message.msg_control);
}

static bool is_stream_socket(const char *path)
{
	char protocol[32] = "";
	(void)getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	return strstr(protocol, "TCP") || strstr(protocol, "STREAM");
}

enum peer {
	PEER_HASTY, // The call need not have waited for all its bytes.
	PEER_SOCKET,
	PEER_OTHER
};

static enum peer peer_find(const struct process *process, pid_t tid,
			   const struct transfer *transfer, const uint64_t *arguments)
{
	if (transfer->number == SYS_getrandom)
		return PEER_OTHER;
	char path[64];
	SCOPED_BYTES struct bytes details = { 0 };
	(void)snprintf(path, sizeof(path), "fdinfo/%d", (int)arguments[0]);
	uint64_t flags = transfer_flags(transfer, arguments);
	if (flags & MSG_DONTWAIT || !thread_read(process, tid, path, &details) ||
	    strtoul(process_status_field(&details, "flags"), NULL, 8) & O_NONBLOCK)
		return PEER_HASTY;
	struct stat file;
	(void)snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)arguments[0]);
	if (stat(path, &file) < 0)
		return PEER_HASTY;
	if (S_ISSOCK(file.st_mode))
		return !transfer->receives || (flags & MSG_WAITALL && is_stream_socket(path))
			       ? PEER_SOCKET
			       : PEER_HASTY;
	if (!transfer->receives)
		return S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode) ? PEER_OTHER : PEER_HASTY;
	// Such as /dev/zero and /dev/urandom, but not /dev/kmsg.
	return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR && minor(file.st_rdev) < 10
		       ? PEER_OTHER
		       : PEER_HASTY;
}

// Appends what is left of the call's buffers after `done` bytes.
static void buffers_left(const struct program *program, const struct transfer *transfer,
			 const uint64_t *arguments, uint64_t done, struct bytes *left)
{
	struct iovec buffers[IOV_MAX];
	struct msghdr message = { .msg_iov = (void *)arguments[1], .msg_iovlen = arguments[2] };
	if (transfer->shape == TRANSFER_BUFFER) {
		const uint64_t *buffer = arguments + (transfer->number != SYS_getrandom);
		buffers[0] = (struct iovec){ (void *)buffer[0], buffer[1] };
		message.msg_iovlen = 1;
	} else if ((transfer->shape == TRANSFER_MESSAGE &&
		    !program_read(program, arguments[1], &message, sizeof(message))) ||
		   message.msg_iovlen > IOV_MAX ||
		   !program_read(program, (uintptr_t)message.msg_iov, buffers,
				 message.msg_iovlen * sizeof(buffers[0]))) {
		return;
	}
	for (size_t i = 0; i < message.msg_iovlen; i++) {
		uint64_t skipped = done < buffers[i].iov_len ? done : buffers[i].iov_len;
		done -= skipped;
		if (skipped < buffers[i].iov_len)
			BYTES_APPEND(left, struct iovec,
				     (void *)((uintptr_t)buffers[i].iov_base + skipped),
				     buffers[i].iov_len - skipped);
	}
}

// A send that has moved some bytes raises no SIGPIPE, so the second call must not. A write has no
// flag for that, and a seccomp filter might kill for any other call than the program's own.
static const struct transfer *quiet_send_choose(const struct process *process, pid_t tid,
						const struct transfer *transfer,
						uint64_t *arguments)
{
	uint64_t flags = transfer_flags(transfer, arguments) | MSG_NOSIGNAL;
	SCOPED_BYTES struct bytes status = { 0 };
	if (!transfer->flags_argument && thread_read(process, tid, "status", &status) &&
	    !seccomp_applies(&status))
		transfer = transfer_find(SYS_sendmsg);
	if (transfer->flags_argument)
		arguments[transfer->flags_argument] = flags;
	return transfer;
}

struct remainder transfer_remainder(const struct program *program, pid_t tid,
				    const struct transfer *transfer, const uint64_t *arguments,
				    uint64_t done)
{
	struct remainder rest = { .number = -1 };
	buffers_left(program, transfer, arguments, done, &rest.vector);
	enum peer peer = rest.vector.size && transfer_can_go_on(program, transfer, arguments)
				 ? peer_find(program->process, tid, transfer, arguments)
				 : PEER_HASTY;
	if (peer == PEER_HASTY)
		return rest;
	memcpy(rest.arguments, arguments, sizeof(rest.arguments));
	if (peer == PEER_SOCKET && !transfer->receives)
		transfer = quiet_send_choose(program->process, tid, transfer, rest.arguments);
	// The sender's address is there already, and its length no longer tells the room for it.
	if (transfer->number == SYS_recvfrom)
		rest.arguments[4] = rest.arguments[5] = 0;
	rest.number = transfer->number;
	rest.has_message = transfer->shape == TRANSFER_MESSAGE;
	if (transfer->shape == TRANSFER_VECTOR)
		rest.arguments[2] = BYTES_COUNT(struct iovec, &rest.vector);
	if (transfer->shape == TRANSFER_BUFFER) {
		uint64_t *buffer = rest.arguments + (transfer->number != SYS_getrandom);
		buffer[0] += done;
		buffer[1] -= done;
		rest.vector.size = 0;
	}
	return rest;
}
