// The html format: a flame graph page in one file.
#pragma once

#include "trigger/report/report.h"

extern const struct report_format format_html;
