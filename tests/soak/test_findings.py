"""What the soak has found, each as a case that comes out the same way every time."""

import contextlib
import resource
import signal
import struct

import pytest
from soak import leaks
from soak.targets import SelfChecking
from support import CLI, DEADLINE, profattach, program
from support.agent import attached, await_cpu, await_recording, pipe_of, start_busy
from support.package import start_plain

PROFILER = program("soak_profiler.so")


def test_a_target_with_no_room_for_signals_still_answers(spawn):
    target = start_busy(spawn, env={"PROFATTACH_MODE": "always-on"})
    resource.prlimit(target.pid, resource.RLIMIT_SIGPENDING, (0, 0))
    profattach("attach", target.pid, PROFILER, "--timeout=30s")
    assert attached(target.pid) == ["strict"]
    profattach("detach", target.pid, "--timeout=30s")
    assert attached(target.pid) == [] and target.ask() == "wrong=0"


@pytest.mark.parametrize("command", [["status"], ["record", "-d1ms", "-o/dev/null"]], ids=min)
def test_a_trigger_short_of_descriptors_says_so_and_does_not_blame_the_target(spawn, command):
    target = start_busy(spawn)
    profattach("attach", target.pid, PROFILER, "--timeout=30s")
    for limit in range(4, 40):
        done = profattach(*command, target.pid, "--timeout=30s", status=None,
                          prefix=["prlimit", f"--nofile={limit}"])
        if done.returncode == 0:
            break
        assert done.returncode == 1 and "Too many open files" in done.stderr, limit
    assert done.returncode == 0 and limit > 4
    assert command != ["status"] or "strict" in done.stdout


@pytest.mark.parametrize("hz", [250, 10000])
def test_an_ignored_signal_that_comes_during_a_sample_interrupts_no_other_thread(spawn, hz):
    target = spawn(CLI, "run", "--", program("soak_ignoring"))
    assert target.line() == "ready"
    recorder = spawn(CLI, "record", target.pid, "-F", hz, "-o", "/dev/null", "--timeout=30s")
    await_recording(target.pid)
    await_cpu(target.pid, 1.5)
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(DEADLINE) == 0 and target.ask() == "0"


def test_a_load_does_not_turn_an_ignored_sigchld_into_another_threads_eintr(spawn):
    for _ in range(10):
        target = spawn(program("soak_parent"))
        assert target.line() == "ready"
        profattach("attach", target.pid, PROFILER, "--timeout=30s")
        assert target.ask() == "0"
        target.kill()


def test_an_agent_that_comes_after_libc_in_the_search_order_works(spawn):
    target = spawn(program("soak_indirect"), 1)
    assert target.line() == "ready"
    profattach("attach", target.pid, PROFILER, "--no-load", "--timeout=30s")
    assert attached(target.pid) == ["strict"] and target.ask() == "wrong=0"


def test_a_trigger_short_of_memory_records_or_says_so(spawn):
    target = start_plain(spawn)
    statuses = set()
    for mib in [*range(10, 20), *range(20, 72, 4)]:
        done = profattach("record", target.pid, "-d50ms", "-ot.nettrace", "--buffer-size=1M",
                          "--timeout=30s", status=None, prefix=["prlimit", f"--as={mib << 20}"])
        assert done.returncode in (0, 127) or "remedy: " in done.stderr, (mib, done.stderr)
        statuses.add(done.returncode)
    assert 0 in statuses and statuses <= {0, 1, 127}  # The last is the dynamic loader's.


def test_a_target_short_of_descriptors_is_named_as_such_at_once(spawn):
    for limit in range(12):
        target = start_busy(spawn, 0)
        pipe_of(target.pid)
        resource.prlimit(target.pid, resource.RLIMIT_NOFILE, (limit, limit))
        done = profattach("record", target.pid, "-d1ms", "-o/dev/null", "--timeout=30s",
                          status=None)
        assert done.returncode == 0 or done.returncode in (1, 7) and "open files" in done.stderr
    assert done.returncode == 0


def test_samplers_together_leave_the_program_half_of_its_queued_signals(spawn):
    target = spawn("prlimit", "--sigpending=1000", CLI, "run", "--", program("wall_sleepers"), 600)
    assert target.line() == "ready"
    spawn(CLI, "record", target.pid, "-o/dev/null", "-e", f"cpu,{PROFILER}")
    await_recording(target.pid)
    assert 0 < leaks.read(target.pid, "timers").count("signal:") <= 500


def test_a_load_that_runs_out_of_memory_harms_nothing_and_the_next_works_or_says_why(tmp_path):
    for seed in range(20):
        with contextlib.ExitStack() as stack:
            target = SelfChecking(tmp_path, stack, "loaded", can_end=True, shim=True)
            struct.pack_into("3Q", target.control, 0, 10 + seed % 3 * 10, 0, seed * 7919)
            first = profattach("attach", target.pid, PROFILER, "--timeout=300ms", status=None)
            struct.pack_into("Q", target.control, 0, 0)
            second = profattach("record", target.pid, "-d1ms", "-o/dev/null", "--timeout=30s",
                                status=None)
            assert "already active" not in first.stderr
            assert second.returncode == 0 or "left half an agent" in second.stderr
            target.finish()
