"""Every command at a usual size, and with ten times the threads, libraries, depth or length.

Time is CPU time: the command's own and that of the agent's two threads. Where the command
starts the program, the program's time and memory count too.
"""

import os
import subprocess
from pathlib import Path

from bench import Row
from limits.crowd import crowd
from support import CLI, Process, program

USUAL = {"threads": 50, "libraries": 40, "depth": 40}
SECONDS, ROUNDS = 0.3, 10_000  # The usual length of a recording, and of a trace to report on.
GROWTH, GOAL = 10, 12  # The goal leaves room for sorting and for caches.
FORMATS = "top summary folded html speedscope pprof chrome jsonl nettrace4".split()


def agent_ms(pid):
    return sum(int((task / "schedstat").read_text().split()[0]) / 1e6
               for task in Path(f"/proc/{pid}/task").iterdir()
               if (task / "comm").read_text().startswith("profattach"))


def cost(scratch, *arguments, pid=None):
    """The milliseconds and peak MiB of one command."""
    before_ms = agent_ms(pid) if pid else 0
    with Process("/usr/bin/time", "--format=%M", CLI, *arguments, cwd=scratch,
                 stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as command:
        messages = command.stderr.read()
        _, command.returncode, usage = os.wait4(command.pid, 0)
    assert command.returncode == 0, messages
    own_ms = (usage.ru_utime + usage.ru_stime) * 1e3
    return own_ms + (agent_ms(pid) - before_ms if pid else 0), int(messages.split()[-1]) / 1024


def exchanges(scratch, size):
    with Process(*crowd(scratch, **size), cwd=scratch) as target:
        target.line()
        pid = target.pid
        commands = [["doctor", pid], ["attach", pid, program("load_profiler.so")], ["list"],
                    ["version", pid], ["status", pid], ["detach", pid]]
        costs = {command[0]: cost(scratch, *command, pid=pid) for command in commands}
    return {**costs, "run": cost(scratch, "run", "--", *crowd(scratch, **size, rounds=1))}


def recordings(scratch, size, length):
    with Process(CLI, "run", "--", *crowd(scratch, **size), cwd=scratch) as target:
        target.line()
        return {f"record -e {profiler}": cost(scratch, "record", target.pid, "-e", profiler, "-d",
                                              SECONDS * length, "-o", "live.nettrace",
                                              pid=target.pid)
                for profiler in ("cpu", "wall", "heap")}


def reports(scratch, size, length):
    # Recording every allocation gives a trace whose length does not depend on the machine.
    recording = cost(scratch, "record", "-e", "heap", "--heap-sample", 1, "-o", "fixed.nettrace",
                     "--", *crowd(scratch, **size, rounds=ROUNDS * length))
    return {"record -e heap --heap-sample 1 -- COMMAND": recording,
            **{f"report -f {format_}": cost(scratch, "report", "fixed.nettrace", "-f", format_)
               for format_ in FORMATS}}


def least(runs, measure, *arguments):
    results = [measure(*arguments) for _ in range(runs)]
    return {work: min(result[work] for result in results) for work in results[0]}


def costs(scratch, grown=None):
    size = {name: count * GROWTH if name == grown else count for name, count in USUAL.items()}
    length = GROWTH if grown == "length" else 1
    return {**(least(5, exchanges, scratch, size) if length == 1 else {}),
            **least(2, recordings, scratch, size, length),
            **least(2, reports, scratch, size, length)}


def rows(scratch):
    usual = costs(scratch)
    grown = {name: costs(scratch, name) for name in (*USUAL, "length")}
    for work, (usual_ms, usual_mib) in usual.items():
        for name in (name for name in grown if work in grown[name]):
            ms, mib = grown[name][work]
            yield Row(f"`{work}`, {GROWTH} times the {name}", ms, "ms", "usual size", usual_ms,
                      GOAL, f"peak {mib:.1f} MiB, {mib / usual_mib:.1f} times the usual")
