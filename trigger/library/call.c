// Turns the library's arguments into an operation, and implements cancelling.
#include "trigger/library/call.h"

#include "common/clock.h"
#include "common/sized.h"
#include "trigger/driver/progress.h"

#include <sys/eventfd.h>

#define SEE_HEADER "see <profattach/trigger.h>"

struct profattach_cancel {
	int fd;
};

struct profattach_cancel *profattach_cancel_create(struct profattach_error *err)
{
	SCOPED_FD int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	struct profattach_cancel *cancel = fd < 0 ? NULL : malloc(sizeof(*cancel));
	if (cancel)
		cancel->fd = fd_take(&fd);
	else
		(void)fail_system(err, "prepare for cancelling");
	return cancel;
}

void profattach_cancel_request(struct profattach_cancel *cancel)
{
	int errno_before = errno;
	(void)eventfd_write(cancel->fd, 1);
	errno = errno_before;
}

void profattach_cancel_destroy(struct profattach_cancel *cancel)
{
	if (cancel)
		fd_release(&cancel->fd);
	free(cancel);
}

bool call_requires(const void *value, const char *name, struct profattach_error *err)
{
	return value || fail(err, PROFATTACH_BAD_ARGUMENT, 0, SEE_HEADER, "%s is NULL", name);
}

bool call_allows(uint32_t flags, uint32_t allowed, struct profattach_error *err)
{
	return !(flags & ~allowed) || fail(err, PROFATTACH_BAD_ARGUMENT, 0, SEE_HEADER,
					   "this call has no flag 0x%x", flags & ~allowed);
}

bool sized_take(void *known, size_t known_size, const void *given, const char *name,
		struct profattach_error *err)
{
	enum {
		SIZE_MIN = 8,
		SIZE_LIMIT = 4096
	};
	if (!call_requires(given, name, err))
		return false;
	uint32_t size = *(const uint32_t *)given;
	if (size < SIZE_MIN || size > SIZE_LIMIT)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "set it to sizeof the struct",
			    "%s->size is %u", name, size);
	return sized_copy(known, known_size, given) ||
	       fail(err, PROFATTACH_UNSUPPORTED, 0, "upgrade libprofattach",
		    "%s sets a field that this library does not know", name);
}

void call_tell(const struct profattach_progress *progress, void *call)
{
	const struct profattach_control *control = &((const struct call *)call)->control;
	if (control->on_progress)
		control->on_progress(progress, control->context);
	progress_write(control->progress_fd ? control->progress_fd : -1, progress);
}

static void notice(void *call, const char *text)
{
	call_tell(&(struct profattach_progress){ .size = sizeof(struct profattach_progress),
						 .stage = PROFATTACH_NOTICE,
						 .text = text },
		  call);
}

bool call_begin(struct call *call, const struct profattach_control *control,
		struct profattach_error *err)
{
	call->control = (struct profattach_control){ 0 };
	if (control && !SIZED_TAKE(call->control, control, err))
		return false;
	uint32_t timeout_ms = call->control.timeout_ms;
	call->operation = operation_restart(&(struct operation){
		.timeout_ns = timeout_ms ? timeout_ms * NS_PER_MS : OPERATION_TIMEOUT_NS,
		.cancel_fd = call->control.cancel ? call->control.cancel->fd : -1,
		.notice = notice,
		.context = call,
	});
	return !call->control.cancel || operation_check(&call->operation, "the call to begin", err);
}
