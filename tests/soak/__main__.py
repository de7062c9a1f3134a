"""Runs the lanes side by side, and says what happened."""

import argparse
import os
import random
import shutil
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from soak.lane import Lane
from soak.servers import Nginx, PostgreSQL, Redis
from soak.targets import SelfChecking

TARGETS = {
    "preloaded": partial(SelfChecking, agent="preloaded"),
    "linked": partial(SelfChecking, agent="linked"),
    "loaded": partial(SelfChecking, agent="loaded"),
    "brief": partial(SelfChecking, agent="loaded", can_end=True),
    "starved": partial(SelfChecking, agent="preloaded", shim=True),
    "starved-brief": partial(SelfChecking, agent="loaded", shim=True, can_end=True),
    "redis": partial(Redis, agent="loaded"),
    "nginx": partial(Nginx, agent="preloaded"),
    "postgresql": partial(PostgreSQL, agent="loaded"),
}


def arguments():
    parser = argparse.ArgumentParser(prog="scripts/soak")
    parser.add_argument("--cycles", type=int, default=1000, metavar="N",
                        help="shared among the targets (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), metavar="S",
                        help="fixes every choice (default: a random one)")
    parser.add_argument("--seconds", type=float, default=3600, metavar="LIMIT",
                        help="start no cycle after this long (default: %(default)s)")
    parser.add_argument("--target", action="append", choices=TARGETS, metavar="NAME",
                        help=f"one of {', '.join(TARGETS)}; may be repeated (default: all)")
    parser.add_argument("--keep-going", action="store_true",
                        help="let the other targets go on after a failure")
    return parser.parse_args()


def failure_print(lane):
    log = lane.folder / "log"
    print("\n  ".join([f"\nFAILED: {lane.name}", *lane.story]) + "\n"
          + traceback.format_exc(limit=-1) + (log.read_text()[-800:] if log.exists() else ""),
          flush=True)


def main():
    options = arguments()
    print(f"seed {options.seed}", flush=True)
    os.umask(0o022)
    # Short, so that the agent takes a folder in it for its pipe.
    scratch = Path(tempfile.mkdtemp(prefix="soak-", dir="/tmp"))
    scratch.chmod(0o755)
    lanes = [Lane(name, scratch / name, make) for name, make in TARGETS.items()
             if name in (options.target or TARGETS)]
    start, stop, failed = time.monotonic(), threading.Event(), []

    def run(index, lane):
        try:
            lane.run(options.seed, len(range(index, options.cycles, len(lanes))),
                     lambda: not stop.is_set() and time.monotonic() < start + options.seconds)
        except Exception:
            failed.append(lane.name)
            failure_print(lane)
            if not options.keep_going:
                stop.set()

    with ThreadPoolExecutor(len(lanes)) as pool:
        try:
            list(pool.map(run, range(len(lanes)), lanes))
        except KeyboardInterrupt:
            stop.set()

    for outcome, count in sum((lane.outcomes for lane in lanes), Counter()).most_common():
        print(f"{count:7} {outcome}")
    for lane in lanes:
        print(f"{lane.name}: {lane.counts['cycles']} cycles, {lane.growth}")
    totals = sum((lane.counts for lane in lanes), Counter())
    print(", ".join(f"{count} {name}" for name, count in sorted(totals.items())),
          f"in {time.monotonic() - start:.0f} s")
    if failed:
        sys.exit(f"failed: {', '.join(failed)}; seed {options.seed}; the files are in {scratch}")
    shutil.rmtree(scratch)


main()
