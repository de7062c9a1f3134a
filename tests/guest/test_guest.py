"""The agent lives inside programs without changing what they can do."""

import os
import re
import resource
import signal
from pathlib import Path

import pytest
from support import (CLI, DEADLINE, as_user, folded, profattach, profattach_json, program, total,
                     wait_until)
from support.agent import Pipe, attached, await_recording, pipe_of, start_busy, thread_names

MS = 1000  # Folded values are microseconds.


def do(target, habit):
    """Returns the PID of the process that answered."""
    error, pid = map(int, target.ask(habit).split())
    assert error == 0, os.strerror(error)
    return pid


@pytest.fixture
def target(spawn):
    target = spawn(CLI, "run", "--", program("guest_habits"))
    assert target.line() == f"0 {target.pid}"
    return target


@pytest.fixture
def record(spawn):
    """Starts a recording, and returns the function that ends it and gives its stacks."""
    def start(pid, *options, name="trace.nettrace"):
        recorder = spawn(CLI, "record", pid, "-o", name, "--timeout=60s", *options)
        await_recording(pid)

        def stop():
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(DEADLINE) == 0
            assert profattach_json("report", name, "--format", "summary")["complete"]
            return folded(name)
        return stop
    return start


def test_a_child_is_attached_by_its_own_pid_and_leaves_its_parent_alone(target, record):
    stop_parent = record(target.pid)
    with Pipe(pipe_of(target.pid)) as pipe:
        path = pipe.getpeername()
        child = do(target, "fork")
        assert attached(child) == [] and f"CPFATP_{child}_" in pipe_of(child)
        stop_child = record(child, "--no-load", name="child.nettrace")
        do(target, "second")
        assert do(target, "end") == target.pid
        assert os.path.exists(path) and pipe.versions()[0] == 0
    do(target, "first")
    parent, child = stop_parent(), stop_child()
    assert total(parent, "burn_first") > 250 * MS and not total(parent, "burn_second")
    assert total(child, "burn_second") > 250 * MS and not total(child, "burn_first")


def test_children_old_and_new_go_into_one_trace(target, record):
    old = do(target, "fork")
    stop = record(target.pid, "--children")
    await_recording(old)
    do(target, "first")
    await_recording(do(target, "fork"))
    do(target, "second")
    stacks = stop()
    assert total(stacks, "burn_first") > 250 * MS and total(stacks, "burn_second") > 250 * MS


def test_a_double_forked_daemon_is_attached(target, record):
    daemon = do(target, "daemon")
    try:
        stop = record(daemon, "--no-load")
        do(target, "first")
        assert total(stop(), "burn_first") > 250 * MS
    finally:
        os.kill(daemon, signal.SIGKILL)


def test_closing_and_reusing_every_descriptor_disturbs_neither_side(target, record):
    do(target, "reuse")
    stop = record(target.pid, "--no-load", "-F", "1000")
    do(target, "reuse")
    do(target, "first")
    do(target, "check")
    assert total(stop(), "burn_first") > 250 * MS
    do(target, "check")


def privileges(pid):
    return {tuple(re.findall(r"^(?:Uid|Gid|Cap...|NoNewPrivs|Seccomp):.*", path.read_text(), re.M))
            + tuple(os.readlink(path.parent / "ns" / kind) for kind in ("user", "mnt", "net"))
            for path in Path(f"/proc/{pid}/task").glob("*/status")}


@pytest.mark.parametrize("habit", ["drop", "unshare", "setns", "chroot"])
def test_a_recording_goes_on_through_a_change_of_privileges_that_our_threads_share(
        root, target, record, habit):
    stop = record(target.pid)
    do(target, habit)
    do(target, "first")
    assert len(thread_names(target.pid)) == 3 and len(privileges(target.pid)) == 1
    assert total(stop(), "burn_first") > 250 * MS

    stop = record(target.pid, "--no-load")
    do(target, "second")
    assert total(stop(), "burn_second") > 250 * MS


@pytest.mark.parametrize("tool", [as_user(5001), ["unshare", "-Urpfm", "--mount-proc"],
                                  ["nsenter", "-t", os.getpid(), "-m"]], ids=lambda tool: tool[0])
def test_stock_privilege_tools_work_as_without_the_agent(root, installed, tool):
    for command in ["run"], ["record", "-o", "/dev/null"]:
        done = profattach(*command, "--", *tool, "id", "-u", cli=installed / "bin/profattach")
        assert done.stdout == ("5001\n" if tool[0] == "setpriv" else "0\n")


def test_everything_is_detached_when_our_threads_cannot_come_back(root, target, record):
    profattach("attach", target.pid, program("probe_a.so"), "--data", "log sample")
    stop = record(target.pid, "-e", "cpu,wall,heap")
    do(target, "unshare-pids")
    assert Path("log").read_text().endswith("detach\n")
    assert not re.search("probe_a|/profattach/", Path(f"/proc/{target.pid}/maps").read_text())
    stop()
    do(target, "first")


@pytest.mark.parametrize("limit", ["FSIZE", "NOFILE"])
def test_everything_is_detached_when_the_listener_cannot_make_its_event(target, record, limit):
    profattach("attach", target.pid, program("probe_a.so"), "--data", "log sample")
    stop = record(target.pid, "-e", "cpu,wall,heap")
    which = getattr(resource, f"RLIMIT_{limit}")
    before = resource.prlimit(target.pid, which)
    resource.prlimit(target.pid, which, (0, before[1]))
    do(target, "no-new-privileges")
    wait_until(lambda: len(thread_names(target.pid)) == 1, "our threads to end")
    assert not re.search("probe_a|/profattach/|profattach-buffers",
                         Path(f"/proc/{target.pid}/maps").read_text())
    assert not Path(f"/proc/{target.pid}/timers").read_text()
    resource.prlimit(target.pid, which, before)
    stop()
    do(target, "first")


def test_a_program_that_installs_a_filter_keeps_none_of_our_threads(target, record):
    stop = record(target.pid)
    do(target, "filter")
    assert thread_names(target.pid) == ["guest_habits"]
    stop()
    do(target, "first")
    do(target, "fork")
    assert do(target, "end") == target.pid
    assert do(target, "exec") == target.pid and len(thread_names(target.pid)) == 1


def test_a_filter_is_noticed_after_exec_however_many_groups_there_are(root, spawn):
    """They come before the filters in /proc/PID/status."""
    target = spawn(CLI, "run", "--", program("guest_habits"),
                   extra_groups=range(1_000_000_000, 1_000_005_000))
    assert target.line() == f"0 {target.pid}"
    do(target, "filter")
    assert do(target, "exec") == target.pid and len(thread_names(target.pid)) == 1


@pytest.mark.parametrize("recorded", [False, True])
def test_after_main_calls_pthread_exit_the_process_ends_with_its_last_own_thread(
        target, record, recorded):
    do(target, "leave")
    stop = record(target.pid) if recorded else None
    do(target, "first")
    target.stdin.close()
    assert target.wait(DEADLINE) == 0
    assert not recorded or total(stop(), "burn_first") > 250 * MS


@pytest.mark.parametrize("rate", [[], ["-F", "2000"]], ids=["tick", "fast"])
@pytest.mark.parametrize("kind", ["handlers", "signalfd", "sigwait", "exec", "raw-exec",
                                  "masked-exec"])
def test_the_programs_signals_work_and_it_meets_none_of_ours(spawn, record, kind, rate):
    target = spawn(CLI, "run", "--", program("guest_signals"), kind)
    assert target.line() == "ready"
    stop = record(target.pid, *rate)
    target.tell()
    assert target.wait(DEADLINE) == 0
    assert total(stop(), "_start") > 200 * MS


@pytest.mark.parametrize("rate", [[], ["-F", "2000"]], ids=["tick", "fast"])
def test_a_signal_that_is_unblocked_after_detach_is_harmless(spawn, record, rate):
    target = spawn(CLI, "run", "--", program("guest_signals"), "masked-detach")
    assert target.line() == "ready"
    stop = record(target.pid, *rate)
    assert target.ask() == "ready"
    assert total(stop(), "[unsampled]") > 90 * MS
    target.tell()
    assert target.wait(DEADLINE) == 0


@pytest.mark.parametrize("kind", ["tiny-alternate-stack", "fork-with-own-malloc", "raw-clone",
                                  "raw-exit", "unshared-close", "no-cycle-counter", "data-limit",
                                  "late-guard-page"])
def test_rare_habits_work_as_without_the_agent(kind):
    done = profattach("record", "-e", "cpu", "--providers", "*", "--no-children", "--",
                      program("guest_rare"), kind)
    assert done.stdout == "done\n"


def test_an_inherited_filter_that_kills_for_reading_memory_is_survived(spawn):
    target = spawn(program("guest_habits"), CLI, "run", "--", program("guest_habits"))
    assert target.line() == f"0 {target.pid}"
    done = profattach("record", target.pid, "-e", "wall", "-d", "300ms", "--no-load")
    assert re.search(r"guest_habits +serve", done.stdout)
    do(target, "first")


def test_throwing_loading_and_forking_a_large_heap_finish_at_the_top_rate():
    profattach("record", "-F", "10000", "-o", "storm.nettrace", "--", program("guest_storm"),
               program("guest_storm_plugin.so"))
    stacks = folded("storm.nettrace")
    assert total(stacks, "__cxa_throw") and total(stacks, "dl_iterate_phdr")
    assert total(stacks, "[cut]") < 0.02 * total(stacks)


@pytest.mark.parametrize("setup", [
    "mount -t tmpfs -o ro none /tmp",
    "mount -t tmpfs -o nr_inodes=1 none /tmp",
    "for d in /tmp /dev/shm /var/tmp /run; do mount -n -t tmpfs -o ro none $d; done; "
    "mount -n -o remount,bind,ro /",
], ids=["read-only", "full", "nowhere to write"])
def test_attach_works_without_a_usable_tmp(root, spawn, record, setup):
    script = f"unset LD_PRELOAD; {setup}; echo set; while :; do :; done"
    target = spawn("unshare", "-m", CLI, "run", "--", "sh", "-ec", script, env={"TMPDIR": ""})
    assert target.line() == "set"
    stop = record(target.pid, "--no-load")
    wait_until(lambda: profattach("report", "trace.nettrace", "--format=folded",
                                  status=None).stdout, "samples")
    assert total(stop())


def test_two_processes_that_are_each_pid_1_share_a_tmp(root, spawn):
    pids = []
    for _ in range(2):
        outer = start_busy(spawn, 0, prefix=["unshare", "-pf", "--kill-child"])
        pids.append(int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text()))
    assert len({pipe_of(pid) for pid in pids}) == 2
    profattach("attach", pids[1], program("probe_a.so"), "--data", "log", "--no-load")
    assert [attached(pid) for pid in pids] == [[], ["probe-a"]]


def test_a_reused_pid_is_not_taken_for_the_process_that_had_it(root, spawn):
    script = """
        "$0" run -- sh -c 'touch up; exec sleep 600' & first=$!
        until [ -e up ]; do sleep 0.01; done
        "$0" record $first --no-load --progress-fd 3 -o t.nettrace 3>progress >/dev/null &
        recorder=$!
        until grep -qs started progress; do sleep 0.01; done
        kill -STOP $recorder; kill -KILL $first; wait $first
        echo $((first - 1)) >/proc/sys/kernel/ns_last_pid
        sleep 600 & second=$!
        kill -CONT $recorder; wait $recorder
        echo $((second - first)) $(ls /proc/$second/task | wc -l)
        "$0" version $second --json; grep -o target-ended progress
    """
    target = spawn("unshare", "-pf", "--mount-proc", "sh", "-c", script, CLI)
    assert target.line() == "0 1"
    assert '"agent":null' in target.line() and target.line() == "target-ended"
