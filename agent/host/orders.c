// Carries out the requests that attach, detach and record, and words their failures.
#include "agent/host/orders.h"

#include "agent/events/registry.h"
#include "agent/host/profilers.h"
#include "agent/host/sessions.h"
#include "common/clock.h"

bool order_open_recording(struct order *order, int buffers_fd, int lease_fd)
{
	const char *why = "";
	order->recording = session_open(buffers_fd, lease_fd, order->record->profiler_count, &why);
	return order->recording ||
	       refuse(&order->outcome, HR_NO_RESOURCES, "cannot record: %s", why);
}

bool order_record(struct job *job, bool last_try)
{
	(void)last_try;
	struct order *order = (struct order *)job;
	int slot = session_slot(order->recording);
	if (slot == NO_RECORDING) {
		(void)refuse(&order->outcome, HR_NOT_FOUND, "the recording has ended");
		return true;
	}
	bool enabled = registry_enable(slot, (const void *)(order->record + 1),
				       order->record->filter_count);
	session_note_enabled(slot, enabled);
	if (enabled)
		(void)fprintf(order->reply, "%u", order->recording);
	else
		(void)refuse(&order->outcome, HR_NO_RESOURCES, "cannot switch the events on");
	return true;
}

bool order_attach(struct job *job, bool last_try)
{
	struct order *order = (struct order *)job;
	const struct attach_request *request = order->attach;
	struct attachment attachment = { .copy = &order->copy,
					 .path = request->path,
					 .id = request->id,
					 .data = (const char *)request + request->data_offset,
					 .data_size = request->data_size,
					 .recording = session_slot(order->recording) };
	if (clock_now_ns() >= job->deadline_ns) {
		if (!order->begun)
			(void)refuse(&order->outcome, HR_TIMED_OUT,
				     "the time ran out before the agent could load %s",
				     request->path);
		return true;
	}
	order->begun = true;
	if (order->recording && attachment.recording == NO_RECORDING) {
		(void)refuse(&order->outcome, HR_NOT_FOUND, "the recording has ended");
		return true;
	}
	if (!profilers_attach(&attachment, &order->outcome))
		return last_try || order->outcome.result != HR_DETACHING;
	order->outcome.result = HR_OK;
	if (order->recording)
		session_note_profiler(attachment.recording);
	return true;
}

bool order_detach(struct job *job, bool last_try)
{
	struct order *order = (struct order *)job;
	if (!order->begun)
		order->begun = sessions_dismiss(order->name, order->reply);
	if (!order->begun) {
		if (order->name[0])
			(void)refuse(&order->outcome, HR_NOT_FOUND,
				     "nothing called '%s' is attached", order->name);
		return true;
	}
	bool gone = sessions_settle();
	if (!gone && last_try)
		(void)refuse(&order->outcome, HR_DETACHING,
			     "a thread is still inside the profiler, which goes when that returns");
	return gone || last_try;
}
