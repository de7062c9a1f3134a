// The listener thread's loop.
#include "agent/server/listener.h"

#include "agent/guest/private.h"
#include "agent/host/host.h"
#include "agent/sampling/sampler.h"
#include "agent/server/connection.h"
#include "agent/server/endpoint.h"
#include "common/futex.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define QUIET_NS (3 * NS_PER_S)
// A wake is a queued signal, which is lost while the user has no room for another.
#define LOST_WAKE_NS (100 * NS_PER_MS)
enum {
	CONNECTIONS_MAX = 64,
	POLL_PIPE = 0,
	POLL_CONNECTIONS
};

static struct {
	bool always_on;
	void (*_Atomic when_quiet)(void);
	atomic_bool stopping;
} settings;

struct listener {
	struct named_event *event;
	struct admission admission;
	uint64_t busy_ns; // When the pipe was last of use.
	uint64_t used_ns; // When the agent was.
	struct connection *connections[CONNECTIONS_MAX];
	size_t count;
	struct pollfd polled[POLL_CONNECTIONS + CONNECTIONS_MAX];
};

void listener_prepare(bool always_on, void (*when_quiet)(void))
{
	settings.always_on = always_on;
	settings.when_quiet = when_quiet;
	atomic_store(&settings.stopping, false);
}

void listener_stop(void)
{
	atomic_store(&settings.stopping, true);
	private_wake();
}

static void connection_remove(struct listener *listener, size_t index)
{
	connection_destroy(listener->connections[index]);
	listener->connections[index] = listener->connections[--listener->count];
}

// Drops a stranger if there is one, and else the client that has been silent longest.
static void room_make(struct listener *listener)
{
	size_t worst = CONNECTIONS_MAX;
	uint64_t worst_rank = UINT64_MAX;
	for (size_t i = 0; i < listener->count; i++) {
		const struct connection *connection = listener->connections[i];
		uint64_t rank = (uint64_t)connection->client.admitted << 62 | connection->active_ns;
		if (connection->phase != WORKING && rank < worst_rank) {
			worst = i;
			worst_rank = rank;
		}
	}
	if (worst < CONNECTIONS_MAX)
		connection_remove(listener, worst);
}

static void client_accept(struct listener *listener)
{
	int fd = accept4(pipe_socket(), NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	// With no descriptor to spare the socket would stay readable, and this thread would spin.
	if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED && errno != EINTR)
		pipe_close(listener->event);
	if (fd < 0)
		return;
	pipe_ensure(listener->event);
	if (listener->count == CONNECTIONS_MAX)
		room_make(listener);
	struct connection *connection = connection_create(fd);
	if (connection && listener->count == CONNECTIONS_MAX) {
		connection_destroy(connection);
	} else if (connection) {
		listener->connections[listener->count++] = connection;
		connection_advance(connection, true, &listener->admission);
	}
}

static void clients_serve(struct listener *listener, unsigned seen, uint64_t due_ns, bool stopping)
{
	struct pollfd *polled = listener->polled;
	polled[POLL_PIPE] = (struct pollfd){ stopping ? -1 : pipe_socket(), POLLIN };
	bool working = false;
	for (size_t i = 0; i < listener->count; i++) {
		const struct connection *connection = listener->connections[i];
		working |= connection->phase == WORKING;
		polled[POLL_CONNECTIONS + i] =
			(struct pollfd){ connection->phase == WORKING ? -1 : connection->fd,
					 connection->phase == WRITING ? POLLOUT : POLLIN };
		if (connection_deadline_ns(connection) < due_ns)
			due_ns = connection_deadline_ns(connection);
	}
	uint64_t now_ns = clock_now_ns();
	uint64_t look_ns = now_ns + (working ? LOST_WAKE_NS / 10 : LOST_WAKE_NS);
	if (due_ns > look_ns && (working || !host_is_idle()))
		due_ns = look_ns;
	struct timespec left = clock_timespec(due_ns > now_ns ? due_ns - now_ns : 0);
	// Polling more descriptors than the program's limit allows is an error; do not spin on it.
	if (private_poll(polled, POLL_CONNECTIONS + listener->count, seen,
			 due_ns == FUTEX_FOREVER ? NULL : &left) < 0 &&
	    errno != EINTR) {
		if (!listener->count)
			pipe_close(listener->event);
		room_make(listener);
		(void)nanosleep(&(struct timespec){ 0, 100 * NS_PER_MS }, NULL);
		return;
	}
	admission_update(&listener->admission, listener->event, settings.when_quiet != NULL);
	for (size_t i = 0; i < listener->count; i++)
		connection_advance(listener->connections[i], polled[POLL_CONNECTIONS + i].revents,
				   &listener->admission);
	if (polled[POLL_PIPE].revents)
		client_accept(listener);
}

// Also catches a job that ended between the last poll and its wake being consumed.
static void clients_collect(struct listener *listener, bool stopping)
{
	for (size_t i = listener->count; i-- > 0;) {
		struct connection *connection = listener->connections[i];
		if (connection->phase == WORKING)
			connection_advance(connection, false, &listener->admission);
		if (connection->phase == CLOSED || (stopping && connection->phase != WORKING))
			connection_remove(listener, i);
	}
}

// Closes the pipe, and then ends a loaded agent, when nobody needs them. Returns when to look
// again.
static uint64_t quiet_check(struct listener *listener, uint64_t now_ns)
{
	if (now_ns < listener->busy_ns + QUIET_NS && (pipe_socket() >= 0 || settings.when_quiet))
		return listener->busy_ns + QUIET_NS;
	if (!settings.always_on)
		pipe_close(listener->event);
	if (!settings.when_quiet)
		return FUTEX_FOREVER;
	if (!host_is_idle())
		listener->used_ns = now_ns;
	else if (now_ns >= listener->used_ns + QUIET_NS)
		settings.when_quiet();
	return now_ns + QUIET_NS / 6;
}

static void loop(struct listener *listener)
{
	struct named_event *event = listener->event;
	for (bool wanted = settings.always_on;; wanted = false) {
		unsigned seen = atomic_load(&event->wake);
		private_serve();
		uint64_t now_ns = clock_now_ns();
		wanted |= atomic_exchange(&event->wanted, 0);
		if (wanted || listener->count)
			listener->busy_ns = now_ns;
		bool stopping = atomic_load(&settings.stopping);
		clients_collect(listener, stopping);
		if (stopping && !listener->count)
			return;
		if (wanted)
			pipe_ensure(event);

		uint64_t due_ns = samplers_follow_threads(now_ns);
		uint64_t quiet_ns = listener->count ? FUTEX_FOREVER : quiet_check(listener, now_ns);
		due_ns = quiet_ns < due_ns ? quiet_ns : due_ns;
		if (pipe_socket() >= 0 || listener->count)
			clients_serve(listener, seen, due_ns, stopping);
		else
			futex_wait(&event->wake, seen, due_ns);
	}
}

// After a pause, profilers may still be attached, and with no listener nobody could end them.
static void give_up(void)
{
	host_clear();
	samplers_abandon();
	worker_stop();
}

void listener_run(void)
{
	struct listener listener = { .busy_ns = clock_now_ns() };
	listener.event = private_enter() ? event_create(settings.always_on) : NULL;
	if (!listener.event) {
		give_up();
		return;
	}
	if (admission_create(&listener.admission, listener.event, settings.when_quiet != NULL)) {
		private_open(&listener.event->wake);
		// Triggers find the event through this name, so it comes last.
		(void)prctl(PR_SET_NAME, LISTENER_THREAD_NAME);
		loop(&listener);
		private_close();
		worker_stop();
	} else {
		give_up();
	}
	samplers_drop_descriptors();
	pipe_close(listener.event);
	admission_destroy(&listener.admission);
	event_destroy(listener.event);
}
