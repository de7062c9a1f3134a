"""Reports on a trace of 10 million samples: time, and memory against a trace a tenth as long."""

import random
import subprocess

from bench import Row
from reports.composer import Trace
from support import CLI

STACKS, DEPTH, FUNCTIONS, THREADS = 10_000, 30, 2_000, 8
LONG, SHORT = 10_000_000, 1_000_000


def compose(path, samples):
    choices = random.Random(1)
    names = [f"function_{number}" for number in range(FUNCTIONS)]
    trace = Trace()
    for number in range(STACKS):
        trace.cpu(choices.choices(names, k=DEPTH), tid=1 + number % THREADS)
    trace.say("repeat", samples - STACKS, 1000)
    return trace.save(path)


def measure(trace, format_):
    """The seconds and peak MiB of the better of two runs."""
    command = ["/usr/bin/time", "--format", "%e %M", CLI, "report", trace, "--format", format_]
    runs = [subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
                           check=True).stderr.split()[-2:] for _ in range(2)]
    return min((float(seconds), int(kib) / 1024) for seconds, kib in runs)


def rows(scratch):
    long, short = compose(scratch / "long", LONG), compose(scratch / "short", SHORT)
    for format_ in "top", "pprof", "speedscope":
        seconds, peak = measure(long, format_)
        yield Row(f"Report on 10 million samples: {format_}", seconds, "s",
                  note=f"{STACKS:,} distinct stacks of {DEPTH} frames")
        yield Row(f"Its peak memory: {format_}", peak, "MiB", "1 million samples",
                  measure(short, format_)[1], goal=1.25)
