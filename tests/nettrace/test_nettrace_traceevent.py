"""Our reader and writer agree with TraceEvent, the reader behind PerfView and dotnet-trace."""

import subprocess
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from nettrace.encode import random_trace
from nettrace.tools import NO_ACTIVITY, dump, make
from support import DEADLINE
from support.dotnet import dotnet, dotnet_env, dotnet_project, traceevent

PUBLIC_TRACES = ["eventpipe-dotnetcore2.1-linux-x64-objver3.netperf",
                 "eventpipe-dotnetcore3.0-win-x64-objver4.nettrace",
                 "eventpipe-dotnetcore5.0-win-x64-arraytypes.nettrace"]
GC_DYNAMIC_EVENT = 39
COUNTED_AS = {"IncreaseMemoryPressure": "GC", "DecreaseMemoryPressure": "GC"}
SPELLED_OTHERWISE = {"MethodFlags"}  # TraceEvent splits the optimisation tier off.


def unzipped(shared_data, name):
    with zipfile.ZipFile(shared_data / "nettrace" / f"{name}.zip") as archive:
        return archive.extract(name)


def identity(event):
    # TraceEvent gives each sort of GCDynamicEvent an id of its own.
    number = GC_DYNAMIC_EVENT if event["id"] > 65000 else event["id"]
    return (event["provider"], number, event["pid"], event["tid"], event["size"],
            event.get("activity", NO_ACTIVITY))


def paired(trace, same_losses=True):
    """Each event as we and as TraceEvent read it, after checking that all but the fields agree."""
    ours, totals = dump(trace)
    theirs = traceevent(trace)
    assert totals["complete"]
    assert totals["events"] == theirs.count
    assert totals["lost"] == theirs.lost or (totals["lost"] > theirs.lost and not same_losses)
    times = [event["time_ns"] for event in ours]
    assert times == sorted(times)
    # Threads' events of the same tick may come in either order.
    pairs = list(zip(*(sorted(events, key=lambda event: event["tid"])
                       for events in (ours, theirs.events)), strict=True))
    for our, their in pairs:
        assert identity(our) == identity(their)
        assert abs(our["time_ns"] - totals["start_ns"] - their["time_ms"] * 1e6) < 2
    return pairs


def fields_compared(pairs):
    compared = 0
    for our, their in pairs:
        assert our["decoded"]
        for field, value in our["fields"].items():
            if field in their["fields"] and field not in SPELLED_OTHERWISE:
                # TraceEvent reads many of the runtime's unsigned fields as signed.
                signed = [value - 2**32, value - 2**64] if isinstance(value, int) else []
                assert their["fields"][field] in (value, *signed), (our["event"], field)
                compared += 1
    return compared


@pytest.mark.parametrize("name", PUBLIC_TRACES)
def test_public_traces_have_their_counts_and_traceevents_values(shared_data, name):
    pairs = paired(unzipped(shared_data, name))

    counts = Counter(f"{our['provider']}/{COUNTED_AS.get(our['event'], their['event'])}"
                     for our, their in pairs)
    for line in (shared_data / "nettrace" / f"{name}.counts.tsv").read_text().splitlines():
        count, kind = line.split("\t")
        assert counts[kind] == int(count), kind
    assert all(our["event"] or our["provider"].endswith("Private") for our, _ in pairs)
    assert fields_compared(pairs) > 1000


def test_a_trace_of_todays_runtime_has_traceevents_values_and_true_losses():
    env = {**dotnet_env(), "DOTNET_EnableEventPipe": "1", "DOTNET_EventPipeCircularMB": "1",
           "DOTNET_EventPipeOutputPath": "live.nettrace", "DOTNET_EventPipeRundown": "0",
           "DOTNET_EventPipeConfig": "Sample:0xffffffffffffffff:5,"
                                     "Microsoft-Windows-DotNETRuntime:0xc019:5"}
    dll = dotnet_project(Path(__file__).parent / "event_source")
    subprocess.run([dotnet(), dll], env=env, check=True, timeout=DEADLINE)

    # TraceEvent does not count what a thread lost before its first event in the trace.
    pairs = paired("live.nettrace", same_losses=False)

    assert fields_compared(pairs) > 1000
    events = {our["event"]: our["fields"] for our, _ in pairs}
    assert events["ExceptionThrown"]["ExceptionMessage"] == "thé"
    assert events["GCStart"]["Depth"] == 2
    assert events["Kinds"] == {"flag": True, "letter": "é", "time": "2020-01-02T03:04:05.0000000Z",
                               "real": 0.5, "id": "00000001-0002-0003-0405-060708090a0b"}
    floods = sum(our["event"] == "Flood" for our, _ in pairs)
    assert 0 < floods < 200_000
    assert 200_000 <= floods + dump("live.nettrace", "--totals")[1]["lost"] < 201_000


@pytest.mark.parametrize("layout", [(3, 4, False), (4, 4, True), (5, 8, False), (6, 4, False)],
                         ids=str)
def test_traceevent_reads_the_tests_own_encodings_as_we_do(layout):
    Path("old.nettrace").write_bytes(random_trace(*layout)[0])
    for our, their in paired("old.nettrace"):
        assert our["fields"] == their["fields"]


@pytest.mark.parametrize("seed", range(3))
def test_traceevent_follows_our_threads_through_renames_ends_and_drops(seed):
    pairs = paired(make("random", seed, 20000))
    assert len(pairs) > 15000
    for our, their in pairs:
        assert our.get("related_activity", NO_ACTIVITY) == their["related_activity"]


def test_traceevent_decodes_every_type_of_field_as_we_do():
    ((our, their),) = paired(make("every-type"))
    assert (their["level"], their["keywords"], their["version"]) == (4, 0x30, 2)
    # TraceEvent shows each byte of UTF-8 as a character, and cannot decode arrays of arrays.
    their["fields"]["utf8"] = their["fields"]["utf8"].encode("latin-1").decode()
    del our["fields"]["grid"], their["fields"]["grid"]
    assert our["fields"] == their["fields"]


def test_the_last_stretch_of_a_dotnet_trace_keeps_its_method_names(shared_data):
    def samples(trace):
        events = traceevent(trace, stacks=True).events
        return [(e["tid"], e["stack"]) for e in events if e["event"] == "Thread/Sample"]
    whole = unzipped(shared_data, PUBLIC_TRACES[1])

    last = make("window", whole, 440_000)

    _, totals = dump(last, "--totals")
    assert totals["end_ns"] - totals["start_ns"] == 440 * 10**9
    kept, everything = samples(last), samples(whole)
    assert 0 < len(kept) < len(everything) and kept == everything[-len(kept):]
    assert any(name for _, stack in kept for name in stack)


def test_the_last_stretch_of_a_dotnet_trace_ends_where_its_rundown_begins(shared_data):
    whole = unzipped(shared_data, PUBLIC_TRACES[2])
    rundown = [event for event in dump(whole)[0] if event["provider"].endswith("Rundown")]
    (stop,) = (event["time_ns"] for event in rundown if event["event"] == "DCEndInit")

    events, totals = dump(make("window", whole, 10))

    assert (totals["start_ns"], totals["end_ns"]) == (stop - 10**7, stop)
    assert sum(event["provider"].endswith("Rundown") for event in events) == len(rundown)
