"""A load changes nothing that the program could notice."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.loading import (PROFILER, attach, await_blocked, busy, children, finish, has_agent,
                             proc, record, start)
from support import CLI, profattach, program, wait_until

LOADS = int(os.environ.get("PROFATTACH_LOADS", 100))


@pytest.mark.parametrize("call", ["read", "fgets", "poll", "epoll", "write", "writev", "sendmsg",
                                  "waitall"])
def test_a_blocked_call_ends_whole_with_errno_dlerror_and_mask_kept(spawn, call):
    target = start(spawn, program("load_blocked"), call)
    await_blocked(target.pid)
    descriptors = os.listdir(f"/proc/{target.pid}/fd")
    assert "loaded the agent into" in attach(target.pid).stderr
    assert os.listdir(f"/proc/{target.pid}/fd") == descriptors
    assert target.ask() == "ok"


def test_a_timed_wait_neither_fails_nor_returns_early(spawn):
    targets = []
    for call in ("nanosleep", "poll-timed", "select-timed", "epoll-timed", "sigwait-timed",
                 "futex-timed"):
        targets.append(start(spawn, program("load_blocked"), call))
        await_blocked(targets[-1].pid)
        attach(targets[-1].pid)
    assert [target.line() for target in targets] == ["ok"] * len(targets)


@pytest.mark.parametrize("work", ["registers", "memset", "malloc", "dlopen", "fork",
                                  "dlopen dlopen", "hold-loader hold-turn"])
def test_a_busy_program_gets_the_same_results(spawn, work):
    target = busy(spawn, *work.split())
    attach(target.pid)
    finish(target)


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_a_preloaded_allocator_is_never_entered_twice(spawn, library):
    for _ in range(5):
        target = busy(spawn, "malloc", "fork", "malloc", env={"LD_PRELOAD": library})
        assert library in proc(target.pid, "maps")
        attach(target.pid)
        finish(target)


def test_the_programs_own_allocator_is_never_entered_twice(spawn):
    for _ in range(10):
        target = busy(spawn, "malloc-sleep", name="load_own_malloc")
        attach(target.pid)
        finish(target)


def test_code_without_unwind_data_is_loaded_into(spawn):
    target = busy(spawn, "sleep", name="load_no_unwind")
    attach(target.pid)
    finish(target)


def test_a_process_whose_main_thread_has_ended_is_loaded_into(spawn):
    target = busy(spawn, "sleep", "leave")
    wait_until(lambda: "zombie" in proc(target.pid, "status"), "the main thread to end")
    attach(target.pid)
    assert "idle" in profattach("status", target.pid).stdout


@pytest.mark.parametrize("place, words", [
    ("handler", "signal handler"), ("phdr", "C library called"), ("atfork", "C library called"),
    ("coroutine", "own making"), ("small-stack", "short of stack")])
def test_an_unsafe_place_times_out_untouched_and_works_once_left(spawn, place, words):
    target = start(spawn, program("load_placed"), place)
    done = profattach("attach", target.pid, PROFILER, "--timeout", "500ms", status=6)
    assert words in done.stderr and not has_agent(target.pid)
    assert target.ask() == "left"
    if place != "small-stack":
        attach(target.pid)


def test_neither_side_of_a_vfork_is_used(spawn):
    target = start(spawn, program("load_placed"), "vfork")
    for pid, words in ((children(target.pid)[0], "vfork"), (target.pid, "cannot be interrupted")):
        assert words in profattach("attach", pid, PROFILER, "--timeout", "500ms", status=6).stderr
    assert target.ask() == "left" and not has_agent(target.pid)


def test_failed_loads_leave_no_mapping_behind(spawn):
    """An agent that is switched off from inside fails each load at its very last step."""
    target = start(spawn, program("load_placed"), "switched-off")

    def mappings_after_a_load():
        assert "cannot start" in attach(target.pid, status=1).stderr
        wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 1, "the loader to end")
        return proc(target.pid, "maps")
    assert mappings_after_a_load() == mappings_after_a_load()


def test_a_child_forked_during_the_load_is_whole(spawn):
    for _ in range(LOADS // 5):
        target = busy(spawn, "fork-dlopen", "fork-dlopen", "fork-dlopen")
        record(target.pid, duration="1ms")
        finish(target)


def test_no_signal_is_lost(spawn):
    for _ in range(LOADS // 20):
        target, sent = busy(spawn, "sleep"), 0
        trigger = spawn(CLI, "attach", target.pid, PROFILER, "--timeout", "30s")
        while trigger.poll() is None:
            target.send_signal(signal.SIGRTMIN)
            sent += 1
            time.sleep(0.00005)
        assert trigger.returncode == 0
        wait_until(lambda: "ShdPnd:\t" + "0" * 16 in proc(target.pid, "status"), "the signals")
        assert finish(target) == sent


def test_a_signal_during_the_load_still_interrupts_the_call(spawn):
    for _ in range(LOADS // 20):
        target = start(spawn, program("load_blocked"), "interruptible")
        await_blocked(target.pid)
        trigger = spawn(CLI, "attach", target.pid, PROFILER)
        while len(os.listdir(f"/proc/{target.pid}/task")) == 1 and trigger.poll() is None:
            pass
        target.send_signal(signal.SIGUSR1)
        assert target.line() == "interrupted"


@pytest.mark.parametrize("victim", ["trigger", "interrupt", "tracer"])
def test_the_target_runs_on_whenever_the_trigger_dies(spawn, victim):
    chance = random.Random(1)
    for _ in range(LOADS // 5):
        target = (busy(spawn, *chance.choice([["registers"], ["all", "all"]]))
                  if victim == "tracer" else start(spawn, program("load_blocked"), "epoll"))
        trigger = spawn(CLI, "attach", target.pid, PROFILER, stderr=subprocess.DEVNULL)
        listing, tracers = Path(f"/proc/{trigger.pid}/task/{trigger.pid}/children"), []
        while not (tracers := listing.read_text().split()) and "zombie" not in proc(
                trigger.pid, "status"):
            pass
        trigger.send_signal(signal.SIGSTOP)  # Now it cannot collect its tracer.
        time.sleep(chance.random() * 0.002)
        if victim == "tracer" and listing.exists():
            for tracer in listing.read_text().split():
                os.kill(int(tracer), signal.SIGKILL)
        trigger.send_signal(signal.SIGINT if victim == "interrupt" else signal.SIGKILL)
        trigger.send_signal(signal.SIGCONT)
        trigger.wait()
        if victim == "tracer":
            finish(target)
        else:
            assert target.ask() == "ok", tracers


def test_loads_into_threads_that_loop_in_malloc_dlopen_and_fork(spawn):
    failures = []
    for i in range(LOADS):
        with busy(spawn, *(("malloc", "dlopen", "fork"), ("all",) * 3)[i % 2]) as target:
            done = attach(target.pid, status=None)
            failures += [done.stderr] if done.returncode else []
            finish(target)
    print(f"{LOADS - len(failures)} of {LOADS} loads succeeded", failures)
    assert len(failures) <= LOADS // 100


def test_a_quiet_agent_ends_its_threads_and_is_restarted(spawn):
    target = start(spawn, program("load_blocked"), "read")
    record(target.pid)
    wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 1, "the agent to go quiet")
    agent = [line for line in proc(target.pid, "maps").splitlines() if "profattach-agent" in line]
    assert "restarted the agent" in record(target.pid).stderr
    assert agent == [line for line in proc(target.pid, "maps").splitlines()
                     if "profattach-agent" in line]
    assert target.ask() == "ok"


def test_triggers_at_once_load_one_agent(spawn):
    target = busy(spawn, "sleep", "sleep")
    triggers = [spawn(CLI, "attach", target.pid, PROFILER, "--timeout", "30s") for _ in range(4)]
    assert [trigger.wait() for trigger in triggers].count(0) == 1
    names = [path.read_text() for path in Path(f"/proc/{target.pid}/task").glob("*/comm")]
    assert names.count("profattach\n") == 1
    finish(target)


def test_a_process_that_is_only_starting_is_waited_for(spawn):
    for _ in range(10):
        target = spawn("env", "env", program("load_blocked"), "read")
        wait_until(lambda: "load_blocked" in proc(target.pid, "comm"), "the last exec")
        attach(target.pid)
        assert (target.line(), target.ask()) == ("ready", "ok")
