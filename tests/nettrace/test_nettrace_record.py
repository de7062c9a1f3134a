"""Real recordings: TraceEvent reads them, stored ones open, and --last keeps the newest stretch."""

import resource
import signal
import subprocess
from pathlib import Path

import pytest
from nettrace.tools import dump
from support import CLI, DEADLINE, folded, profattach_json, program, total, wait_until
from support.dotnet import traceevent

STORED = sorted((Path(__file__).parent / "stored").glob("*.nettrace"))


@pytest.fixture
def target(spawn):
    def leave_no_core():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    started = spawn(program("nettrace_phases"), preexec_fn=leave_no_core)
    assert started.ask() == "unrecorded"
    return started


@pytest.fixture
def record(spawn, target):
    def start(*arguments):
        recorder = spawn(CLI, "record", target.pid, "-e", "cpu", "--providers", "Acme-Shop", "-o",
                         "out.nettrace", *arguments, stdout=subprocess.DEVNULL,
                         stderr=subprocess.PIPE)
        assert b"recording process" in recorder.stderr.readline()
        assert target.ask() == "recorded"
        return recorder
    return start


def stop(recorder):
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(DEADLINE) == 0


def snapshot(recorder):
    recorder.send_signal(signal.SIGUSR1)
    while "wrote " not in (said := recorder.stderr.readline().decode()):
        assert "kept the last" in said
    return said.split()[-1]


def orders(trace):
    return [event["fields"]["id"] for event in dump(trace)[0] if event["event"] == "order"]


def test_traceevent_reads_a_recording_with_the_same_count_and_our_names(target, record):
    recorder = record()
    for line in "early 200", "orders 1000", "late 200":
        target.ask(line)
    stop(recorder)

    theirs = traceevent("out.nettrace", stacks=True)

    summary = profattach_json("report", "out.nettrace", "--format", "summary")
    assert (theirs.count, theirs.lost) == (summary["events"], summary["dropped"])
    assert [e["fields"] for e in theirs.events if e["event"] == "order"] == [
        {"id": number, "item": "tea"} for number in range(1000)]
    ours = folded("out.nettrace")
    for name in "early", "late", "main":
        their_ns = sum(e["fields"]["Value"] for e in theirs.events
                       if e["event"] == "cpu" and name in e["stack"])
        assert their_ns > 100e6
        assert their_ns / 1000 == pytest.approx(total(ours, name), rel=0.001)


@pytest.mark.parametrize("trace", STORED, ids=lambda path: path.stem)
def test_a_trace_from_an_earlier_release_opens_whole(trace):
    summary = profattach_json("report", trace, "--format", "summary")
    assert summary["complete"] and summary["dropped"] == 0
    assert orders(trace) == list(range(20))
    stacks = folded(trace)
    assert total(stacks, "early") == pytest.approx(100_000, rel=0.1)
    assert total(stacks, "late") == pytest.approx(300_000, rel=0.1)


def test_last_writes_the_newest_stretch_on_a_signal_and_when_the_target_crashes(target, record):
    recorder = record("--last", "1s")
    target.ask("early 200")
    target.ask("late 1200")

    first = snapshot(recorder)
    target.ask("early 1200")
    target.ask("orders 5")
    target.tell("crash")

    assert recorder.wait(DEADLINE) == 0
    for trace, kept, gone in (first, "late", "early"), ("out.nettrace", "early", "late"):
        _, totals = dump(trace, "--totals")
        assert totals["complete"] and totals["end_ns"] - totals["start_ns"] == 10**9
        stacks = folded(trace)
        assert total(stacks, kept) > 0 and total(stacks, gone) == 0
    assert orders("out.nettrace") == list(range(5))


def test_a_snapshot_of_a_quiet_process_does_not_pass_old_work_off_as_new(target, record):
    recorder = record("--last", "200ms")
    target.ask("orders 5")
    wait_until(lambda: orders(snapshot(recorder)) == [], "the orders to leave the stretch")
    stop(recorder)


def test_last_takes_no_more_memory_or_disk_as_the_recording_goes_on(target, record):
    def peak_bytes():
        status = Path(f"/proc/{recorder.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024
    recorder = record("--last", "1ms", "--buffer-size", "16M")
    for _ in range(40):
        target.ask("orders 50000")
        snapshot(recorder)

    assert peak_bytes() < 64 << 20  # Keeping all would take 96 MB.
    assert Path("out.nettrace").stat().st_size == 0
    stop(recorder)
