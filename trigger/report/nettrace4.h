// A trace as the .NET runtime would have written it, for tools that know no other kind.
#pragma once

#include "trigger/report/report.h"

extern const struct report_format format_nettrace4;
