"""A warm walk of 30 frames without frame pointers, beside libunwind's."""

import subprocess

from bench import Row
from support import program

NOTES = {"repeated": "the same stack each time", "changing": "256 stacks in turn"}


def rows(scratch):
    output = subprocess.run([program("unwind_bench")], check=True, capture_output=True, text=True)
    for line in output.stdout.splitlines():
        case, ours, theirs = line.split()
        yield Row("Unwind 30 frames without frame pointers, warm", float(ours), "ns",
                  "libunwind unw_backtrace", float(theirs), goal=0.5, note=NOTES[case])
