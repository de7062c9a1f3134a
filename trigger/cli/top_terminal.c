// Switches the terminal to and from its alternate screen, and reads keys from it.
#include "trigger/cli/top_terminal.h"

#include "common/scope.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

// The alternate screen, no cursor and no wrapping; then each undone.
#define SCREEN_ENTER "\033[?1049h\033[?25l\033[?7l"
#define SCREEN_LEAVE "\033[m\033[?7h\033[?25h\033[?1049l"

static volatile sig_atomic_t entered, continued;
static bool has_keys;
static struct termios settings_before;

static void write_all(const char *data, size_t size)
{
	while (size) {
		ssize_t written = write(STDOUT_FILENO, data, size);
		if (written < 0 && errno != EINTR)
			return;
		data += written < 0 ? 0 : written;
		size -= written < 0 ? 0 : (size_t)written;
	}
}

bool terminal_is_usable(void)
{
	const char *kind = getenv("TERM");
	return isatty(STDOUT_FILENO) && kind && *kind && strcmp(kind, "dumb") != 0;
}

// Signal-safe.
void terminal_leave(void)
{
	if (!entered)
		return;
	write_all(SCREEN_LEAVE, strlen(SCREEN_LEAVE));
	if (has_keys)
		(void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &settings_before);
	entered = false;
}

// Leaves the screen, then lets the signal end or stop the program as it would have.
static void leave_for_signal(int number)
{
	int errno_before = errno;
	terminal_leave();
	struct sigaction ours;
	(void)sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	(void)raise(number);
	(void)sigaction(number, &ours, NULL);
	errno = errno_before;
}

static void note_continued(int number)
{
	(void)number;
	continued = true;
}

// Takes over the signals that would end or stop the program, and that nobody else handles.
static void catch_signals(void)
{
	const struct sigaction leave = { .sa_handler = leave_for_signal,
					 .sa_flags = SA_RESTART | SA_NODEFER };
	const struct sigaction note = { .sa_handler = note_continued, .sa_flags = SA_RESTART };
	for (int number = 1; number <= SIGRTMAX; number++) {
		bool harmless = number == SIGCHLD || number == SIGURG || number == SIGWINCH;
		// These two come only in the background, where the terminal is not ours to set.
		bool background = number == SIGTTIN || number == SIGTTOU;
		struct sigaction before;
		if (!harmless && !background && sigaction(number, NULL, &before) == 0 &&
		    before.sa_handler == SIG_DFL)
			(void)sigaction(number, number == SIGCONT ? &note : &leave, NULL);
	}
}

// So that a Ctrl+Z does not land in the middle of a change to the terminal.
static sigset_t hold_stops(void)
{
	sigset_t stops, before;
	(void)sigemptyset(&stops);
	(void)sigaddset(&stops, SIGTSTP);
	(void)sigprocmask(SIG_BLOCK, &stops, &before);
	return before;
}

static void allow_stops(const sigset_t *before)
{
	(void)sigprocmask(SIG_SETMASK, before, NULL);
}

bool terminal_enter(void)
{
	// After a SIGSTOP, which cannot be caught, the shell has had the terminal.
	if (entered && !continued)
		return false;
	// In the background, as after `bg`, the screen is someone else's until `fg`.
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);
	if (foreground > 0 && foreground != getpgrp()) {
		entered = false;
		return false;
	}
	SCOPED(allow_stops) sigset_t before = hold_stops();
	continued = false;
	if (!entered) {
		catch_signals();
		has_keys = tcgetattr(STDIN_FILENO, &settings_before) == 0;
	}
	entered = true;
	struct termios settings = settings_before;
	settings.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	settings.c_cc[VMIN] = 1;
	settings.c_cc[VTIME] = 0;
	if (has_keys)
		(void)tcsetattr(STDIN_FILENO, TCSANOW, &settings);
	write_all(SCREEN_ENTER, strlen(SCREEN_ENTER));
	return true;
}

struct terminal_size terminal_size(void)
{
	struct winsize size = { 0 };
	(void)ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct terminal_size){ size.ws_col ? size.ws_col : 80,
				       size.ws_row ? size.ws_row : 24 };
}

void terminal_draw(const void *frame, size_t size)
{
	SCOPED(allow_stops) sigset_t before = hold_stops();
	if (entered)
		write_all(frame, size);
}

static int next_byte(void)
{
	unsigned char byte;
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	bool ready = entered && has_keys && poll(&input, 1, 0) > 0;
	return ready && read(STDIN_FILENO, &byte, 1) == 1 ? byte : KEY_NONE;
}

int terminal_key(void)
{
	static const struct {
		int number, final, key;
	} sequences[] = {
		{ 0, 'A', KEY_UP },	 { 0, 'B', KEY_DOWN },	    { 0, 'H', KEY_HOME },
		{ 0, 'F', KEY_END },	 { 1, '~', KEY_HOME },	    { 4, '~', KEY_END },
		{ 5, '~', KEY_PAGE_UP }, { 6, '~', KEY_PAGE_DOWN },
	};
	int byte = next_byte();
	if (byte != '\033')
		return byte;
	byte = next_byte();
	if (byte != '[' && byte != 'O')
		return byte;
	int number = 0;
	while ((byte = next_byte()) >= '0' && byte <= ';')
		number = (number * 10 + byte - '0') % 1000;
	for (size_t i = 0; i < COUNT_OF(sequences); i++)
		if (sequences[i].number == number && sequences[i].final == byte)
			return sequences[i].key;
	return '\033';
}
