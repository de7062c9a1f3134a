"""Finds, in /proc and in folders, what a process with nothing attached should not hold."""

import contextlib
import os
import re
from pathlib import Path

GONE = (FileNotFoundError, ProcessLookupError)
# The named event and the agent itself stay. Buffers, leases and profilers go.
OURS = re.compile(r"/memfd:(?!CPFATE_|libprofattach-agent)|/profattach/\w+\.so|soak_profiler")
NOT_THE_PROGRAMS = re.compile(r"memfd:|perf_event|CPFAT|libprofattach")
LISTENER_DESCRIPTORS = 3  # The event, and the pipe's socket and file.


def read(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text(errors="replace")


def children(pid):
    return [int(child) for child in read(pid, f"task/{pid}/children").split()]


def descriptors(folder):
    links = []
    for name in os.listdir(folder):
        with contextlib.suppress(*GONE):
            links.append(os.readlink(f"{folder}/{name}"))
    return links


def in_process(pid):
    found = [line for line in read(pid, "maps").splitlines() if OURS.search(line)]
    found += re.findall(r"signal: 33/.*", read(pid, "timers"))
    found += filter(NOT_THE_PROGRAMS.search, descriptors(f"/proc/{pid}/fd"))
    if not re.search(r"TracerPid:\s0\n", read(pid, "status")):
        found.append("a tracer")
    threads = []
    for tid in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(*GONE):
            threads.append(read(pid, f"task/{tid}/comm").strip())
            if threads[-1] == "profattach":
                held = descriptors(f"/proc/{pid}/task/{tid}/fd")
                found += held if len(held) > LISTENER_DESCRIPTORS else []
    ours = sorted(name for name in threads if name.startswith("profattach"))
    if ours not in ([], ["profattach", "profattach-host"]):
        found.append(f"the threads {ours}")
    return [f"{pid}: {leak}" for leak in found]


def in_processes(pids):
    found = []
    for pid in pids:
        with contextlib.suppress(*GONE, PermissionError):  # The last is a zombie's.
            found += in_process(pid)
    return found


def in_folder(folder):
    """A process may have one pipe. That of a dead one stays until the next is opened."""
    names = os.listdir(folder)
    owners = [name.split("_")[1] for name in names if name.startswith("CPFATP_")]
    return names if len(set(owners)) < len(names) else []
