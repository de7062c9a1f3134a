"""`record`: its endings, its output, and commands that it starts."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import (CLI, DEADLINE, folded, profattach, profattach_json, program, total,
                     wait_until)
from support.agent import attached, await_recording, start_busy


def summary(trace):
    return profattach_json("report", trace, "--format", "summary")


def await_names(trace):
    def named():
        report = profattach("report", trace, "--format", "folded", status=None)
        return "squares_sum" in report.stdout
    wait_until(named, "named samples")


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "detach", "exit", "SIGKILL"])
def test_every_ending_leaves_a_whole_trace_with_names(spawn, ending):
    target = start_busy(spawn)
    recorder = spawn(CLI, "record", target.pid, "--json", "-o", "a trace.nettrace")
    await_names("a trace.nettrace")
    {"SIGINT": lambda: recorder.send_signal(signal.SIGINT), "SIGTERM": recorder.terminate,
     "detach": lambda: profattach("detach", target.pid), "exit": target.stdin.close,
     "SIGKILL": target.kill}[ending]()
    result = json.loads(recorder.communicate(timeout=DEADLINE)[0])
    assert recorder.returncode == 0
    assert result["ending"] == {"SIGINT": "stopped", "SIGTERM": "stopped",
                                "detach": "detached"}.get(ending, "target-ended")
    assert summary(result["file"])["complete"] and total(folded(result["file"]), "busy_work")
    assert result["ending"] == "target-ended" or attached(target.pid) == []


def test_a_killed_trigger_leaves_a_readable_trace_and_the_profiler_detaches_itself(spawn):
    target = start_busy(spawn)
    recorder = spawn(CLI, "record", target.pid, "-o", "cut.nettrace")
    await_names("cut.nettrace")
    recorder.kill()
    wait_until(lambda: not attached(target.pid), "the profiler to go")
    assert not summary("cut.nettrace")["complete"] and total(folded("cut.nettrace"), "busy_work")
    assert not Path(f"/proc/{target.pid}/timers").read_text() and target.ask() == "wrong=0"


def test_a_disk_that_fills_ends_the_recording_and_what_was_written_is_readable(root, spawn):
    os.mkdir("small")
    target = start_busy(spawn, 2)
    script = ('mount -t tmpfs -o size=8k none small; "$0" record "$1" -F 5000 -o small/t.nettrace; '
              'echo $?; cp small/t.nettrace .')
    done = subprocess.run(["unshare", "-m", "sh", "-c", script, CLI, str(target.pid)], text=True,
                          capture_output=True, timeout=DEADLINE)
    assert done.stdout == "1\n" and "No space left" in done.stderr
    assert not summary("t.nettrace")["complete"] and attached(target.pid) == []


def test_a_file_size_limit_is_an_error_and_not_a_signal(spawn):
    target = start_busy(spawn, 2)
    done = profattach("record", target.pid, "-o", "t.nettrace", status=1,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "limit on file size" in done.stderr and attached(target.pid) == []


def test_a_scratch_file_that_cannot_be_made_is_blamed_on_its_folder(spawn):
    target = start_busy(spawn, 0)
    done = profattach("record", target.pid, "-o", "t.html", status=1,
                      env={**os.environ, "TMPDIR": "absent"})
    assert "scratch file in absent: No such file" in done.stderr and not Path("t.html").exists()


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_result_that_cannot_be_printed_is_told_with_its_own_reason(spawn, form):
    target = start_busy(spawn, 1)
    with open("/dev/full", "w") as full:
        done = subprocess.run([CLI, "record", str(target.pid), "-d", "100ms", *form], stdout=full,
                              stderr=subprocess.PIPE, text=True, timeout=DEADLINE)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_a_process_that_is_exiting_is_said_to_be(spawn):
    # exit flushes stdio last of all, and here waits for a reader.
    target = spawn(CLI, "run", "--", sys.executable, "-c", """
import ctypes
libc, buffer = ctypes.CDLL(None), ctypes.create_string_buffer(4 << 20)
stdout = ctypes.c_void_p.in_dll(libc, "stdout")
libc.setvbuf(stdout, buffer, 0, ctypes.c_size_t(len(buffer)))
libc.fputs(b"x" * (2 << 20), stdout)
libc.exit(0)""")
    assert target.stdout.read(1) == b"x"

    for command in ["record", target.pid], ["attach", target.pid, program("probe_a.so")]:
        done = profattach(*command, "--timeout", "60s", status=3)
        assert "the process is exiting\n  remedy: start the program again" in done.stderr


def test_a_refused_recording_touches_no_file(spawn):
    target = start_busy(spawn, 0)
    assert "no/such" in profattach("record", target.pid, "-o", "no/such", status=1).stderr
    Path("kept.nettrace").write_text("precious")
    spawn(CLI, "record", target.pid, "-o", "/dev/null")
    await_recording(target.pid)
    for output in ["-o", "kept.nettrace"], []:
        assert "already active" in profattach("record", target.pid, *output, status=7).stderr
    assert os.listdir() == ["kept.nettrace"] and Path("kept.nettrace").read_text() == "precious"
    assert len(profattach_json("status", target.pid)["profilers"]) == 1


def test_the_default_name_never_replaces_a_file(spawn):
    target = start_busy(spawn, 0)
    names = {profattach_json("record", target.pid, "-d", "10ms")["file"] for _ in range(4)}
    assert len(names) == 4 and names == set(os.listdir())


def test_the_extension_picks_the_format_and_a_dash_is_standard_output(spawn):
    target = start_busy(spawn)
    profattach("record", target.pid, "-d", "0.3 S", "-e", " CPU,cpu", "-o", "Profile.HTML")
    assert Path("Profile.HTML").read_text().lower().startswith("<!doctype html")
    with open("piped", "wb") as out:
        subprocess.run([CLI, "record", str(target.pid), "-d", "100ms", "-o", "-"], stdout=out,
                       check=True, timeout=DEADLINE)
    assert summary("piped")["complete"] and sorted(os.listdir()) == ["Profile.HTML", "piped"]


def test_the_scratch_trace_never_has_a_name_that_a_kill_could_leave_behind(spawn):
    os.mkdir("scratch")
    os.utime("scratch", (0, 0))
    profattach("record", start_busy(spawn).pid, "-d", "50ms", "-o", "t.folded",
               env={**os.environ, "TMPDIR": "scratch"})
    assert os.stat("scratch").st_mtime == 0


def test_progress_shows_on_a_terminal_only(spawn):
    target = start_busy(spawn)
    assert "\033" not in profattach("record", target.pid, "-d", "200ms").stderr
    ours, theirs = pty.openpty()
    assert spawn(CLI, "record", target.pid, "-d", "200ms", stderr=theirs).wait(DEADLINE) == 0
    assert b" s, " in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("command", [["run"], ["record", "-o", "t.nettrace"]])
def test_a_commands_streams_and_exit_status_pass_through(command):
    done = profattach(*command, "--", "sh", "-c", "cat; echo oops >&2; exit 9", input="in\n",
                      status=9)
    assert done.stdout == "in\n" and done.stderr.startswith("oops\n")
    assert "cannot run 'no-such'" in profattach(*command, "--", "no-such", status=1).stderr


def test_a_commands_descendants_are_recorded_from_their_start_through_exec():
    burn = program("cpu_threads")
    done = profattach("record", "-o", "t.nettrace", "--", "sh", "-c",
                      f"{burn} late & wait; exec env {burn} masked")
    used = sum(map(int, done.stdout.split()))
    assert total(folded("t.nettrace"), "worker") == pytest.approx(used, rel=0.15)
    profattach("record", "--no-children", "-o", "t.nettrace", "--", "sh", "-c", f"{burn} late; :")
    assert not total(folded("t.nettrace"), "worker")


def test_sigterm_reaches_the_command_and_a_duration_does_not_stop_it(spawn):
    recorder = spawn(CLI, "record", "-d", "50ms", "-o", "t.nettrace", "--", program("attach_busy"))
    assert recorder.line() == "ready"
    wait_until(lambda: '"complete":true' in profattach(
        "report", "t.nettrace", "--format=summary", "--json", status=None).stdout, "the trace")
    assert recorder.ask() == "wrong=0"
    recorder.terminate()
    assert recorder.wait(DEADLINE) == 128 + signal.SIGTERM


def test_a_command_that_cannot_have_the_agent_is_an_error_and_not_an_empty_profile():
    done = profattach("record", "--", "true", env={**os.environ, "PROFATTACH_DISABLE": "1"},
                      status=5)
    assert "nothing was recorded" in done.stderr and os.listdir() == []


def test_an_installation_with_spaces_in_its_path_works(installed):
    cli = shutil.copytree(installed, "my tools", symlinks=True) + "/bin/profattach"
    profattach("record", "-o", "t.nettrace", "--", program("cpu_threads"), "late", cli=cli)
    assert total(folded("t.nettrace"), "worker")


def test_a_held_descendant_that_is_slow_to_start_recording_is_waited_for():
    done = profattach("record", "-e", f"{program('load_profiler.so')},cpu", "--timeout", "30s",
                      "-o", "t.nettrace", "--", "sh", "-c",
                      f"SLOW_ATTACH=1 {program('dotnet_native_parts')}; true")
    assert "not being recorded" not in done.stderr
    assert total(folded("t.nettrace"), "in_the_child") > 0


def test_a_short_timeout_does_not_let_a_command_slip_past_a_slow_recorder(need):
    slowly = (need("strace"), "-o", "/dev/null", "--trace=accept4",
              "--inject=accept4:delay_enter=1500ms")
    done = profattach("record", "--timeout", "500ms", "-o", "t.nettrace", "--", "true",
                      prefix=slowly, status=None)
    assert done.returncode == 0 or "timed out" in done.stderr or "ran out" in done.stderr
