"""The cpu profiler tells the truth, and disturbs nothing."""

import json
import re
import shutil
import signal
import subprocess

import pytest
from support import (CLI, DEADLINE, as_user, folded, free_port, profattach, profattach_json,
                     program, total, wait_until)
from support.agent import attached, await_cpu, await_recording


@pytest.mark.parametrize("rate", [[], ["-F", "1000"], ["-F", "99"]], ids=["tick", "1000", "99"])
def test_shares_match_the_programs_own_timing_and_no_call_is_disturbed(spawn, rate):
    target = spawn(CLI, "run", "--", program("cpu_parts"))
    assert target.line() == "ready"
    recorder = spawn(CLI, "record", target.pid, "-o", "cpu.nettrace", *rate)
    await_recording(target.pid)
    timed = json.loads(target.ask())
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(DEADLINE) == 0

    assert timed.pop("disturbed") == 0
    stacks, whole = folded("cpu.nettrace"), sum(timed.values())
    print({part: (used / whole, total(stacks, part) / total(stacks))
           for part, used in timed.items()}, total(stacks) / whole)
    assert total(stacks) == pytest.approx(whole, rel=0.05)
    for part, used in timed.items():
        assert total(stacks, part) / total(stacks) == pytest.approx(used / whole, abs=0.03)
    assert total(stacks, "read") > 0.7 * timed["part_system"]


@pytest.mark.parametrize("kind, where", [
    ("late", "worker"), ("masked", "worker"), ("raw-masked", "[unsampled]"), ("brief", None)])
def test_the_time_of_awkward_threads_appears(kind, where):
    done = profattach("record", "-o", "cpu.nettrace", "--", program("cpu_threads"), kind)
    stacks, used = folded("cpu.nettrace"), int(done.stdout)
    assert total(stacks) == pytest.approx(used, rel=0.1)
    assert total(stacks, where) > 0.8 * used


def test_stock_redis_is_profiled_by_an_unprivileged_user(root, need, spawn, installed, open_folder):
    user = {"prefix": as_user(5001), "cli": installed / "bin/profattach", "cwd": open_folder}
    port = free_port()
    server = spawn(*user["prefix"], user["cli"], "run", "--", need("redis-server"), "--port", port,
                   "--bind", "127.0.0.1", "--save", "", cwd=open_folder)
    wait_until(lambda: "Ready to accept" in server.line(), "redis")
    load = spawn(need("redis-benchmark"), "-h", "127.0.0.1", "-p", port, "-n", 50_000_000, "-P", 8,
                 "-r", 10000, "-t", "set", "-q", stdout=subprocess.DEVNULL)
    assert profattach_json("version", server.pid, **user)["runtime"]["name"] == "glibc"

    recorder = spawn(*user["prefix"], user["cli"], "record", server.pid, cwd=open_folder)
    await_recording(server.pid)
    await_cpu(server.pid, 2)
    assert profattach_json("detach", server.pid, **user)["detached"][0] == "cpu"
    printed = recorder.communicate(timeout=DEADLINE)[0].decode()
    assert recorder.returncode == 0 and "Function" in printed

    [trace] = open_folder.glob("redis-server-*.nettrace")
    stacks = folded(trace)
    stacks.pop(("[unsampled]",), None)
    whole = sum(value for stack, value in stacks.items()
                if stack[0] == "_start" or re.fullmatch(r"_*clone3?|libc.so.6\+0x\w+", stack[0]))
    print("share of whole stacks:", whole / total(stacks))
    assert whole >= 0.99 * total(stacks) and total(stacks, "aeMain") > 0.9 * total(stacks)
    assert any(re.fullmatch(r"redis-[\w-]+\+0x\w+", name) for stack in stacks for name in stack)

    shutil.copy(program("busy_threads.so"), open_folder / "myprofiler.so")
    profattach("attach", server.pid, "./myprofiler.so", "--data", "rate=10 out=table", **user)
    assert attached(server.pid) == ["busy-threads"]
    profattach("detach", server.pid, **user)
    assert "LIBRARY" in (open_folder / "table").read_text() and load.poll() is None


@pytest.mark.parametrize("ending, threads, ms", [("detach", 100, 12), ("exit", 400, 1)])
def test_each_of_many_threads_gets_the_time_that_it_is_owed_at_the_end(spawn, ending, threads, ms):
    """A detach tells only of debts above a tick, which is 10 ms at most."""
    target = spawn(CLI, "run", "--", program("cpu_parked"), threads, ms)
    assert target.line() == "ready"
    recorder = spawn(CLI, "record", target.pid, "-o", "cpu.nettrace")
    await_recording(target.pid)
    assert target.ask() == "parked"

    if ending == "exit":
        target.tell()
    else:
        recorder.send_signal(signal.SIGINT)

    assert recorder.wait(DEADLINE) == 0
    paid = [value for value in folded("cpu.nettrace", "--roots").values() if value >= ms * 1000]
    assert len(paid) >= threads
