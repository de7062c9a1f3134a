"""What the wall-clock profiler costs on many sleeping threads."""

import subprocess
import time

from support import CLI, Process, program
from support.agent import await_recording, cpu_seconds

from bench import Row

SECONDS = 8


def rows(scratch):
    for threads, goal in (2000, 5), (20000, 0):
        with Process(CLI, "run", program("wall_sleepers"), threads) as target:
            assert target.line() == "ready"
            with Process(CLI, "record", target.pid, "-e", "wall", "-o", scratch / "wall.nettrace",
                         "--timeout=60s", stderr=subprocess.DEVNULL) as recorder:
                await_recording(target.pid)
                time.sleep(threads / 2000 + 1)
                pids = target.pid, recorder.pid
                before = [cpu_seconds(pid) for pid in pids]
                time.sleep(SECONDS)
                agent, trigger = (100 * (cpu_seconds(pid) - start) / SECONDS
                                  for pid, start in zip(pids, before))
        yield Row(f"Wall profiler on {threads:,} sleeping threads", agent + trigger, "% of a core",
                  goal=goal, note=f"{trigger:.1f} of it in the trigger")
