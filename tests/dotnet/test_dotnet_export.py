"""Native profiles, exported as Nettrace 4 and read by the real dotnet-trace."""

import json
from collections import Counter
from pathlib import Path

import pytest
from dotnet.places import dotnet_trace, top_methods
from support import folded, profattach, profattach_json, program, total
from support.dotnet import traceevent

PARTS = ("before_the_gap", "after_the_gap", "in_the_child")


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    trace = tmp_path_factory.mktemp("native") / "native.nettrace"
    profattach("record", "--children", "--providers", "Acme-Parts", "-e", "cpu", "-o", trace, "--",
               program("dotnet_native_parts"))
    return trace


def export(trace, *options):
    profattach("report", trace, "--format", "nettrace4", "-o", "old.nettrace", *options)
    return Path("old.nettrace")


def inclusive_ms(trace):
    """The time under each frame, as `dotnet-trace convert` has it."""
    dotnet_trace("convert", trace, "--format", "speedscope", "-o", "theirs")
    converted = json.loads(Path("theirs.speedscope.json").read_text())
    times = Counter()
    for thread in converted["profiles"]:
        for event in thread["events"]:
            name = converted["shared"]["frames"][event["frame"]]["name"]
            times[name] += event["at"] if event["type"] == "C" else -event["at"]
    return times


def test_convert_gives_each_c_function_its_cpu_time(native):
    ours = folded(native)

    theirs = inclusive_ms(export(native))

    for part in PARTS:
        assert total(ours, part) > 50_000
        assert theirs[f"dotnet_native_parts!.{part}"] == pytest.approx(total(ours, part) / 1000,
                                                                       abs=0.5)
    assert theirs["CPU_TIME"] == pytest.approx(total(ours) / 1000, abs=0.5)


def test_top_n_gives_each_c_function_its_share_across_idle_gaps_and_processes():
    profattach("record", "--children", "-o", "cpu.nettrace", "--", program("dotnet_native_parts"))
    ours = folded("cpu.nettrace")

    theirs = dict(top_methods(export("cpu.nettrace"), 5))

    for part in PARTS:
        own = sum(value for stack, value in ours.items() if stack[-1] == part)
        assert theirs[f".{part}"] == pytest.approx(100 * own / total(ours), abs=0.2)


def test_the_export_reads_back_with_the_same_weights_and_events(native):
    def events(trace):
        lines = profattach("report", trace, "--format", "jsonl").stdout.splitlines()
        return [(event["event"], event["tid"], event["fields"]) for event in map(json.loads, lines)
                if event["provider"] == "Acme-Parts"]

    old = export(native)

    assert old.read_bytes().startswith(b"Nettrace\x14\0\0\0!FastSerialization.1")
    assert profattach_json("report", old, "--format", "summary")["complete"]
    assert total(folded(old)) == pytest.approx(total(folded(native)), abs=100)
    assert events(old) == events(native)
    assert [fields for _, _, fields in events(old)] == [{"what": "thé", "number": -7}]


def test_traceevent_reads_the_fields_of_an_exported_event(native):
    dump = traceevent(export(native))

    (event,) = (event for event in dump.events if event["provider"] == "Acme-Parts")
    assert (event["event"], event["fields"]) == ("midway", {"what": "thé", "number": -7})
    assert dump.lost == 0


def test_filters_apply_to_the_export(native):
    stacks = folded(export(native, "--exclude", "after_the_gap"))

    assert total(stacks) == pytest.approx(total(folded(native, "--exclude", "after_the_gap")),
                                          abs=100)
    assert not any("after_the_gap" in frame for stack in stacks for frame in stack)
