"""What a CPU sample takes from the program, and from the disk, beside perf with DWARF stacks."""

import contextlib
import os
import signal
import subprocess
import time
from statistics import median

from support import CLI, Process, profattach_json, program

from bench import Row

ROUNDS, SLICE_MS = 250, 40


def start(stack, *command):
    target = stack.enter_context(Process(*command))
    assert target.line() == "ready"
    # Only the busy thread is pinned, so that the recorders keep to the other core.
    os.sched_setaffinity(target.pid, {max(os.sched_getaffinity(0))})
    return target


def added_us_per_s(plain, targets):
    """The host's speed changes from second to second, so the targets take short turns, and each
    turn is set against the plain target's in the same round."""
    rounds = [[int(target.ask(SLICE_MS)) / SLICE_MS for target in (plain, *targets)]
              for _ in range(ROUNDS)]
    return [median(row[1 + i] - row[0] for row in rounds) for i in range(len(targets))]


def finish(recorder):
    recorder.send_signal(signal.SIGINT)
    usage = os.wait4(recorder.pid, 0)[2]
    return f"{(usage.ru_utime + usage.ru_stime) * 1000:.0f} ms, {usage.ru_maxrss >> 10} MiB"


def at_rate(hz, goal, ours, theirs, parts):
    """`parts` describes each bare clock of cpu_gaps that is measured beside the recorders."""
    gaps = program("cpu_gaps")
    with contextlib.ExitStack() as stack:
        plain, *targets = (start(stack, CLI, "run", gaps) for _ in range(3))
        targets += [start(stack, gaps, hz, part) for part in parts]
        commands = ([CLI, "record", targets[0].pid, "-F", hz, "-o", ours],
                    ["perf", "record", "-e", "task-clock", "-F", hz, "--call-graph", "dwarf",
                     "-p", targets[1].pid, "-o", theirs])
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        recorders = [stack.enter_context(Process(*command, **quiet)) for command in commands]
        time.sleep(1)
        our_us, their_us, *part_us = (us / hz for us in added_us_per_s(plain, targets))
        our_usage, their_usage = map(finish, recorders)
    yield Row(f"Time taken from the program per sample at {hz} Hz", our_us, "µs", "perf", their_us,
              goal, f"reached {profattach_json('report', ours)['rate_hz']:.0f} Hz; recorder's CPU "
              f"and memory: {our_usage}; perf's: {their_usage}")
    for work, us in zip(parts.values(), part_us):
        yield Row(work, us, "µs")


def rows(scratch):
    tick_hz = round(1 / time.clock_getres(6))  # CLOCK_MONOTONIC_COARSE
    ours, theirs = scratch / "ours.nettrace", scratch / "perf.data"
    yield from at_rate(tick_hz, 0.5, ours, theirs,
                       {"tick": "Of that, the timer's signal to an empty handler"})
    yield from at_rate(1000, 1.2, ours, theirs,
                       {"interrupt": "Of that, the clock's interrupt alone",
                        "signal": "The interrupt, and a signal to an empty handler"})
    their_samples = subprocess.run(["perf", "script", "-i", theirs, "-F", "tid"], check=True,
                                   capture_output=True).stdout.split()
    yield Row("Bytes per sample on disk",
              ours.stat().st_size / profattach_json("report", ours)["samples"], "B", "perf",
              theirs.stat().st_size / len(their_samples), 0.01)
