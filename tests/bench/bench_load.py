"""Attaching to a process that has no agent: the whole command, and the pause that it causes."""

import signal
import statistics
import subprocess
import time

from bench import Row
from support import AGENT, CLI, Process, program

RUNS = 21


def seconds(*command):
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return time.perf_counter() - start


def attach(pid):
    return seconds(CLI, "attach", pid, program("load_profiler.so"))


def gdb(pid):
    return seconds("gdb", "-nx", "-batch", "-p", pid, "-ex", f'call (long)dlopen("{AGENT}", 2)')


def whole_ms(load, runs):
    times = []
    for _ in range(runs):
        with Process(program("load_blocked"), "read") as target:
            target.line()
            times.append(load(target.pid))
    return statistics.median(times) * 1e3


def pause_ms():
    with Process(program("load_pause")) as target:
        target.line()
        attach(target.pid)
        target.send_signal(signal.SIGUSR1)
        return int(target.line()) / 1e6


def rows(scratch):
    yield Row("Attach to a process with no agent", whole_ms(attach, RUNS), "ms",
              "gdb calling dlopen", whole_ms(gdb, 5), 1 / 50)
    yield Row("Longest pause of the stopped thread",
              statistics.median(pause_ms() for _ in range(RUNS)), "ms", goal=1,
              note="one spinning thread, which waits for the whole load")
