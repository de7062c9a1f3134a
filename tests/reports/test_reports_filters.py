"""Filters give the same selection in every format, and never make a leak of a freed block."""

import json

import pytest
from reports.composer import MS, WAITING, Trace
from support import folded, profattach, profattach_json

REQUEST = "6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31"


def leaves(trace, *arguments):
    return {stack[-1]: value for stack, value in folded(trace, *arguments).items()}


@pytest.fixture
def busy():
    trace = Trace()
    trace.thread(1, "main")
    late = trace.thread(2, "main")
    trace.thread(3, "Worker 3", pid=200, process="helper")
    trace.cpu("main;a", at=10 * MS).cpu("run;Cart::add(int);b", at=20 * MS, tid=2)
    trace.say("flush", 0)
    trace.say("rename", late, b"worker-2")
    trace.cpu("run;c", at=30 * MS, tid=2, activity=REQUEST)
    return trace.cpu("[cut];d", at=40 * MS, tid=3, pid=200).save()


@pytest.mark.parametrize("arguments, kept", [
    (["--thread", "2"], "bc"),
    (["--thread", "worker-2"], "bc"),
    (["--thread", "worker*"], "bcd"),
    (["--thread", "1, 3 "], "ad"),
    (["--thread", "main", "--thread", "Worker 3"], "ad"),
    (["--process", "200"], "d"),
    (["--process", "shop"], "abc"),
    (["--from", "20ms"], "bcd"),
    (["--from", "0.015", "--to", "40ms"], "bc"),
    (["--activity", "{" + REQUEST.upper() + "}"], "c"),
    (["--match", "^(a|c)$"], "ac"),
    (["--match", "Cart::add(int)"], "b"),
    (["--exclude", "[cut]"], "abc"),
    (["--match", "run", "--exclude", "Cart"], "c"),
    (["--thread", "nobody"], ""),
])
def test_a_filter_keeps_the_same_samples_in_each_view(busy, arguments, kept):
    assert leaves(busy, *arguments) == dict.fromkeys(kept, 1000)
    lines = profattach("report", busy, "--format", "jsonl", *arguments).stdout.splitlines()
    assert [event["stack"][0] for event in map(json.loads, lines) if "stack" in event] == list(kept)
    summary = profattach_json("report", busy, "--format", "summary", *arguments)
    assert (summary["events"], summary["samples"]) == (len(lines), len(kept))


def test_a_filter_that_keeps_nothing_says_so(busy):
    assert "No samples pass" in profattach("report", busy, "--thread", "9").stdout
    assert "no event passes" in profattach("report", busy, "-f", "folded", "--thread", "9").stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["--match", "add("], "not a regular expression"),
    (["--match", "a", "--match", "b"], "one pattern"),
    (["--from", "2s", "--to", "1s"], "ends before it begins"),
    (["--to", "0"], "leaves no time"),
    (["--activity", "12"], "not the GUID"),
    (["--measure", "speed"], "no measure 'speed'"),
    (["--format", "svg"], "no format 'svg'"),
    (["--format", "folded", "--function", "a"], "is for the top format"),
])
def test_a_bad_option_is_a_usage_error(busy, arguments, complaint):
    assert complaint in profattach("report", busy, *arguments, status=2).stderr


def test_a_long_wait_is_clipped_to_the_time_range():
    path = Trace().wall("idle", 100, WAITING, at=100 * MS).save()
    assert leaves(path, "--from", "20ms", "--to", "50ms") == {"[waiting]": 30000}


@pytest.mark.parametrize("arguments", [
    ["--thread", "1"], ["--to", "3ms"], ["--activity", REQUEST], ["--match", "freed|leaked"]])
def test_a_free_that_a_filter_leaves_out_still_frees(arguments):
    trace = Trace().alloc("freed", 1, 10, activity=REQUEST).alloc("leaked", 2, 20, activity=REQUEST)
    path = trace.alloc("other", 3, 500, tid=2).free(1, tid=2).save()
    assert leaves(path, "--measure", "live", *arguments) == {"leaked": 20}


def test_the_peak_is_that_of_the_blocks_that_pass():
    trace = Trace().alloc("mine", 1, 10).free(1).alloc("theirs", 1, 500, tid=2)
    path = trace.alloc("small", 2, 1).save()
    assert leaves(path, "--measure", "peak") == {"theirs": 500, "small": 1}
    assert leaves(path, "--measure", "peak", "--thread", "1") == {"mine": 10}
