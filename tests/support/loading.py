"""What the tests of loading share."""

import json
import os
from pathlib import Path

from support import profattach, program, wait_until

PROFILER = program("load_profiler.so")
PATIENT = ("--timeout", "30s")


def start(spawn, *command, **options):
    target = spawn(*command, **options)
    assert target.line() == "ready"
    return target


def busy(spawn, *work, name="load_busy", **options):
    return start(spawn, program(name), program("load_plugin.so"), *work, **options)


def finish(target):
    """Ends a busy target, and gives the number of signals that it handled."""
    target.terminate()
    word, count = target.line().split(maxsplit=1)
    assert (word, target.wait()) == ("ok", 0), count
    return int(count)


def proc(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text()


def has_agent(pid):
    return "libprofattach-agent" in proc(pid, "maps")


def await_blocked(pid):
    """Waits until every thread sleeps in a call. A wait for the disk or a lock of the kernel, as
    in fork, does not count: it ends by itself."""
    for thread in os.listdir(f"/proc/{pid}/task"):
        wait_until(lambda: "(sleeping)" in proc(thread, "status"), "the target to block")


def children(pid):
    return [int(child) for child in proc(pid, f"task/{pid}/children").split()]


def attach(pid, profiler=PROFILER, **options):
    return profattach("attach", pid, profiler, *PATIENT, **options)


def record(pid, *arguments, duration="50ms", **options):
    return profattach("record", pid, "-d", duration, "-o", os.path.abspath("t.nettrace"),
                      *PATIENT, *arguments, **options)


def refusal(pid, status, **options):
    """The words with which both attach and doctor refuse."""
    said = [json.loads(profattach(*command, "--json", "--timeout", "2s", status=status,
                                  **options).stdout)["error"]
            for command in (("record", pid, "-d", "1ms", "-o", "/dev/null"), ("doctor", pid))]
    assert said[0] == said[1]
    return f"{said[0]['message']}; {said[0]['remedy']}"
