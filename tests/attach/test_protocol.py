"""The bytes on the pipe, the named event, and who is let in."""

import os
import re
import shutil
import signal
import socket
import stat
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from support import AGENT, CLI, ROOT, as_user, profattach, profattach_json, program, wait_until
from support.agent import (ALREADY_ACTIVE, DENIED, INCOMPATIBLE, MALFORMED, Pipe, attach_message,
                           attached, pipe_of, start_busy, thread_names)

PROBE, PROBE_ID = program("probe_a.so"), "af1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31"
ALWAYS_ON = {"PROFATTACH_MODE": "always-on"}
HERE = Path(__file__).parent


@pytest.fixture
def target(spawn, tmp_path):
    return start_busy(spawn, 0, env=ALWAYS_ON)


def pipes_in(folder):
    return list(Path(folder).glob("CPFATP_*"))


def test_get_version_answers_with_both_versions_any_number_of_times(target):
    current = [int(part) for part in profattach("--version").stdout.split()[1].split(".")]
    with Pipe(pipe_of(target.pid)) as pipe:
        for _ in range(3):
            assert pipe.versions() == (0, *current, 0, 1, 0, 0, 0)


def test_the_pipe_and_event_are_named_for_the_process_and_private(target):
    agent = profattach_json("version", target.pid)["agent"]
    assert agent["mode"] == "always-on"
    assert re.match(rf"CPFATE_{target.pid}_\d", agent["event"])
    assert re.match(rf"CPFATP_{target.pid}_\d", Path(agent["pipe"]).name)
    assert os.stat(agent["pipe"]).st_mode == stat.S_IFSOCK | 0o600


def test_on_demand_opens_the_pipe_only_when_signalled_and_closes_it_again(spawn, open_folder):
    target = start_busy(spawn, 0, env={"TMPDIR": open_folder})
    wait_until(lambda: target.pid in [row["pid"] for row in profattach_json("list")["processes"]],
               "the agent to be listed")
    assert not pipes_in(open_folder)
    for _ in range(2):
        assert [Path(pipe_of(target.pid))] == pipes_in(open_folder)
        wait_until(lambda: not pipes_in(open_folder), "the pipe to close")


def test_an_idle_agent_never_wakes(spawn):
    target = start_busy(spawn, 0)
    wait_until(lambda: "profattach" in thread_names(target.pid), "the listener")

    def switches():
        return [re.findall(r"State:.*|ctxt_switches:.*", path.read_text())
                for path in Path(f"/proc/{target.pid}/task").glob("*/status")]
    before = wait_until(lambda: (now := switches()) and all("S" in row[0][6:] for row in now)
                        and now, "every thread to sleep")
    profattach("list")
    with pytest.raises(subprocess.TimeoutExpired):
        target.wait(1)
    assert switches() == before


@pytest.mark.parametrize("shape", [{"v2": False}, {}, {"gap": 40}, {"guid": PROBE_ID}])
def test_attach_delivers_client_data_found_by_offset(target, tmp_path, shape):
    data = f"{tmp_path}/log ".encode() + bytes(range(256)) * 8192
    with Pipe(pipe_of(target.pid)) as pipe:
        assert pipe.result(attach_message(PROBE, data, **shape)) == 0
        assert pipe.result(attach_message(PROBE, data, **shape)) == ALREADY_ACTIVE
    checksum = sum(byte * (i % 251 + 1) for i, byte in enumerate(data))
    assert Path("log").read_text() == f"attach build=1 size={len(data)} sum={checksum} threads=1\n"


@pytest.mark.parametrize("message, result", [
    (struct.pack("<II", 8, 99), MALFORMED),
    (struct.pack("<II4x", 12, 0), MALFORMED),
    (struct.pack("<II92x", 100, 1), MALFORMED),
    (attach_message(PROBE, b"data", offset=4000), MALFORMED),
    (attach_message(PROBE, b"data", offset=4144), MALFORMED),
    (attach_message(PROBE, b"data", offset=4150), MALFORMED),
    (attach_message(PROBE, b"data", offset=0xFFFFFFFE), MALFORMED),
    (attach_message(PROBE, b"data", length=0xFFFFFFFF), MALFORMED),
    (attach_message("x" * 4096), MALFORMED),
    (attach_message(PROBE, version=(0, 99, 99, 99)), INCOMPATIBLE),
    (attach_message(AGENT.parent / "libnothing.so"), 0x80070002),
    (attach_message(program("libprobe_dependency.so")), 0x80131368),
    (attach_message(PROBE, timeout_ms=0), 0x800705B4),
], ids=lambda value: hex(value) if isinstance(value, int) else "")
def test_a_bad_request_gets_its_result_and_the_connection_serves_on(target, message, result):
    with Pipe(pipe_of(target.pid)) as pipe:
        assert pipe.result(message) == result
        assert pipe.versions()[0] == 0
    assert attached(target.pid) == []


@pytest.mark.parametrize("message", [
    b"\x08\0\0", attach_message(PROBE)[:2000], struct.pack("<II", 4, 0),
    struct.pack("<II", 0xFFFFFFFF, 1), struct.pack("<II", 17 << 20, 1),
], ids=["half a header", "half a body", "undersized", "4 GiB", "17 MiB"])
def test_a_message_with_no_findable_end_is_malformed_and_the_agent_serves_on(target, message):
    with Pipe(pipe_of(target.pid)) as pipe:
        pipe.sendall(message)
        pipe.shutdown(socket.SHUT_WR)
        assert struct.unpack("<I", pipe.read(4)) == (MALFORMED,)
    assert target.ask() == "wrong=0" and attached(target.pid) == []


def test_stalled_clients_do_not_keep_others_out(target):
    path = pipe_of(target.pid)
    stalled = []
    for _ in range(200):
        stalled.append(wait_until(lambda: connect_or_none(path), "room in the backlog"))
        stalled[-1].sendall(attach_message(PROBE)[:100])
    assert attached(target.pid) == []
    assert struct.unpack("<I", stalled[-1].read(4)) == (MALFORMED,)
    for pipe in stalled:
        pipe.close()


def connect_or_none(path):
    try:
        return Pipe(path)
    except BlockingIOError:
        return None


def test_a_deleted_pipe_comes_back_and_a_stranger_with_its_name_is_not_spoken_to(target):
    path = pipe_of(target.pid)
    os.unlink(path)
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.bind(path)
        stranger.listen()
        stranger.setblocking(False)
        with Pipe(pipe_of(target.pid)) as pipe:
            assert pipe.versions()[0] == 0
        with pytest.raises(BlockingIOError):
            stranger.accept()
    os.unlink(path)


def test_targets_that_end_in_any_way_leave_no_pile_of_files(spawn, open_folder):
    endings = ["exit 0", "exec env -u LD_PRELOAD true", "kill -KILL $$"]
    for round in range(int(os.environ.get("PROFATTACH_TEST_TARGETS", 60))):
        shell = "bash" if round % 2 else "dash"  # One ends with exit, the other with _exit.
        target = spawn(CLI, "run", "--", shell, "-c", f"echo up; read x; {endings[round % 3]}",
                       env={"TMPDIR": open_folder, **ALWAYS_ON})
        assert target.line() == "up" and pipe_of(target.pid)
        target.communicate(b"\n")
    assert len(pipes_in(open_folder)) <= 1


@pytest.mark.parametrize("folder", ["other", "x" * 200, "missing"])
def test_any_tmpdir_works(spawn, open_folder, folder):
    if folder != "missing":
        (open_folder / folder).mkdir()
    target = start_busy(spawn, 0, env={"TMPDIR": open_folder / folder})
    with Pipe(pipe_of(target.pid)) as pipe:
        assert pipe.versions()[0] == 0


def raw_result(installed, path, prefix):
    """What a client with no ticket is told."""
    done = subprocess.run([*prefix, sys.executable, "-", path], text=True, capture_output=True,
                          input=(HERE / "raw_client.py").read_text(), cwd=installed)
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


OWNER, THIRD = as_user(5001), as_user(5002)
CAPABLE = [*OWNER, "--inh-caps=+net_raw", "--ambient-caps=+net_raw"]


@pytest.mark.parametrize("runs_as, dumpable, client, admitted", [
    (OWNER, True, OWNER, True),
    (OWNER, True, [], True),
    (OWNER, True, THIRD, False),
    (OWNER, True, ["setpriv", "--reuid=5001", "--regid=5002", "--clear-groups"], False),
    (OWNER, True, [*OWNER, "unshare", "-Ur"], False),
    (OWNER, True, ["setpriv", "--bounding-set=-sys_ptrace"], False),
    (OWNER, False, OWNER, False),
    (OWNER, False, [], True),
    (CAPABLE, True, OWNER, False),
    ([], True, OWNER, False),
    ([*OWNER, "unshare", "-U"], True, [*OWNER, "unshare", "-U"], False),
], ids=["owner", "root", "third user", "other group", "child user namespace",
        "root without ptrace", "not dumpable", "root and not dumpable", "more capabilities",
        "root's process", "sibling user namespaces"])
def test_only_those_the_kernel_lets_trace_get_in(root, spawn, installed, runs_as, dumpable, client,
                                                 admitted):
    cli = installed / "bin/profattach"
    script = f"import ctypes; ctypes.CDLL(None).prctl(4, {int(dumpable)}); input('\\n')"
    target = spawn(*runs_as, cli, "run", "--", sys.executable, "-c", script, env=ALWAYS_ON,
                   cwd=installed)
    target.line()
    path = pipe_of(target.pid)
    os.chmod(path, 0o666)  # So that it is the agent that decides, and not the file's mode.
    assert raw_result(installed, path, client) == (0 if admitted else DENIED)
    profattach("version", target.pid, prefix=client, cli=cli, cwd=installed,
               status=0 if admitted else 4)


def test_a_peer_that_may_be_sandboxed_needs_the_ticket(root, spawn, installed):
    target = start_busy(spawn, 0)
    confined = ["setpriv", "--no-new-privs"]
    assert raw_result(installed, pipe_of(target.pid), confined) == DENIED
    profattach("status", target.pid, prefix=confined)


def test_a_ticket_lapses_when_the_process_stops_being_dumpable(root, spawn):
    script = "import ctypes; input('\\n'); ctypes.CDLL(None).prctl(4, 0); input('\\n')"
    target = spawn(CLI, "run", "--", sys.executable, "-c", script, env=ALWAYS_ON)
    target.line()
    with Pipe(pipe_of(target.pid)) as pipe:
        [event] = [path for path in Path(f"/proc/{target.pid}/task").glob("*/fd/0")
                   if "CPFATE" in os.readlink(path)]
        show = struct.pack("<II", 24, 5) + event.read_bytes()[28:44]
        assert pipe.result(show) == 0 and pipe.read(4) == bytes(4)
        target.ask()
        assert pipe.result(show) == DENIED and event.read_bytes()[28:44] == bytes(16)
    profattach("status", target.pid, prefix=["setpriv", "--no-new-privs"])


def test_the_agent_stays_off_in_a_set_uid_program(root, spawn, open_folder, installed):
    subprocess.run(["cc", ROOT / "tests/attach/busy.c", "-o", open_folder / "busy",
                    f"-L{installed}/lib", f"-Wl,-rpath,{installed}/lib,--no-as-needed",
                    "-lprofattach-agent"], check=True)
    shutil.copy(open_folder / "busy", open_folder / "set-uid")
    os.chown(open_folder / "set-uid", 5002, 5002)
    os.chmod(open_folder / "set-uid", 0o4755)
    for name, threads in ("busy", 3), ("set-uid", 1):
        target = spawn(*OWNER, open_folder / name)
        assert target.line() == "ready" and len(thread_names(target.pid)) == threads


def test_a_disabled_agent_starts_nothing(spawn):
    target = start_busy(spawn, 0, env={"PROFATTACH_DISABLE": 1})
    assert thread_names(target.pid) == ["attach_busy"]
    assert profattach_json("version", target.pid)["agent"] is None
    assert "PROFATTACH_DISABLE" in profattach("attach", target.pid, PROBE, status=None).stderr
    assert thread_names(target.pid) == ["attach_busy"]


@pytest.mark.parametrize("versions, words", [
    ("0 9 9 9 0 0 0 0", "agent 0.9.9.9 in process"), ("9 0 0 0 1 0 0 1", "needs 1.0.0.1 or later")])
def test_the_trigger_refuses_when_either_side_is_too_old(spawn, versions, words):
    target = spawn(sys.executable, HERE / "mock_agent.py", *versions.split())
    assert target.line() == "ready"
    assert words in profattach("attach", target.pid, PROBE, status=5).stderr
    agent = profattach_json("version", target.pid)["agent"]
    assert agent["version"].split(".") == versions.split()[:4]


def test_a_stopped_target_is_named_after_a_bounded_wait_and_loads_nothing_late(target, tmp_path):
    pipe_of(target.pid)
    target.send_signal(signal.SIGSTOP)
    os.waitpid(target.pid, os.WUNTRACED)
    refusal = profattach("attach", target.pid, PROBE, "--timeout=200ms", status=6).stderr
    target.send_signal(signal.SIGCONT)
    assert "stopped" in refusal and attached(target.pid) == []
