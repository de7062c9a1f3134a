"""The wall-clock profiler shows where threads wait, and wakes none of them."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support import CLI, DEADLINE, as_user, folded, profattach, profattach_json, program, total
from support.agent import await_recording

CALLS = {"in_epoll": "epoll_wait", "in_poll": "poll", "in_sleep": "clock_nanosleep",
         "in_read": "read", "in_mutex": "futex"}


@pytest.mark.parametrize("name, profilers", [("wall_waiters", "wall"),
                                             ("wall_waiters_framed", "cpu,wall")])
def test_waits_show_their_true_callers_and_times_and_see_no_eintr(spawn, name, profilers):
    target = spawn(CLI, "run", "--", program(name))
    assert target.line() == "ready"
    recorder = spawn(CLI, "record", target.pid, "-e", profilers, "-o", "wall.nettrace")
    await_recording(target.pid)
    timed = json.loads(target.ask())
    assert recorder.wait(DEADLINE) == 0 and timed.pop("disturbed") == 0
    tail = timed.pop("tail")

    stacks = folded("wall.nettrace", "--measure", "wall")
    for function, times in timed.items():
        for phase, took in zip(("first_phase", "second_phase"), times):
            found = {stack: value for stack, value in stacks.items()
                     if f"waiter_main;{phase};{function}" in ";".join(stack)}
            leaf = f"[waiting in {CALLS[function]}]" if function in CALLS else None
            print(function, phase, total(found, leaf) / took)
            assert total(found, leaf) == pytest.approx(
                took, abs=0.05 * took + (0 if leaf else tail))
    running = folded("wall.nettrace", "--measure", "running")
    assert total(running, "in_loop") > 0.9 * total(running)


def test_many_sleepers_all_appear_and_none_is_woken(spawn):
    target = spawn(CLI, "run", "--", program("wall_sleepers"), 2000)
    assert target.line() == "ready"
    tasks = sorted(Path(f"/proc/{target.pid}/task").iterdir(), key=lambda task: int(task.name))

    def switches():
        return [re.search(r"\nvoluntary_ctxt_switches:.*", (task / "status").read_text())[0]
                for task in tasks if (task / "comm").read_text() == "wall_sleepers\n"]
    profattach("record", target.pid, "-e", "wall", "-d", "100ms", "--timeout=60s")
    before = switches()
    result = profattach_json("record", target.pid, "-e", "wall", "-d", "2s", "--timeout=60s")
    assert switches() == before and result["dropped"] == 0
    stacks = folded(result["file"], "--roots")
    sleepers = [value for stack, value in stacks.items() if "sleeper" in stack]
    assert len(sleepers) == 2000 and min(sleepers) >= 2_000_000


def test_a_process_that_cannot_read_its_own_threads_says_so(root, spawn, installed, open_folder):
    shutil.copy(program("wall_sleepers"), open_folder)
    target = spawn(*as_user(5001), installed / "bin/profattach", "run", "--",
                   open_folder / "wall_sleepers", -3)
    assert target.line() == "ready"
    done = profattach("record", target.pid, "-e", "wall", "-d", "300ms", "-o", "blind.nettrace")
    assert "waits have no stacks" in done.stdout
    assert total(folded("blind.nettrace", "--measure=waiting"), "[unsampled]") >= 4 * 300_000
