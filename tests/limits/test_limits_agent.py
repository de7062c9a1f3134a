"""Past each limit of an agent or a recording there is a refusal, and the target goes on."""

import os
import re
import time
from pathlib import Path

import pytest
from limits.capped import cap, capped, refusal
from limits.crowd import crowd
from support import CLI, folded, profattach_json, program, total
from support.agent import attached, await_cpu

PROFILER_FAILED, USAGE = 7, 2


@pytest.fixture
def pid(spawn, tmp_path):
    target = spawn(*cap(128), CLI, "run", "--", *crowd(tmp_path))
    assert target.line() == "ready"
    yield target.pid
    await_cpu(target.pid, 0.02)


def greedy(number=0):
    """A profiler with a GUID and name of its own."""
    path = Path(f"greedy-{number}.so").absolute()
    library = program("limits_greedy.so").read_bytes()
    path.write_bytes(library.replace(b"00000000", b"%08d" % number))
    return path


def test_a_seventeenth_profiler_is_refused_until_one_leaves(pid):
    for number in range(16):
        capped("attach", pid, greedy(number))

    assert "16 profilers" in refusal("attach", pid, greedy(16))

    capped("detach", pid, "greedy-00000003")
    capped("attach", pid, greedy(16))
    assert len(attached(pid)) == 16


def test_a_fifth_profiler_that_samples_is_refused(pid):
    for number in range(4):
        capped("attach", pid, greedy(number), "--data", "sampler")

    assert "four" in refusal("record", pid, "-d", "0.1", status=PROFILER_FAILED)
    assert len(attached(pid)) == 4


def test_a_profiler_gets_sixteen_providers(pid):
    assert "got 16, then No space" in refusal("attach", pid, greedy(), "--data", "providers",
                                              status=PROFILER_FAILED)


def test_events_past_the_last_number_are_refused_and_the_rest_are_listed(pid):
    capped("attach", pid, greedy(), "--data", "events")

    providers = profattach_json("status", pid, prefix=cap(256))["providers"]

    assert [len(provider["events"]) for provider in providers] == [65534]


def test_a_status_past_the_limit_is_refused_and_detach_still_works(pid):
    capped("attach", pid, greedy(), "--data", "long names")

    assert "16 MiB" in refusal("status", pid)

    capped("detach", pid)
    assert not attached(pid)


def test_a_long_note_is_cut_and_ticks_come_no_faster_than_the_limit(pid):
    start = time.monotonic()
    capped("record", pid, "-e", greedy(), "-d", "0.3", "-o", "notes.nettrace")
    seconds = time.monotonic() - start

    events = capped("report", "notes.nettrace", "--format", "jsonl").stdout

    assert len(re.search("n{100,}", events)[0]) == 1023
    assert 0 < int(re.search(r"(\d+) ticks", events)[1]) <= seconds / 100e-6


def test_a_profilers_file_past_the_limit_is_not_copied(pid):
    library = greedy()
    os.truncate(library, (512 << 20) + 1)
    assert "limit of 512 MiB" in refusal("attach", pid, library, status=PROFILER_FAILED)


def test_endless_client_data_is_refused(pid):
    assert "16 MiB" in refusal("attach", pid, greedy(), "--data-file", "/dev/zero", status=USAGE)


@pytest.mark.parametrize("options, words", [
    (["-e", "LIBRARIES"], "at most 8 profilers"),
    (["--providers", ",".join(f"P{number}" for number in range(65))], "64"),
    (["--providers", "P" * 256], "255"),
    (["--providers", "P:::a=" + "x" * 1022], "1023"),
    (["-F", "10001"], "10000"),
    (["--buffer-size", "1025M"], "1M to 1G"),
    (["--buffer-size", "1023k"], "1M to 1G"),
    (["--buffer-size", "9" * 30], "not a size"),
    (["-d", "300000h"], "not a length of time"),
    (["--last", "300000h"], "not a length of time"),
    (["--timeout", "1e400"], "--timeout"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_an_option_past_its_limit_is_refused_and_starts_nothing(pid, options, words):
    libraries = ",".join(str(greedy(number)) for number in range(9))

    message = refusal("record", pid, *(word.replace("LIBRARIES", libraries) for word in options),
                      status=USAGE)

    assert words in message
    assert not attached(pid) and not list(Path().glob("*.nettrace"))


@pytest.mark.parametrize("profiler", ["cpu", "wall", "heap"])
def test_a_stack_past_the_limit_keeps_its_innermost_frames(tmp_path, profiler):
    capped("record", "-e", profiler, "-o", "deep.nettrace", "--",
           *crowd(tmp_path, depth=5000, rounds=100_000))

    stacks = folded("deep.nettrace")

    deep = [stack for stack in stacks if "crowd_round" in stack and "descend" in stack]
    assert deep and all(stack[0] == "[too deep]" for stack in deep)
    assert all(2040 < stack.count("descend") < 2048 for stack in deep)


def test_more_libraries_than_the_unwinder_remembers_are_all_named(tmp_path):
    capped("record", "-e", "heap", "--heap-sample", 1, "-o", "wide.nettrace", "--",
           *crowd(tmp_path, libraries=1200, rounds=2400), mib=128)

    stacks = folded("wide.nettrace", "--measure", "allocations")

    assert total({stack: count for stack, count in stacks.items() if "main" in stack},
                 "crowd_round") == 1200 + 2400
