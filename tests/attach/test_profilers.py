"""Attaching, detaching and unloading profilers."""

import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from support import CLI, DEADLINE, ROOT, profattach, profattach_json, program, wait_until
from support.agent import attached, await_cpu, start_busy

PROBE = program("probe_a.so")


@pytest.fixture
def target(spawn):
    target = start_busy(spawn, 2, env={"DEPENDENCY_MUST_NOT_LOAD": 1})
    yield target
    assert target.ask() == "wrong=0"


def attach(target, library=PROBE, words="", *options, **expected):
    return profattach("attach", target.pid, library, "--data", f"{Path.cwd()}/log {words}",
                      *options, **expected)


def log():
    return [line.split(" size")[0] for line in Path("log").read_text().splitlines()]


def is_mapped(target, name):
    return name in Path(f"/proc/{target.pid}/maps").read_text()


def test_several_profilers_attach_at_once_and_each_is_really_unloaded(target):
    attach(target, PROBE, "sample")
    attach(target, program("probe_b.so"), "sample", "--protocol", "V1")
    assert attached(target.pid) == ["probe-a", "probe-b"]
    assert profattach_json("detach", target.pid, "PROBE-A")["detached"] == ["probe-a"]
    assert not is_mapped(target, "probe_a.so") and is_mapped(target, "probe_b.so")
    assert profattach_json("detach", target.pid)["detached"] == ["probe-b"]
    assert not is_mapped(target, "probe_b.so")
    assert log() == ["attach build=1"] * 2 + ["detach"] * 2


@pytest.mark.parametrize("name", ["probe_a.so", PROBE, "{AF1C2A9E-3B7D-4E58-9A10-5C2D8E7F4B31}"])
def test_detach_takes_a_file_name_a_path_or_a_guid(target, name):
    attach(target, PROBE, "", "--id", " {AF1C2A9E-3b7d-4e58-9a10-5c2d8e7f4b31}")
    assert "nothing called 'other'" in profattach("detach", target.pid, "other", status=1).stderr
    assert profattach_json("detach", target.pid, name)["detached"] == ["probe-a"]


def test_the_same_profiler_from_another_file_is_already_active(target):
    attach(target)
    shutil.copy(PROBE, "a copy.so")
    assert "already active" in attach(target, "a copy.so", status=7).stderr
    assert attached(target.pid) == ["probe-a"] and not is_mapped(target, "a copy.so")


def test_a_profiler_rebuilt_in_place_harms_nothing_and_its_new_code_runs(target):
    shutil.copy(PROBE, "mine.so")
    attach(target, "mine.so", "sample")
    Path("mine.so").write_bytes(b"")
    await_cpu(target.pid, 0.1)
    profattach("detach", target.pid)
    shutil.copy(program("probe_a_rebuilt.so"), "mine.so")
    attach(target, "mine.so")
    assert log() == ["attach build=1", "detach", "attach build=2"]


def test_each_way_of_failing_to_load_has_its_own_words(target):
    image = PROBE.read_bytes()
    Path("text.so").write_text("not a library\n" * 20)
    Path("arm.so").write_bytes(image[:18] + struct.pack("<H", 183) + image[20:])
    Path("cut.so").write_bytes(image[:5000])
    shutil.copy(program("probe_dependent.so"), "lonely.so")
    os.mkfifo("fifo.so")
    for library, options, words in [
        ("absent.so", [], "cannot open the library 'absent.so': No such file"),
        ("text.so", [], "is not a shared library"),
        ("fifo.so", [], "is not a shared library"),
        ("arm.so", [], "another architecture"),
        ("cut.so", [], "is cut short"),
        ("lonely.so", [], "libprobe_dependency.so: cannot open shared object file"),
        (program("libprobe_dependency.so"), [], "is not a profiler"),
        (PROBE, ["--id", "0f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31"], "has the GUID af1c2a9e-"),
        (PROBE, [], r"profiler 'probe-a' refused: rate 7 is \x1b[31msilly"),
    ]:
        assert words in attach(target, library, "refuse", *options, status=7).stderr
    assert attached(target.pid) == [] and not is_mapped(target, "probe_")


def test_a_dependency_beside_the_profiler_is_found(spawn):
    target = start_busy(spawn, 0)
    attach(target, program("probe_dependent.so"))
    assert attached(target.pid) == ["probe-c"]


def test_a_profiler_detaches_itself_from_inside_a_sample(target):
    attach(target, PROBE, "sample leave")
    wait_until(lambda: not is_mapped(target, "probe_a.so"), "the profiler to go")
    assert log() == ["attach build=1", "detach"]


def test_detach_waits_for_a_thread_that_is_inside_the_profiler(target):
    attach(target, PROBE, "sample stick")
    wait_until(lambda: "stuck" in log(), "a sample")
    assert "still inside" in profattach("detach", target.pid, "--timeout=500ms", status=6).stderr
    assert profattach_json("status", target.pid)["profilers"][0]["state"] == "detaching"
    attach(target, PROBE, "", "--timeout=300ms", status=6)
    Path("log.go").touch()
    attach(target, PROBE, "", "--timeout=30s")
    assert log() == ["attach build=1", "stuck", "detach", "attach build=1"]


def test_the_agent_answers_while_a_profiler_is_slow_to_attach(target, spawn):
    slow = spawn(CLI, "attach", target.pid, PROBE, "--timeout=60s", "--data",
                 f"{Path.cwd()}/log slow")
    wait_until(lambda: Path("log").exists() and "slow" in log(), "the attach function")
    assert attached(target.pid) == []
    attach(target, program("probe_b.so"), "", "--timeout=300ms", status=6)
    Path("log.go").touch()
    assert slow.wait(DEADLINE) == 0
    profattach("detach", target.pid)
    assert log() == ["attach build=1", "slow", "detach"]


def test_a_profiler_has_the_programs_descriptors_and_the_program_has_none_of_ours(spawn):
    target = start_busy(spawn, 0, prefix=["sh", "-c", 'exec "$@" 3>three', "-"])
    before = sorted(os.listdir(f"/proc/{target.pid}/fd"))
    attach(target, PROBE, "fd3 sample")
    assert Path("three").read_text() == "from the profiler\n"
    assert sorted(os.listdir(f"/proc/{target.pid}/fd")) == before


def test_client_data_is_taken_up_to_its_limit_and_refused_past_it(target):
    Path("data").write_bytes(f"{Path.cwd()}/log ".encode().ljust(16 << 20, b"\0"))
    profattach("attach", target.pid, PROBE, "--data-file", "data", "--timeout=60s")
    assert f"size={16 << 20} " in Path("log").read_text()
    refusal = profattach("attach", target.pid, PROBE, "--data-file", "/dev/zero", status=2)
    assert "limit of 16 MiB" in refusal.stderr


@pytest.mark.parametrize("racing", [False, True])
def test_exit_detaches_ahead_of_a_profilers_destructors_and_keeps_its_status(spawn, racing):
    for _ in range(15):
        target = start_busy(spawn, 2)
        attach(target, program("probe_cxx.so"))
        if racing:
            spawn(CLI, "detach", target.pid, stderr=subprocess.DEVNULL)
        target.stdin.close()
        assert target.wait(DEADLINE) == 42


def usage(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return {
        "descriptors": len(list(Path(f"/proc/{pid}/task").glob("*/fd/*"))),
        "threads": len(os.listdir(f"/proc/{pid}/task")),
        "timers": Path(f"/proc/{pid}/timers").read_text().count("ID:"),
        "mappings": len(Path(f"/proc/{pid}/maps").read_text().splitlines()),
        **{key: int(kib) for key, kib in re.findall(r"(VmSize|RssAnon|RssShmem):\s+(\d+)", status)},
    }


@pytest.mark.parametrize("cycles, command", [(1000, "attach"), (100, "record")])
def test_many_cycles_leave_no_growth(spawn, cycles, command):
    target = start_busy(spawn, 3, prefix=["nice"], env={"PROFATTACH_MODE": "always-on"})

    def cycle(count):
        for _ in range(count):
            if command == "record":
                profattach("record", target.pid, "-d", "5ms", "-o", "/dev/null", "--timeout=60s")
            else:
                attach(target, PROBE, "sample", "--timeout=60s")
                profattach("detach", target.pid, "--timeout=60s")
    cycle(30)
    before = usage(target.pid)
    cycle(cycles)
    # Which pages of the fixed sample buffers have been touched is a matter of chance.
    before["RssAnon"] += 48
    wait_until(lambda: all(now <= before[key] for key, now in usage(target.pid).items()),
               f"{usage(target.pid)} to be within {before}", 5)
    assert target.ask() == "wrong=0"


def test_the_example_builds_with_the_installed_header_and_finds_the_busy_threads(target, installed):
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", f"-I{installed}/include", "-o",
                    "example.so", ROOT / "examples/profilers/busy_threads.c"], check=True)
    profattach("attach", target.pid, "./example.so", "--data", f"rate=100 out={Path.cwd()}/table")
    await_cpu(target.pid, 1)
    profattach("detach", target.pid)
    rows = [line.split() for line in Path("table").read_text().splitlines()[1:3]]
    assert [row[2] for row in rows] == ["(program)"] * 2 and rows[0][1] != rows[1][1]

    profattach("attach", target.pid, "./example.so", "--data", f"seconds=1 out={Path.cwd()}/timed")
    wait_until(lambda: not attached(target.pid), "it to detach itself")
    assert "(program)" in Path("timed").read_text()
