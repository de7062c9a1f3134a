"""The launch handshake, the progress stream, and the library's surface."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import BUILD, CLI, DEADLINE, ROOT, folded, profattach, program, total, wait_until
from support.agent import attached, start_busy

PROBE = program("probe_a.so")


@pytest.fixture
def with_progress(spawn):
    """Starts the command with --progress-fd, and returns it with a reader of the stream."""
    def start(command, *arguments, **options):
        ours, theirs = os.pipe()
        process = spawn(CLI, command, "--progress-fd", theirs, *arguments, pass_fds=[theirs],
                        **options)
        os.close(theirs)

        def lines():
            with open(ours) as stream:
                yield from map(json.loads, stream)
        return process, lines()
    return start


def test_a_held_program_is_profiled_from_its_start_and_its_children_are_not_held(with_progress):
    script = f"touch started; {program('cpu_threads')} late; exit 3"
    held, stream = with_progress("run", "--wait", "--timeout=10m", "--", "sh", "-c", script)
    assert next(stream) == {"event": "ready", "pid": held.pid, "json_version": 1}
    assert attached(held.pid) == [] and not Path("started").exists()
    profattach("record", held.pid, "--children", "--no-load", "-o", "t.nettrace")
    assert held.wait(DEADLINE) == 3 and list(stream) == []
    assert total(folded("t.nettrace"), "worker") > 400_000


def test_an_attach_lets_a_held_program_go_with_its_terminal_and_signals(spawn):
    ours, theirs = pty.openpty()
    held = spawn(CLI, "run", "--wait", "--json", "--timeout=10m", "--", "sh", "-c",
                 "test -t 0 && echo terminal; read line", stdin=theirs)
    assert json.loads(held.line())["pid"] == held.pid
    profattach("attach", held.pid, PROBE, "--data", "log")
    assert held.line() == "terminal"
    assert not Path(f"/proc/{held.pid}/task/{held.pid}/children").read_text()
    held.send_signal(signal.SIGUSR2)
    assert held.wait(DEADLINE) == -signal.SIGUSR2
    os.close(ours)
    os.close(theirs)


def test_a_hold_that_nobody_answers_ends_and_says_so():
    done = profattach("run", "--wait", "--timeout=1s", "--", "echo", "ran")
    assert done.stdout == "ran\n"
    assert re.search(r"process \d+ is waiting.*\n.*no profiler came in 1 s", done.stderr)


def test_a_profiler_is_attached_before_main_and_detached_at_exit():
    done = profattach("run", "--profiler", PROBE, "--data", "log", "--", "cat", "log")
    assert done.stdout.startswith("attach build=1 size=3")
    assert Path("log").read_text().endswith("detach\n")
    assert profattach("run", "--profiler", "absent.so", "--", "echo", "ran", status=7).stdout == ""


def test_progress_goes_to_its_own_descriptor_which_the_program_never_sees(with_progress):
    script = f"ls /proc/$$/fd; {program('cpu_threads')} late >/dev/null"
    recorder, stream = with_progress("record", "-o", "t.nettrace", "--", "sh", "-c", script)
    lines = [line for line in stream if line["event"] != "notice"]
    assert recorder.communicate(timeout=DEADLINE)[0] == b"0\n1\n2\n"
    assert re.fullmatch("started( progress)+ finished", " ".join(line["event"] for line in lines))
    assert lines[-1]["file"] == "t.nettrace" and lines[-1]["ending"] == "target-ended"
    assert lines[-1]["bytes"] == os.path.getsize("t.nettrace") and lines[-1]["processes"] == 3


def test_a_failure_ends_the_stream_with_its_error(with_progress):
    recorder, stream = with_progress("record", 4194305)
    [line] = stream
    assert line["event"] == "failed" and line["error"]["cause"] == "no-process"
    assert recorder.wait(DEADLINE) == line["error"]["status"] == 3
    assert "not open" in profattach("record", 1, "--progress-fd", 77, status=2).stderr


def keys(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys, value.values()))
    return set().union(*map(keys, value)) if isinstance(value, list) else set()


def test_every_commands_json_has_a_version_and_only_documented_members(spawn):
    pid = start_busy(spawn).pid
    manual = set(re.findall(r"\w+", "".join(re.findall(
        r"`[^`]*`", "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))))))
    for arguments in (["list"], ["version", pid], ["attach", pid, PROBE, "--data=log"],
                      ["status", pid], ["detach", pid], ["doctor", pid], ["version", 4194305],
                      ["record", pid, "-d", "300ms", "-o", "t.nettrace"], ["report", "t.nettrace"],
                      ["report", "t.nettrace", "-o", "t.html"], ["top", pid, "-d", "300ms"]):
        reply = json.loads(profattach("--json", *arguments, status=None).stdout.splitlines()[-1])
        assert reply["json_version"] == 1 and keys(reply) - manual == set(), arguments


def test_a_program_is_recorded_while_gdb_debugs_it(need, spawn):
    gdb = spawn(need("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off",
                "-ex", f"set exec-wrapper {CLI} run --", "-ex", "break main", "-ex", "run",
                "-ex", "info proc", "-ex", "break exit", "-ex", "continue", "-ex", "bt 1",
                "-ex", "continue", "--args", program("attach_busy"), 1, stderr=subprocess.STDOUT)
    pid = int(wait_until(lambda: re.match(r"process (\d+)$", gdb.line()), "the PID")[1])
    wait_until(lambda: gdb.line() == "ready", "the program")
    profattach("attach", pid, PROBE, "--data", "log", "--timeout=60s")
    profattach("record", pid, "-d", "1s", "-o", "t.nettrace", "--timeout=60s")
    profattach("detach", pid, "--timeout=60s")
    rest = gdb.communicate(timeout=DEADLINE)[0].decode()
    assert total(folded("t.nettrace"), "squares_sum")
    assert "Breakpoint 2" in rest and "exited with code 052" in rest and "signal" not in rest


def test_the_library_exports_exactly_what_its_header_declares():
    declared = re.findall(r"PROFATTACH_API [^(;]*?(profattach_\w+)\(",
                          (ROOT / "trigger/include/profattach/trigger.h").read_text())
    library = BUILD / "lib/libprofattach.so"
    listing = subprocess.check_output(["nm", "-Dj", "--defined-only", library])
    pinned = ("attach cancel_create cancel_destroy cancel_request close detach launch list open "
              "pid record report resume status version").split()
    assert sorted(declared) == [f"profattach_{name}" for name in pinned]
    assert sorted(listing.decode().split()) == ["PROFATTACH_1.0"] + [
        f"profattach_{name}@@PROFATTACH_1.0" for name in pinned]


@pytest.mark.parametrize("header", ["trigger", "profiler", "events"])
@pytest.mark.parametrize("language", [["-xc", "-std=c11"], ["-xc++", "-std=c++11"]], ids=str)
def test_public_headers_are_plain_c_and_cxx(installed, header, language):
    subprocess.run(["cc", *language, "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
                    f"-I{installed}/include", "-"], input=f"#include <profattach/{header}.h>\n",
                   text=True, check=True)
