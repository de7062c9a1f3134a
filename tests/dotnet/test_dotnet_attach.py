"""Attaching the CLR profiler of clr_profiler.c to a running .NET program."""

import fcntl
import random
import re
import shutil
from pathlib import Path

import pytest
from dotnet.places import contained, rootless, stranger
from support import profattach, program

CLSID = "5b1d7c40-92e3-4f6a-8d15-3c7e0a9b64f2"
PROFILER = program("dotnet_profiler.so")


def attach(pid, *options, library=PROFILER, clsid=CLSID, status=0):
    return profattach("attach", pid, library, "--id", clsid, "--timeout", "60s", *options,
                      status=status).stderr


def test_the_profiler_gets_its_data_and_a_second_attach_is_refused(start):
    target = start()
    shutil.copy(PROFILER, "my pröfiler.so")
    assert "pröfiler" not in profattach("status", target.pid).stdout

    attach(target.pid, "--data", "rate=10", library="my pröfiler.so", clsid=f"{{{CLSID.upper()}}}")

    assert target.line() == "attached:" + b"rate=10".hex()
    assert "my pröfiler.so" in profattach("status", target.pid).stdout
    assert "already attached" in attach(target.pid, status=7)
    assert target.ask("work 1") == "did work"


def test_data_up_to_the_stated_limit_arrives_and_more_is_refused(start):
    target = start()
    fcntl.fcntl(target.stdout, fcntl.F_SETPIPE_SZ, 1 << 18)  # The profiler prints it all.
    Path("data").write_bytes(bytes(70000))
    room = int(re.search(r"leaves (\d+)", attach(target.pid, "--data-file", "data", status=2))[1])
    data = random.Random(1).randbytes(room + 1)
    Path("data").write_bytes(data)
    attach(target.pid, "--data-file", "data", status=2)
    Path("data").write_bytes(data[:room])

    attach(target.pid, "--data-file", "data")

    assert room > 65000
    assert target.line() == "attached:" + data[:room].hex()


def test_each_failure_has_its_own_message_and_leaves_the_program_attachable(start):
    target = start()
    image = PROFILER.read_bytes()
    Path("text.so").write_text("not a library\n" * 10)
    Path("arm.so").write_bytes(image[:18] + b"\xb7\0" + image[20:])
    Path("needy.so").write_bytes(image.replace(b"libc.so.6\0", b"libq.so.6\0"))

    assert "no profiler with that GUID" in attach(target.pid, clsid="1" + CLSID[1:], status=7)
    assert "No such file" in attach(target.pid, library="absent.so", status=7)
    assert "not a shared library" in attach(target.pid, library="text.so", status=7)
    assert "another architecture" in attach(target.pid, library="arm.so", status=7)
    assert "a library that it needs" in attach(target.pid, library="needy.so", status=7)
    assert "not a CLR profiler" in attach(target.pid, library=program("dotnet_plain.so"), status=7)
    assert "error of its own (0x8BADF00D)" in attach(target.pid, "--data", "refuse", status=7)
    assert "CLSID" in profattach("attach", target.pid, PROFILER, status=2).stderr

    attach(target.pid)
    assert target.line() == "attached:"


@pytest.mark.parametrize("place", [contained, rootless, stranger])
def test_a_library_that_the_program_cannot_read_is_copied_for_it(start, app, root, place,
                                                                 open_folder):
    target = start(*place(app))
    hidden = open_folder / "hidden"
    hidden.mkdir(mode=0o700)

    said = attach(target.inner, "--data", "x", library=shutil.copy(PROFILER, hidden))

    assert target.line() == "attached:78"
    assert "loaded a copy" in said
    assert PROFILER.name in profattach("status", target.inner).stdout
    for folder in (open_folder, Path(f"/proc/{target.inner}/root/tmp")):
        assert not list(folder.glob(f"*{PROFILER.name}"))


def test_a_path_that_only_the_container_has_is_used_as_given(start, app, root):
    target = start(*contained(app))
    shutil.copy(PROFILER, f"/proc/{target.inner}/root/tmp/only-inside.so")

    attach(target.inner, library="/tmp/only-inside.so")

    assert target.line() == "attached:"


def test_two_programs_that_are_each_pid_1_and_share_a_tmpdir_are_told_apart(start, root):
    targets = [start("unshare", "--pid", "--fork", "--mount-proc") for _ in range(2)]

    for number, target in enumerate(targets):
        attach(target.inner, "--data", number)

    assert [target.line() for target in targets] == ["attached:30", "attached:31"]


def test_an_attach_during_start_up_waits_for_the_runtime(app, spawn, open_folder):
    target = spawn("dotnet", f"{app}.dll", env={"TMPDIR": open_folder})

    attach(target.pid)

    assert "attached:" in (target.line(), target.line())


def test_a_profiler_loaded_at_start_up_is_listed_with_its_guid(start):
    target = start(env={"CORECLR_ENABLE_PROFILING": 1, "CORECLR_PROFILER": f"{{{CLSID}}}",
                        "CORECLR_PROFILER_PATH": PROFILER})

    listed = profattach("status", target.pid).stdout

    assert CLSID in listed and str(PROFILER) in listed
    assert "already attached" in attach(target.pid, status=7)
