"""Threads that a careless stop, or a careless use of their stack, would harm."""

import os
import shutil
import signal
import socket
import subprocess

import pytest
from support.loading import (PATIENT, PROFILER, attach, await_blocked, has_agent, proc, refusal,
                             start)
from support import CLI, as_user, profattach, program, wait_until

DELICATE, PLACED = program("load_delicate"), program("load_placed")
OWNER = 61001


def blocked(spawn, *command, **options):
    target = start(spawn, *command, **options)
    await_blocked(target.pid)
    return target


def threads(pid):
    return len(os.listdir(f"/proc/{pid}/task"))


def test_reading_a_filter_does_not_make_a_call_that_it_kills_for(spawn, root):
    target = blocked(spawn, PLACED, "restart-filter", DELICATE, "poll")
    assert "restart_syscall" in refusal(target.pid, 4)
    assert target.ask() == "ok"


def test_nor_does_trying_out_a_shared_filter(spawn, root, open_folder, installed):
    placed, delicate = (shutil.copy(path, open_folder) for path in (PLACED, DELICATE))
    shell = start(spawn, *as_user(OWNER), placed, "restart-filter", "sh", "-c",
                  f"mkfifo input; {delicate} poll 0<>input & read go; "
                  f"{installed}/bin/profattach doctor $! | grep -o restart_syscall; "
                  "echo > input; wait", cwd=open_folder)
    assert (shell.ask(), shell.line()) == ("restart_syscall", "ok")


def test_a_filter_that_allows_it_leaves_a_wait_its_time_left(spawn, root):
    target = blocked(spawn, PLACED, "other-filter", DELICATE, "poll")
    attach(target.pid)
    wait_until(lambda: proc(target.pid, "syscall").startswith("219 "), "restart_syscall")
    assert target.ask() == "ok"


def test_data_below_a_coroutines_stack_is_kept(spawn):
    target = blocked(spawn, DELICATE, "inner-switch")
    attach(target.pid)
    assert target.ask() == "ok"


@pytest.mark.parametrize("mode", ["inner-context", "inner-handler", "cancel", "low-water",
                                  "terminal", "waitall-low-water", "waitall-control"])
def test_a_transfer_that_cannot_be_used_is_left_whole(spawn, mode):
    target = blocked(spawn, DELICATE, mode)
    done = profattach("attach", target.pid, PROFILER, "--timeout", "500ms", status=6)
    assert "safe point" in done.stderr and not has_agent(target.pid)
    assert target.ask() == "ok"


def test_a_finished_receive_writes_no_address_past_its_room(spawn):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.bind(f"\0profattach-test-{os.getpid():064}")
        ours.send(b"1")
        target = blocked(spawn, DELICATE, "address", stdin=theirs)
        attach(target.pid)
        ours.send(b"2")
        assert target.line() == "ok"


@pytest.mark.parametrize("mode", ["hang-up-write", "hang-up-send"])
def test_a_peer_that_hangs_up_during_the_load_raises_no_sigpipe(spawn, mode):
    for _ in range(10):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            target = blocked(spawn, DELICATE, mode, stdin=theirs)
            trigger = spawn(CLI, "attach", target.pid, PROFILER, stderr=subprocess.DEVNULL)
            while threads(target.pid) == 1 and trigger.poll() is None:
                pass
        assert target.line() == "ok"


def test_an_ignored_signal_that_stops_the_thread_first_cuts_no_write_short(spawn, need):
    """A slowed tracer leaves time for one between seizing the thread and interrupting it."""
    target = blocked(spawn, program("load_blocked"), "write")
    trigger = spawn(need("strace"), "-f", "-o", "/dev/null", "--trace=ptrace",
                    "--inject=ptrace:delay_exit=20ms",
                    CLI, "attach", target.pid, PROFILER, *PATIENT)
    while trigger.poll() is None:
        target.send_signal(signal.SIGWINCH)
    assert (trigger.returncode, target.ask()) == (0, "ok")


@pytest.mark.parametrize("mode", ["low-water", "terminal", "sendfile"])
def test_a_thread_that_is_awake_half_way_through_a_call_is_not_stopped(spawn, mode):
    target = start(spawn, program("load_trickle"), mode)
    for _ in range(3):
        done = profattach("attach", target.pid, PROFILER, "--timeout", "300ms", status=6)
        assert "cannot be interrupted" in done.stderr
    assert target.ask() == "ok"


@pytest.mark.parametrize("mode", ["master", "datagram"])
def test_a_minimum_that_does_not_apply_to_a_read_is_no_obstacle(spawn, mode):
    target = start(spawn, program("load_trickle"), mode)
    attach(target.pid)
    assert target.ask() == "ok"


def test_thread_sanitizer_is_named(spawn, need):
    subprocess.run([need("gcc"), "-fsanitize=thread", "-w", "-xc", "-", "-o", "w"], check=True,
                   input=b'int write(), pause(); int main() { write(1, "ready\\n", 6); pause(); }')
    assert "ThreadSanitizer" in refusal(start(spawn, need("setarch"), "-R", "./w").pid, 5)


def test_ignored_signals_interrupt_no_other_thread(spawn):
    for _ in range(5):
        target = blocked(spawn, DELICATE, "bystander")
        trigger = spawn(CLI, "attach", target.pid, PROFILER, "--timeout", "30s")
        while trigger.poll() is None:
            target.send_signal(signal.SIGWINCH)
        assert (trigger.returncode, target.ask()) == (0, "ok")


def test_a_signal_that_ppoll_blocks_does_not_end_it(spawn):
    target = blocked(spawn, DELICATE, "ppoll")
    target.send_signal(signal.SIGUSR2)
    attach(target.pid)
    assert target.ask() == "ok"


def test_a_stop_and_continue_during_the_load_does_not_end_a_wait(spawn):
    for _ in range(10):
        target = blocked(spawn, DELICATE, "poll")
        trigger = spawn(CLI, "attach", target.pid, PROFILER, stderr=subprocess.DEVNULL)
        while threads(target.pid) == 1 and trigger.poll() is None:
            pass
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: "stopped" in proc(target.pid, "status"), "the stop")
        target.send_signal(signal.SIGCONT)
        trigger.wait()
        assert target.ask() == "ok"


def test_a_second_try_keeps_a_lone_threads_descriptor_numbers(spawn, root, open_folder, installed,
                                                              tmp_path):
    private = shutil.copytree(installed, tmp_path / "private")
    private.chmod(0o700)
    delicate = shutil.copy(DELICATE, open_folder)
    for _ in range(10):
        target = start(spawn, *as_user(OWNER), delicate, "descriptors")
        attach(target.pid, status=1, cli=private / "bin" / "profattach")
        assert "memfd:libprofattach-agent" in proc(target.pid, "maps")
        target.send_signal(signal.SIGUSR2)
        assert target.line() == "ok"
