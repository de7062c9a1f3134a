"""The heap profiler comes and goes without harm."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from heap.heaps import ALLOCATORS, EXACT, TRACE, measured, recording, start
from support import AGENT, BUILD, CLI, DEADLINE, profattach, profattach_json, program, wait_until
from support.agent import attached, await_recording

CYCLES = int(os.environ.get("PROFATTACH_HEAP_CYCLES", 20))
HEAP = BUILD / "lib" / "profattach" / "heap.so"
WATCHER = program("heap_watcher.so")


def writable_file_bytes(pid):
    rows = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    spans = [row[0].split("-") for row in rows
             if row[1][1] == "w" and row[5:] and row[5].startswith(("/usr", "/lib", str(BUILD)))]
    return sum(int(end, 16) - int(begin, 16) for begin, end in spans)


def mapping_count(pid):
    return len(Path(f"/proc/{pid}/maps").read_text().splitlines())


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_detach_puts_every_word_and_protection_back(spawn, allocator):
    target = start(spawn, "heap_habits", allocator=allocator)
    assert target.ask("open heap_plugin.so") == "done"
    assert target.ask("hooked malloc") == "no"
    tables, writable = target.ask("tables"), writable_file_bytes(target.pid)
    with recording(spawn, target.pid):
        assert target.ask("tables") != tables
        assert writable_file_bytes(target.pid) == writable
    assert target.ask("tables") == tables
    assert writable_file_bytes(target.pid) == writable


def test_the_idle_agent_interposes_no_allocator(need):
    exported = subprocess.check_output([need("nm"), "-D", "--defined-only", AGENT], text=True)
    assert "profattach_" in exported and not re.search("alloc|free|_Z[nd]", exported)


def test_saved_pointers_work_after_detach_and_are_seen_by_the_next_recording(spawn):
    target = start(spawn, "heap_habits")
    with recording(spawn, target.pid, trace="first.nettrace"):
        assert target.ask("save") == "done"
    ledger = json.loads(target.ask("saved"))
    with recording(spawn, target.pid, *EXACT):
        assert json.loads(target.ask("saved")) == ledger
    assert measured(ledger) == ledger


def test_a_forked_child_is_left_out_and_can_be_recorded_by_itself(spawn):
    target = start(spawn, "heap_habits")
    tables = target.ask("tables")
    with recording(spawn, target.pid, *EXACT, trace="parent.nettrace"):
        child = int(target.ask("fork"))
        target.ask("child")
        with recording(spawn, child, *EXACT):
            ledger = json.loads(target.ask("child"))
    assert measured(ledger) == ledger
    assert measured(ledger, "parent.nettrace")["part_child"]["allocations"] == 0
    assert target.ask("tables") == tables
    target.stdin.close()
    assert target.wait(DEADLINE) == 0


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_cycles_during_a_storm_harm_nothing(spawn, allocator):
    target = start(spawn, "heap_storm", allocator=allocator)
    counts = []
    for cycle in range(CYCLES):
        if cycle % 15 == 0:
            profattach("record", target.pid, "-e", "heap", "-d", "5ms", "-o", TRACE,
                       *(EXACT if cycle % 2 else ()))
            assert profattach_json("report", TRACE)["complete"]
        else:
            profattach("attach", target.pid, HEAP, "--data", f"heap-sample={cycle % 3}")
            profattach("detach", target.pid)
        counts.append(mapping_count(target.pid))
    assert target.ask(0) == "sound"
    assert attached(target.pid) == []
    assert counts[-1] < counts[15] + 40
    target.stdin.close()
    assert target.wait(DEADLINE) == 0


def test_detach_waits_for_a_users_callbacks_which_may_allocate(spawn):
    target = start(spawn, "heap_storm")
    for _ in range(5):
        profattach("attach", target.pid, WATCHER, "--data", 2000)
        assert target.ask(0) == "sound"
        profattach("detach", target.pid)
    assert target.ask(0) == "sound"


def test_errno_is_kept_and_a_second_watcher_is_refused(spawn):
    target = start(spawn, "heap_known")
    profattach("attach", target.pid, WATCHER, "--data", 1)
    done = profattach("record", target.pid, "-e", "heap", "-o", TRACE, status=7)
    assert "another profiler is watching the heap" in done.stderr
    assert json.loads(target.ask(3))


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_exact_mode_never_hangs_on_its_trigger(spawn, blow):
    target = start(spawn, "heap_storm", "traders")
    recorder = spawn(CLI, "record", target.pid, "-e", "heap", *EXACT, "-o", TRACE,
                     "--buffer-size", "1M")
    await_recording(target.pid)
    recorder.send_signal(blow)
    assert target.ask(1000) == "sound"
    if blow == signal.SIGSTOP:
        recorder.send_signal(signal.SIGCONT)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(DEADLINE) == 0
        assert profattach_json("report", TRACE)["dropped"] > 0
    wait_until(lambda: not attached(target.pid), "the profiler to leave")
    assert target.ask(0) == "sound"
