"""What a CPU sample takes from the program, and from the disk, beside perf with DWARF stacks."""

import os
import signal
import subprocess
import time
from statistics import median, quantiles

from support import CLI, Process, profattach_json, program

from bench import Row

SLICES, SLICE_MS = 30, 100


def lost_us_per_s(target):
    """The host's own interruptions come in bursts and only add, so the lower quartile is taken."""
    return quantiles(int(target.ask(SLICE_MS)) for _ in range(SLICES))[0] / SLICE_MS


def under(target, *command):
    """The time that the target loses while the recorder runs, and the recorder's own usage."""
    with Process(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as recorder:
        time.sleep(0.3)
        target.ask(300)
        lost = lost_us_per_s(target)
        recorder.send_signal(signal.SIGINT)
        usage = os.wait4(recorder.pid, 0)[2]
    return lost, f"{(usage.ru_utime + usage.ru_stime) * 1000:.0f} ms, {usage.ru_maxrss >> 10} MiB"


def pin(target):
    """Only the busy thread is pinned, so that the recorders keep to the other core."""
    assert target.line() == "ready"
    os.sched_setaffinity(target.pid, {max(os.sched_getaffinity(0))})


def floor_us(plain, hz, part):
    """What that part of the clock takes by itself, with no profiler."""
    with Process(program("cpu_gaps"), hz, part) as target:
        pin(target)
        return median(lost_us_per_s(target) - lost_us_per_s(plain) for _ in range(3)) / hz


def rows(scratch):
    tick_hz = round(1 / time.clock_getres(6))  # CLOCK_MONOTONIC_COARSE
    ours, theirs = scratch / "ours.nettrace", scratch / "perf.data"
    with Process(CLI, "run", program("cpu_gaps")) as target:
        pin(target)
        for hz, goal in (tick_hz, 0.5), (1000, 1.2):
            our_costs, their_costs = [], []
            for _ in range(3):
                base = lost_us_per_s(target)
                loss, our_usage = under(target, CLI, "record", target.pid, "-F", hz, "-o", ours)
                our_costs.append((loss - base) / hz)
                loss, their_usage = under(target, "perf", "record", "-e", "task-clock", "-F", hz,
                                          "--call-graph", "dwarf", "-p", target.pid, "-o", theirs)
                their_costs.append((loss - base) / hz)
            summary = profattach_json("report", ours)
            yield Row(f"Time taken from the program per sample at {hz} Hz", median(our_costs),
                      "µs", "perf", median(their_costs), goal,
                      f"reached {summary['rate_hz']:.0f} Hz; recorder's CPU and memory over 3 s: "
                      f"{our_usage}; perf's: {their_usage}")
        yield Row("Of that, the clock's interrupt alone", floor_us(target, hz, "interrupt"), "µs")
        yield Row("The interrupt and a signal to an empty handler", floor_us(target, hz, "signal"),
                  "µs")
    their_samples = subprocess.run(["perf", "script", "-i", theirs, "-F", "tid"], check=True,
                                   capture_output=True).stdout.split()
    yield Row("Bytes per sample on disk", ours.stat().st_size / summary["samples"], "B", "perf",
              theirs.stat().st_size / len(their_samples), 0.01)
