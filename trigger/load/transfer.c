// Works out the call that moves what an interrupted read or write had still to move.
#include "trigger/load/transfer.h"

#include "trigger/load/reading.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#define ALL_BYTES UINT64_MAX

const struct transfer *transfer_find(long number)
{
	static const struct transfer transfers[] = {
		{ SYS_write, TRANSFER_BUFFER },
		{ SYS_writev, TRANSFER_VECTOR },
		{ SYS_sendto, TRANSFER_BUFFER, 3 },
		{ SYS_sendmsg, TRANSFER_MESSAGE, 2 },
		{ SYS_sendfile, TRANSFER_FILE },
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

// How many bytes the call, left alone, would have moved before it returned. 0 if it need not wait.
static uint64_t bytes_awaited(const struct process *process, pid_t tid,
			      const struct transfer *transfer, const uint64_t *arguments)
{
	if (transfer->number == SYS_getrandom)
		return ALL_BYTES;
	char path[64];
	SCOPED_BYTES struct bytes details = { 0 };
	(void)snprintf(path, sizeof(path), "fdinfo/%d", (int)arguments[0]);
	uint64_t flags = transfer_flags(transfer, arguments);
	if (flags & MSG_DONTWAIT || !thread_read(process, tid, path, &details) ||
	    strtoul(process_status_field(&details, "flags"), NULL, 8) & O_NONBLOCK)
		return 0;
	struct stat file;
	(void)snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)arguments[0]);
	if (stat(path, &file) < 0)
		return 0;
	if (transfer->shape == TRANSFER_FILE) // Into a pipe, it stops when that is full.
		return S_ISSOCK(file.st_mode) ? ALL_BYTES : 0;
	if (!transfer->receives)
		return S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || S_ISCHR(file.st_mode)
			       ? ALL_BYTES
			       : 0;
	if (S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR)
		return minor(file.st_rdev) < 10 ? ALL_BYTES : 0; // Not kmsg.
	if (flags & MSG_WAITALL && is_stream_socket(path))
		return ALL_BYTES;
	int least = read_minimum(process, tid, (int)arguments[0]);
	return (uint64_t)MAX(least, 0);
}

// Appends the part of the call's buffers that lies in `wanted`, counted in bytes through them all.
static void buffers_cut(const struct program *program, const struct transfer *transfer,
			const uint64_t *arguments, struct range wanted, struct bytes *parts)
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
	uint64_t at = 0;
	for (size_t i = 0; i < message.msg_iovlen; at += buffers[i++].iov_len) {
		uint64_t start = MAX(at, wanted.start);
		uint64_t end = MIN(at + buffers[i].iov_len, wanted.end);
		if (start < end)
			BYTES_APPEND(parts, struct iovec,
				     (void *)((uintptr_t)buffers[i].iov_base + (start - at)),
				     end - start);
	}
}

struct remainder transfer_remainder(const struct program *program, pid_t tid,
				    const struct transfer *transfer, const uint64_t *arguments,
				    uint64_t done)
{
	struct remainder rest = { .number = -1,
				  .has_message = transfer->shape == TRANSFER_MESSAGE };
	memcpy(rest.arguments, arguments, sizeof(rest.arguments));
	// A read asks for no more than it was waiting for, as it would wait for its minimum anew.
	const struct range wanted = { done,
				      bytes_awaited(program->process, tid, transfer, arguments) };
	if (wanted.end <= done || !transfer_can_go_on(program, transfer, arguments))
		return rest;
	if (transfer->shape == TRANSFER_FILE) {
		rest.arguments[3] -= done;
		rest.number = rest.arguments[3] ? transfer->number : -1;
		return rest;
	}
	buffers_cut(program, transfer, arguments, wanted, &rest.vector);
	if (!rest.vector.size)
		return rest;
	rest.number = transfer->number;
	if (transfer->shape == TRANSFER_VECTOR)
		rest.arguments[2] = BYTES_COUNT(struct iovec, &rest.vector);
	if (transfer->shape == TRANSFER_BUFFER) {
		const struct iovec *part = BYTES_ITEMS(struct iovec, &rest.vector);
		uint64_t *buffer = rest.arguments + (transfer->number != SYS_getrandom);
		buffer[0] = (uintptr_t)part->iov_base;
		buffer[1] = part->iov_len;
		rest.vector.size = 0;
	}
	return rest;
}
