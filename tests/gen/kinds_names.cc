// Fires the events with awkward names, and one of a provider that a C file also has.
#include "tests/gen/kinds.h"

#include "Test_Kinds_events.h"
#include "time_events.h"
#include "x_Test_N_me__events.h"

static_assert(EXIT_FAILURE == 1, "a macro that a member is named after is put back");

void fire_from_cxx()
{
	Test_Kinds_Event6();
	x_Test_N_me__new(1, 2, 3, 4, 5, 6, { 7, 8, 9 });
	x_Test_N_me__new_enabled_2();
	x_Test_N_me__new_2();
}
