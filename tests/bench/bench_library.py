"""Calls through libprofattach beside a bare socket, and `list` beside `ps`."""

import contextlib
import json
import subprocess

from support import CLI, Process, program

from bench import Row
from bench.timing import median_ms


def timed(threads, *words):
    with Process(CLI, "run", program("attach_busy"), threads) as target:
        assert target.line() == "ready"
        return json.loads(subprocess.check_output([program("library_timing"), *words,
                                                   str(target.pid)]))


def rows(scratch):
    us = timed(0)
    bare = "a bare socket round trip", us["bare"]
    yield Row("Version query through the library", us["kept"], "µs", *bare, 1.25)
    yield Row("The same with a target opened and closed each time", us["fresh"], "µs", *bare)
    yield Row("Status query through the library", us["status"], "µs", *bare)
    yield Row("From a cancel to a finished trace, worst of 7", timed(1, "cancel")["cancel"], "ms",
              goal=100)

    with contextlib.ExitStack() as stack:
        for count, prefix in (1900, []), (100, [CLI, "run"]):
            script = f"for i in $(seq {count}); do sleep 300 & done; echo up; wait"
            assert stack.enter_context(Process(*prefix, "sh", "-c", script)).line() == "up"
        ours, everything, theirs = median_ms(scratch, [CLI, "list"], [CLI, "list", "--all"],
                                             ["ps", "-e"], runs=15)
    yield Row("`list` on 2,000 processes, 100 with an agent", ours, "ms", "`ps -e`", theirs)
    yield Row("`list --all` on the same", everything, "ms", "`ps -e`", theirs)
