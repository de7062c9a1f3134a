"""What the heap profiler adds to a malloc and free, and to a real program, beside heaptrack."""

import os
import subprocess
import sys
import time

from support import CLI, program

from bench import Row

RUNS = 2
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


def best(scratch, *command):
    return min(run(scratch, *command) for _ in range(RUNS))


def record(options):
    return CLI, "record", "-e", "heap", *options, "-o", "ours.nettrace", "--"


def rows(scratch):
    heaptrack = "heaptrack", "-o", scratch / "theirs"
    bench = program("heap_bench")
    base = best(scratch, bench, 20_000_000)[0]
    theirs = best(scratch, *heaptrack, bench, 1_000_000)[0] - base
    for (work, options, goal), pairs in zip(MODES, (2_000_000, 20_000_000)):
        ours = best(scratch, *record(options), bench, pairs)[0] - base
        yield Row(f"{work}, 30 frames, added per malloc and free", ours, "ns", "heaptrack", theirs,
                  goal, f"unprofiled: {base:.1f} ns")

    def rest(result):
        return f"{result[2] - result[0]:.2f} s of CPU, largest process {result[3]} MiB"

    python = sys.executable, "-c", PYTHON
    base, theirs = best(scratch, *python), best(scratch, *heaptrack, *python)
    for work, options, _ in MODES:
        ours = best(scratch, *record(options), *python)
        yield Row(f"{work}, Python parsing source, CPU time added to the program",
                  (ours[0] - base[0]) * 1000, "ms", "heaptrack", (theirs[0] - base[0]) * 1000,
                  note=f"unprofiled: {base[0] * 1000:.0f} ms; whole command {ours[1]:.2f} s, "
                       f"heaptrack's {theirs[1]:.2f} s; trigger: {rest(ours)}; "
                       f"heaptrack's helpers: {rest(theirs)}")
