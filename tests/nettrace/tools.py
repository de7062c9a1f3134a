"""Runs the small programs that put our reader and writer on the command line."""

import json
import subprocess
from pathlib import Path

from support import DEADLINE, program

NO_ACTIVITY = "00000000-0000-0000-0000-000000000000"


def make(*arguments, path="made.nettrace"):
    with open(path, "wb") as file:
        subprocess.run([program("nettrace_make"), *map(str, arguments)], stdout=file, check=True,
                       timeout=DEADLINE)
    return Path(path)


def run_dump(*arguments, **options):
    return subprocess.run([program("nettrace_dump"), *arguments], capture_output=True,
                          timeout=DEADLINE, **options)


def dump(trace, *arguments):
    """The events and the totals of a file, or of bytes."""
    done = (run_dump("-", *arguments, input=trace) if isinstance(trace, bytes) else
            run_dump(trace, *arguments))
    assert done.returncode == 0, done.stderr
    *events, totals = map(json.loads, done.stdout.splitlines())
    return events, totals
