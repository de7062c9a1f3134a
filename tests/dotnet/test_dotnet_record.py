"""Recording a .NET program, running or from its start."""

import json
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from dotnet.places import contained, rootless, stranger, top_methods
from support import (CLI, DEADLINE, folded, profattach, profattach_json, program, total,
                     wait_until)

TRACE = Path("out.nettrace")
PATIENT = ("--timeout", "60s")


def summary():
    return profattach_json("report", TRACE, "--format", "summary")


def leaves():
    """The share of each method, in percent of the samples that end in it."""
    stacks, shares = folded(TRACE), Counter()
    for stack, value in stacks.items():
        shares[stack[-1].split("(")[0]] += 100 * value / total(stacks)
    return shares


def has_samples_of(method):
    done = profattach("report", TRACE, "--format", "folded", status=None)
    return method in done.stdout


def server_threads(pid):
    """One thread serves requests, and a session has more."""
    names = subprocess.run(["ps", "-L", "-o", "comm=", str(pid)], capture_output=True, text=True)
    return names.stdout.count(".NET EventPipe")


@pytest.fixture
def recording(start, spawn):
    """Starts a busy program and a recording with no end, and waits for named samples."""
    def run(*options):
        target = start()
        assert target.ask("spin") == "did spin"
        recorder = spawn(CLI, "record", target.pid, "-o", TRACE, *(options or PATIENT),
                         stderr=subprocess.PIPE)
        wait_until(lambda: has_samples_of("Work.Heavy()"), "samples")
        return target, recorder
    return run


@pytest.mark.parametrize("place", [None, contained, rootless, stranger])
def test_the_top_methods_are_those_of_dotnet_trace(start, app, request, place):
    if place:
        request.getfixturevalue("root")
    target = start(*(place(app) if place else ()))
    assert target.ask("spin") == "did spin"

    done = profattach("record", target.inner, "-d", "1s", "-o", TRACE, *PATIENT)

    assert "thread time" in done.stderr
    assert summary()["complete"] and summary()["dropped"] == 0
    ours, theirs = leaves(), top_methods(TRACE, 3)
    assert [name for name, _ in ours.most_common(3)] == [name for name, _ in theirs]
    assert {"Work.Heavy", "Work.Light"} <= dict(theirs).keys()
    assert all(abs(ours[name] - percent) < 1 for name, percent in theirs), (ours, theirs)
    assert target.ask("work 1") == "did work"


def test_ctrl_c_leaves_a_whole_file_and_no_session(recording):
    target, recorder = recording()

    recorder.send_signal(signal.SIGINT)

    assert recorder.wait(DEADLINE) == 0
    assert summary()["complete"]
    assert "Work.Heavy" in dict(top_methods(TRACE, 3))
    wait_until(lambda: server_threads(target.pid) == 1, "the session to end")


def test_a_killed_program_leaves_a_partial_trace_with_old_and_new_methods_named(recording):
    target, recorder = recording()
    assert target.ask("late") == "did late"
    wait_until(lambda: has_samples_of("Work.Late()"), "samples of a new method")

    target.kill()

    assert recorder.wait(DEADLINE) == 0
    assert not summary()["complete"]
    assert "partial" in recorder.stdout.read().decode().lower()
    assert {"Work.Heavy", "Work.Late"} <= leaves().keys()


def test_a_program_that_exits_leaves_a_whole_trace(recording):
    target, recorder = recording()

    target.tell("exit 3")

    assert (target.wait(DEADLINE), recorder.wait(DEADLINE)) == (3, 0)
    assert summary()["complete"]


def test_a_program_stopped_midway_times_out_and_runs_on_when_continued(recording):
    target, recorder = recording("--timeout", "2s")
    os.kill(target.pid, signal.SIGSTOP)
    os.waitpid(target.pid, os.WUNTRACED)

    recorder.send_signal(signal.SIGINT)

    assert recorder.wait(DEADLINE) == 6
    assert "stopped" in recorder.stderr.read().decode()
    assert not summary()["complete"] and "Work.Heavy" in leaves()
    os.kill(target.pid, signal.SIGCONT)
    wait_until(lambda: server_threads(target.pid) == 1, "the session to end")
    assert target.ask("work 1") == "did work"


def test_the_session_ends_when_the_trigger_is_killed(recording):
    target, recorder = recording()
    assert server_threads(target.pid) > 1

    recorder.kill()

    wait_until(lambda: server_threads(target.pid) == 1, "the session to end")
    assert target.ask("work 1") == "did work"
    assert "Work.Heavy" in leaves()


def test_a_full_disk_stops_the_session_and_is_reported(start):
    target = start()

    done = profattach("record", target.pid, "-o", "/dev/full", *PATIENT, status=1)

    assert "No space left" in done.stderr
    wait_until(lambda: server_threads(target.pid) == 1, "the session to end")


def test_providers_get_their_keywords_level_and_arguments(start, spawn):
    target = start()
    recorder = spawn(CLI, "record", target.pid, "--providers", "Acme-Shop:0x1:4:say=héllo", "-o",
                     TRACE, *PATIENT)
    assert target.line() == "told héllo"
    wait_until(lambda: TRACE.stat().st_size, "the recording")
    assert target.ask("emit 3") == "did emit"

    recorder.send_signal(signal.SIGINT)

    assert recorder.wait(DEADLINE) == 0
    events = map(json.loads, profattach("report", TRACE, "--format", "jsonl").stdout.splitlines())
    kept = [(event["event"], event["fields"]) for event in events
            if event["provider"] in ("Acme-Shop", "Microsoft-DotNETCore-SampleProfiler")]
    assert kept == [("Order", {"id": number, "item": "thé"}) for number in range(3)]


def test_options_that_dotnet_cannot_honour_are_refused_by_name(start):
    target = start()
    for options, words in [(["-e", "heap"], "no 'heap' profiler"), (["-F", "99"], "asked for 99"),
                           (["--children"], "cannot cover children"),
                           (["--providers", "Acme-*"], "wildcard")]:
        assert words in profattach("record", target.pid, "-o", TRACE, *options, status=5).stderr
        assert not TRACE.exists()


@pytest.fixture
def launch(open_folder):
    def run(*command, options=(), status=0):
        done = profattach("record", "-o", TRACE, *PATIENT, *options, "--", *command, status=status,
                          env={**os.environ, "TMPDIR": str(open_folder)})
        assert not list(open_folder.glob("profattach-*"))
        return done
    return run


@pytest.mark.parametrize("hosted", [False, True])
def test_a_launched_program_is_covered_from_its_first_event(app, launch, hosted):
    command = [app] if hosted else ["dotnet", f"{app}.dll"]

    done = launch(*command, "emit 1", "work 20", "exit 9", status=9,
                  options=["-e", "cpu", "--providers", "Acme-Shop"])

    assert done.stdout.startswith("did emit\ndid work\n")
    assert summary()["complete"] and "Work.Heavy" in leaves()
    assert "Work.Heavy" in dict(top_methods(TRACE, 50))
    assert '"Order"' in profattach("report", TRACE, "--format", "jsonl").stdout


@pytest.mark.parametrize("way", ["start", "system"])
def test_children_of_a_launched_program_are_not_held(app, launch, way):
    done = launch(app, f'{way} echo "[$DOTNET_DiagnosticPorts]"; {app} late')

    assert done.stdout.startswith(f"[]\ndid late\ndid {way}\n")


def test_the_users_own_diagnostic_ports_are_passed_on(app, launch, open_folder, monkeypatch):
    own = f"{open_folder}/own,nosuspend"
    monkeypatch.setenv("DOTNET_DiagnosticPorts", own)

    done = launch(app, *(f'{way} echo "$DOTNET_DiagnosticPorts"' for way in ("start", "system")))

    assert done.stdout.startswith(f"{own}\ndid start\n{own}\ndid system\n")


def test_a_command_that_starts_no_runtime_says_so(app, launch):
    done = launch("dotnet", "--list-runtimes", status=None)

    assert "Microsoft.NETCore.App" in done.stdout
    assert "before it had started a .NET runtime" in done.stderr


def test_a_launched_program_runs_on_when_the_trigger_dies_before_releasing_it(app, spawn,
                                                                              open_folder):
    # The host opens its log before it starts the runtime, so a FIFO there holds it back.
    os.mkfifo("log")
    log = {f"{prefix}_TRACE{end}": value for prefix in ("COREHOST", "DOTNET_HOST")
           for end, value in (("", 1), ("FILE", Path("log").resolve()), ("_VERBOSITY", 1))}
    recorder = spawn(CLI, "record", "-o", TRACE, *PATIENT, "--", app, f"start {app} late",
                     env={"TMPDIR": open_folder, **log})
    children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
    wait_until(lambda: app.name in subprocess.run(
        ["ps", "-o", "comm=", *children.read_text().split()], capture_output=True,
        text=True).stdout, "the program")
    recorder.kill()
    recorder.wait()
    assert not TRACE.stat().st_size

    with open("log", "r+b", buffering=0):
        assert (recorder.line(), recorder.line()) == ("did late", "did start")

    wait_until(lambda: not list(open_folder.glob("profattach-*")), "the port to be removed")


@pytest.mark.parametrize("way", ["resume", "close"])
def test_a_program_launched_for_a_recording_that_never_comes_runs_on(app, spawn, open_folder, way):
    own = f"{open_folder}/own,nosuspend"
    given = {**os.environ, "TMPDIR": open_folder, "DOTNET_DiagnosticPorts": own}

    launcher = spawn(program("dotnet_launcher"), way, app,
                     *(f"{name}={value}" for name, value in given.items()),
                     env={"TMPDIR": open_folder})

    assert launcher.line()
    assert launcher.ask('start echo "$DOTNET_DiagnosticPorts"') == own
    launcher.tell("exit 3")
    assert launcher.wait(DEADLINE) == 3
    wait_until(lambda: not list(open_folder.glob("profattach-*")), "the port to be removed")


def test_a_launched_program_that_is_killed_leaves_named_samples(app, spawn, open_folder):
    recorder = spawn(CLI, "record", "-o", TRACE, *PATIENT, "--", app, env={"TMPDIR": open_folder})
    assert recorder.line() and recorder.ask("spin") == "did spin"
    wait_until(lambda: has_samples_of("Work.Heavy()"), "samples")

    recorder.tell("start kill -KILL $PPID")

    assert recorder.wait(DEADLINE) in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert not summary()["complete"] and "Work.Heavy" in leaves()


def test_top_shows_names_while_the_recording_runs(start, spawn):
    target = start()
    assert target.ask("spin") == "did spin"

    view = spawn(CLI, "top", target.pid, "--interval", "200ms", "--json", *PATIENT)

    wait_until(lambda: "Work.Heavy()" in view.line(), "a name")
    view.send_signal(signal.SIGINT)
    view.communicate(timeout=DEADLINE)
    assert view.returncode == 0
    wait_until(lambda: server_threads(target.pid) == 1, "the sessions to end")


def test_events_that_overrun_the_runtimes_buffer_are_counted_as_dropped(start, spawn):
    target = start()
    recorder = spawn(CLI, "record", target.pid, "--providers", "Acme-Shop:0x2:4:say=on",
                     "--buffer-size", "1M", "-o", TRACE, *PATIENT, stderr=subprocess.PIPE)
    assert target.line() == "told on"
    wait_until(lambda: TRACE.stat().st_size, "the recording")
    recorder.send_signal(signal.SIGSTOP)
    assert target.ask("emit 100000") == "did emit"
    recorder.send_signal(signal.SIGCONT)

    recorder.send_signal(signal.SIGINT)

    said = b"".join(recorder.communicate(timeout=DEADLINE)).decode()
    kept = profattach("report", TRACE, "--format", "jsonl").stdout.count('"event":"Restock"')
    dropped = summary()["dropped"]
    assert kept < 100000 <= kept + dropped
    assert f"{dropped:,}" in said
