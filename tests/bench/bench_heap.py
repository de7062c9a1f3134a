"""What the heap profiler adds to a malloc and free, and to a real program, beside heaptrack."""

import os
import subprocess
import sys
import time

from support import CLI, program

from bench import Row

RUNS = 4
MODES = ("Every allocation", ("--heap-sample", 1), 1 / 3), ("Sampled allocations", (), 1 / 100)

# The last line is what the interpreter used by itself, which tells the rest from it.
PYTHON = """
import ast, resource
source = open(ast.__file__).read()
for _ in range(10):
    ast.dump(ast.parse(source))
print("own_s", sum(resource.getrusage(resource.RUSAGE_SELF)[:2]))
"""


def run(scratch, *command):
    """The figure that it prints, its seconds, and the CPU seconds and MiB of the whole tree."""
    start = time.monotonic()
    with subprocess.Popen(list(map(str, command)), cwd=scratch, stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.DEVNULL,
                          env={**os.environ, "PYTHONMALLOC": "malloc"}) as child:
        lines = child.stdout.readlines()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    figure, = (float(line.split()[1]) for line in lines if line.startswith(("pair_ns ", "own_s ")))
    return figure, time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def best(scratch, *commands):
    """Each command's best run. They take turns, so that a slow spell of the host falls on all."""
    rounds = [[run(scratch, *command) for command in commands] for _ in range(RUNS)]
    return [min(runs) for runs in zip(*rounds)]


def record(options):
    return CLI, "record", "-e", "heap", *options, "-o", "ours.nettrace", "--"


def rows(scratch):
    heaptrack = "heaptrack", "-o", scratch / "theirs"
    bench = program("heap_bench")
    base, theirs, *modes = (result[0] for result in best(
        scratch, (bench, 20_000_000), (*heaptrack, bench, 1_000_000),
        *((*record(mode[1]), bench, pairs) for mode, pairs in zip(MODES, (2_000_000, 20_000_000)))))
    for (work, _, goal), ours in zip(MODES, modes):
        yield Row(f"{work}, 30 frames, added per malloc and free", ours - base, "ns", "heaptrack",
                  theirs - base, goal, f"unprofiled: {base:.1f} ns")

    def rest(result):
        return f"{result[2] - result[0]:.2f} s of CPU, largest process {result[3]} MiB"

    python = sys.executable, "-c", PYTHON
    base, theirs, *modes = best(scratch, python, (*heaptrack, *python),
                                *((*record(mode[1]), *python) for mode in MODES))
    for (work, _, _), ours in zip(MODES, modes):
        yield Row(f"{work}, Python parsing source, CPU time added to the program",
                  (ours[0] - base[0]) * 1000, "ms", "heaptrack", (theirs[0] - base[0]) * 1000,
                  note=f"unprofiled: {base[0] * 1000:.0f} ms; whole command {ours[1]:.2f} s, "
                       f"heaptrack's {theirs[1]:.2f} s; trigger: {rest(ours)}; "
                       f"heaptrack's helpers: {rest(theirs)}")
