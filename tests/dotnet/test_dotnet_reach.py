"""Finding a .NET process's socket, and saying why it cannot be reached."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from dotnet.places import STRANGER, stranger
from support import CLI, as_user, profattach, profattach_json, wait_until


def runtime_of(pid):
    return profattach_json("version", pid, "--timeout", "60s")["runtime"]


def socket_in(folder):
    (path,) = folder.glob("dotnet-diagnostic-*")
    return path


def wakeups(pid):
    """How often the runtime's diagnostic server has slept."""
    for status in Path(f"/proc/{pid}/task").glob("*/status"):
        if ".NET EventPipe" in (text := status.read_text()):
            return "State:\tS" in text and text.split("voluntary_ctxt_switches:")[1].split()[0]


def test_the_version_is_the_one_that_the_runtime_reports_to_the_program(start):
    target = start()

    reply = profattach_json("version", target.pid)

    assert reply["runtime"] == {"name": ".NET", "version": target.version}
    assert reply["agent"] is None


def test_list_shows_the_process_and_does_not_wake_its_server(start):
    target = start()
    before = wait_until(lambda: wakeups(target.pid), "the server to sleep")

    rows = [line.split() for line in profattach("list").stdout.splitlines()]

    assert any(row[0] == str(target.pid) and ".NET" in row for row in rows)
    assert wakeups(target.pid) == before


@pytest.mark.parametrize("length", [60, 75, 85])
def test_a_socket_whose_name_was_cut_to_fit_a_long_tmpdir_is_found(start, open_folder, length):
    folder = Path(f"{open_folder}/a b".ljust(length, "x"))
    folder.mkdir()
    target = start(env={"TMPDIR": folder})

    assert runtime_of(target.pid)["version"] == target.version


def test_a_relative_tmpdir_is_taken_from_the_programs_own_folder(start, open_folder):
    (open_folder / "here").mkdir()
    target = start(env={"TMPDIR": "here"}, cwd=open_folder)

    assert runtime_of(target.pid)["version"] == target.version


def test_a_program_that_sees_another_start_time_is_found(start, root):
    target = start("unshare", "--time", "--boottime", "100000", "--fork")

    assert runtime_of(target.inner)["version"] == target.version


def test_a_runtime_that_is_still_starting_is_waited_for(app, spawn, open_folder):
    target = spawn("dotnet", f"{app}.dll", env={"TMPDIR": open_folder})

    assert runtime_of(target.pid) == {"name": ".NET", "version": target.line()}


@pytest.mark.parametrize("env, words", [
    ({"DOTNET_EnableDiagnostics": 0}, "DOTNET_EnableDiagnostics=0"),
    ({"DOTNET_EnableDiagnostics_IPC": 0}, "DOTNET_EnableDiagnostics_IPC=0"),
    ({"TMPDIR": "/nonexistent"}, "made no diagnostic socket in '/nonexistent'"),
    ({"TMPDIR": "/tmp/" + "./" * 98}, "made no diagnostic socket in '/tmp/./"),
])
def test_a_runtime_with_no_socket_is_refused_with_the_cause(start, env, words):
    target = start(env=env)

    assert words in profattach("version", target.pid, status=5).stderr

    target.communicate()


def test_a_deleted_socket_is_named(start, open_folder):
    target = start()
    path = socket_in(open_folder)
    path.unlink()

    assert f"'{path}', was deleted" in profattach("version", target.pid, status=1).stderr


def test_nothing_is_said_to_another_holder_of_the_sockets_name(start, open_folder):
    target = start()
    path = socket_in(open_folder)
    path.unlink()
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(path))
        other.listen()

        done = profattach("version", target.pid, status=4)

        assert "something else has its name" in done.stderr
        with other.accept()[0] as caller:
            assert caller.recv(1) == b""


def test_a_stopped_process_times_out_by_name_and_answers_once_continued(start):
    target = start()
    os.kill(target.pid, signal.SIGSTOP)
    os.waitpid(target.pid, os.WUNTRACED)

    for command in ("version", "record"):
        assert "stopped" in profattach(command, target.pid, "--timeout", "200ms", status=6).stderr

    os.kill(target.pid, signal.SIGCONT)
    assert runtime_of(target.pid)["name"] == ".NET"


def test_the_owner_gets_in_and_a_third_user_does_not(start, root, installed):
    target = start(*stranger())
    cli = installed / "bin" / CLI.name

    assert target.version in profattach("version", target.pid, cli=cli, prefix=stranger()).stdout
    profattach("version", target.pid, cli=cli, prefix=as_user(STRANGER + 1), status=4)


def test_detach_says_what_dotnet_offers_instead(start):
    assert "RequestProfilerDetach" in profattach("detach", start().pid, status=5).stderr


def test_a_named_pipe_client_gets_the_version_of_a_native_agent(start, spawn):
    native = spawn(CLI, "run", "--", "sh", "-c", "echo up; read line",
                   env={"PROFATTACH_MODE": "always-on"}, stderr=subprocess.DEVNULL)
    assert native.line() == "up"
    agent = profattach_json("version", native.pid)["agent"]

    reply = start().ask(f"pipe {agent['pipe']}")

    assert reply == f"0 {agent['version']} {agent['min_trigger_version']}"


@pytest.mark.parametrize("enabled", [0, 1])
def test_doctor_gives_the_verdict_of_the_runtimes_socket(start, enabled):
    target = start(env={"DOTNET_EnableDiagnostics": enabled})
    patient = (target.pid, "--timeout", "60s")
    status = profattach("version", *patient, status=None).returncode

    found = profattach_json("doctor", *patient, status=status)

    assert found["ok"] == found["listens"] == bool(enabled)
    listed = profattach_json("list", "--all")["processes"]
    assert [row["state"] for row in listed if row["pid"] == target.pid] == ["listening"] * enabled
    assert enabled or "switched off" in found["error"]["message"]
