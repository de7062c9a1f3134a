"""What the heap profiler's tests share."""

import contextlib
import ctypes.util
import signal

import pytest
from support import CLI, DEADLINE, folded, program, total
from support.agent import await_recording

EXACT = ("--heap-sample", 1)
MEASURES = "allocated", "allocations", "live"
TRACE = "heap.nettrace"
ALLOCATORS = "glibc", "jemalloc", "tcmalloc_minimal"


def environment(allocator):
    if allocator == "glibc":
        return {}
    library = ctypes.util.find_library(allocator) or pytest.skip(f"{allocator} is not installed")
    return {"LD_PRELOAD": library, "TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": 2 ** 63 - 1}


def start(spawn, name, *arguments, allocator="glibc", prefix=(CLI, "run", "--")):
    target = spawn(*prefix, program(name), *arguments, env=environment(allocator))
    assert target.line() == "ready"
    return target


@contextlib.contextmanager
def recording(spawn, pid, *options, profilers="heap", trace=TRACE):
    recorder = spawn(CLI, "record", pid, "-e", profilers, "-o", trace, *options)
    await_recording(pid)
    yield
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(DEADLINE) == 0


def measured(names, trace=TRACE, options=()):
    """The trace's account of those functions, in the shape of the programs' own ledgers."""
    stacks = {measure: folded(trace, "--measure", measure, *options) for measure in MEASURES}
    return {name: {measure: total(stacks[measure], name) for measure in MEASURES} for name in names}
