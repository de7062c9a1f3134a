// Repeats the kernel's ptrace access check ("Ptrace access mode checking" in ptrace(2)).
#include "agent/server/access.h"

#include "agent/guest/proc.h"
#include "common/address.h"
#include "common/scope.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <stdint.h>
#include <sys/prctl.h>

enum {
	FILE_SIZE = 4096,
	DUMPABLE_BY_USER = 1,
	YAMA_NO_ATTACH = 3
};

struct identity {
	unsigned long long uid[3], gid[3]; // Real, effective, saved.
	unsigned long long permitted, effective, pid, no_new_privileges;
	bool has_uid_map;
	char label[256]; // Of AppArmor, SELinux or Smack; "" for none.
	char uid_map[FILE_SIZE];
};

static bool file_read(int folder, const char *name, char *text, size_t size)
{
	ssize_t length = proc_read(folder, name, text, size);
	return length >= 0 && (size_t)length < size - 1;
}

static bool numbers_read(const char *status, const char *key, int base, unsigned long long *numbers,
			 size_t count)
{
	char *at = strstr(status, key);
	if (!at)
		return false;
	at += strlen(key);
	for (size_t i = 0; i < count; i++)
		numbers[i] = strtoull(at, &at, base);
	return true;
}

static bool identity_read(const char *path, struct identity *identity)
{
	char status[4 * FILE_SIZE];
	SCOPED_FD int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	(void)file_read(folder, "attr/current", identity->label, sizeof(identity->label));
	identity->has_uid_map = file_read(folder, "uid_map", identity->uid_map, FILE_SIZE);
	// A kernel without user namespaces has no such file.
	return (identity->has_uid_map || errno == ENOENT) &&
	       file_read(folder, "status", status, sizeof(status)) &&
	       numbers_read(status, "\nTgid:", 10, &identity->pid, 1) &&
	       numbers_read(status, "\nUid:", 10, identity->uid, 3) &&
	       numbers_read(status, "\nGid:", 10, identity->gid, 3) &&
	       numbers_read(status, "\nCapPrm:", 16, &identity->permitted, 1) &&
	       numbers_read(status, "\nCapEff:", 16, &identity->effective, 1) &&
	       numbers_read(status, "\nNoNewPrivs:", 10, &identity->no_new_privileges, 1);
}

static bool is_in_first_user_namespace(const struct identity *identity)
{
	return !identity->has_uid_map || strstr(identity->uid_map, " 4294967295\n");
}

// What a security module would say cannot be asked. Landlock shows only as no_new_privs.
static bool may_be_confined(const struct identity *peer, const struct identity *self)
{
	return peer->no_new_privileges > self->no_new_privileges ||
	       (strcmp(peer->label, self->label) != 0 && !strstr(peer->label, "unconfined"));
}

// The socket keeps only the number of its peer, which may have passed to another process.
static bool peer_has_ended(int socket_fd)
{
	enum {
		PEER_PIDFD = 77
	}; // Since Linux 6.5.
	SCOPED_FD int pidfd = -1;
	if (getsockopt(socket_fd, SOL_SOCKET, PEER_PIDFD, &pidfd, &(socklen_t){ sizeof(pidfd) }) <
	    0)
		return errno != ENOPROTOOPT;
	return poll(&(struct pollfd){ pidfd, POLLIN }, 1, 0) != 0;
}

static long yama_scope(void)
{
	char text[16];
	(void)file_read(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", text, sizeof(text));
	return strtol(text, NULL, 10);
}

// Where the link is closed to us, the map of ids tells: that of another namespace reads
// differently, unless root made it cover every id.
static bool shares_user_namespace(const char *peer_path, const struct identity *peer,
				  const struct identity *self)
{
	char path[48], theirs[48] = "", ours[48] = "";
	(void)snprintf(path, sizeof(path), "%s/ns/user", peer_path);
	if (readlink(path, theirs, sizeof(theirs) - 1) > 0)
		return readlink("/proc/thread-self/ns/user", ours, sizeof(ours) - 1) > 0 &&
		       strcmp(theirs, ours) == 0;
	return strcmp(peer->uid_map, self->uid_map) == 0 && is_in_first_user_namespace(self);
}

static bool all_equal(const unsigned long long ids[3], unsigned long long id)
{
	return ids[0] == id && ids[1] == id && ids[2] == id;
}

bool access_admits(int socket_fd, bool loaded)
{
	struct ucred connected = socket_peer(socket_fd);
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/%d", connected.pid);
	struct identity self, peer;
	// A /proc of another PID namespace would describe some other process.
	if (connected.pid <= 0 || !identity_read("/proc/thread-self", &self) ||
	    self.pid != (unsigned)getpid() || !identity_read(path, &peer) ||
	    peer.uid[1] != connected.uid || peer.gid[1] != connected.gid ||
	    !shares_user_namespace(path, &peer, &self) || may_be_confined(&peer, &self) ||
	    peer_has_ended(socket_fd))
		return false;

	// The socket has the peer's ids as of connecting, but /proc has its capabilities as of now,
	// and it may have run a privileged program in between. So only root's count.
	unsigned long long capabilities = connected.uid == 0 ? peer.effective : 0;
	bool dumpable = prctl(PR_GET_DUMPABLE) == DUMPABLE_BY_USER;
	long scope = loaded ? yama_scope() : 0;
	// For a process that is not dumpable, it counts in the namespace that the program began in.
	if (capabilities >> CAP_SYS_PTRACE & 1)
		return scope < YAMA_NO_ATTACH && (dumpable || is_in_first_user_namespace(&self));
	return !scope && peer.uid[0] == connected.uid && peer.gid[0] == connected.gid &&
	       all_equal(self.uid, connected.uid) && all_equal(self.gid, connected.gid) &&
	       dumpable && !(self.permitted & ~capabilities);
}
