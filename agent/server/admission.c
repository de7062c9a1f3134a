// Makes the ticket, and puts it where only the right peers can read it.
#include "agent/server/admission.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>

static bool is_dumpable(void)
{
	return prctl(PR_GET_DUMPABLE) == 1;
}

// Opening the event is checked once and without Yama. Reading our memory is checked in full.
static bool ticket_issue(struct admission *admission, struct named_event *event, bool loaded)
{
	admission->loaded = loaded;
	admission->dumpable = is_dumpable();
	admission->generation++;
	bool in_event = !loaded && admission->dumpable;
	bool drawn = getrandom(admission->ticket, TICKET_SIZE, GRND_INSECURE) == TICKET_SIZE;
	memset(event->ticket, 0, TICKET_SIZE);
	if (in_event)
		memcpy(event->ticket, admission->ticket, TICKET_SIZE);
	atomic_store(&event->ticket_address, in_event ? 0 : (uintptr_t)admission->ticket);
	return drawn;
}

bool admission_create(struct admission *admission, struct named_event *event, bool loaded)
{
	void *page =
		mmap(NULL, TICKET_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	admission->ticket = page == MAP_FAILED ? NULL : page;
	return admission->ticket && madvise(page, TICKET_SIZE, MADV_DONTFORK) == 0 &&
	       ticket_issue(admission, event, loaded);
}

void admission_destroy(struct admission *admission)
{
	if (admission->ticket)
		(void)munmap(admission->ticket, TICKET_SIZE);
}

void admission_update(struct admission *admission, struct named_event *event, bool loaded)
{
	if (loaded != admission->loaded || is_dumpable() != admission->dumpable)
		(void)ticket_issue(admission, event, loaded);
}
