// The formats that have no header of their own.
#pragma once

#include "trigger/report/report.h"

extern const struct report_format format_top, format_summary, format_folded, format_speedscope,
	format_pprof, format_chrome, format_jsonl;
