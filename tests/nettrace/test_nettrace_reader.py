"""The reader takes every version, and says what is wrong with anything else."""

import gzip
import resource
import struct
import uuid
from pathlib import Path

import pytest
from nettrace.encode import (EVENTS, LABELS, LAYOUTS, METADATA, PID, STACKS, START_TICKS, THREADS,
                             TICKS_PER_S, Event, Trace, random_trace, sized, string, u32, varuint)
from nettrace.tools import dump, make, run_dump

EVERY_TYPE = {
    "relative": [2, 3], "absolute": [1, 2, 3], "fixed": [1, 2, 3], "bool32": True, "bool8": False,
    "i8": -2**7, "u8": 2**8 - 1, "i16": -2**15, "u16": 2**16 - 1, "i32": -2**31, "u32": 2**32 - 1,
    "i64": -2**63, "u64": 2**64 - 1, "f32": 1.5, "f64": -0.1, "unit16": "é", "unit8": "x",
    "time": "2020-01-01T00:00:00.1234567Z", "guid": "04030201-0605-0807-090a-0b0c0d0e0f10",
    "varint": -300, "varuint": 2**64 - 1, "utf16": "té🍵", "utf8": "té",
    "lines": [{"count": 7, "sizes": [-1]}, {"count": 6, "sizes": []}], "point": {"x": 4},
    "grid": [[1, 2], [3, 4]],
}


def refusal(data, status=1):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (32 << 20, 32 << 20))
    done = run_dump("-", input=bytes(data), preexec_fn=cap_memory)
    assert done.returncode == status, done.stderr
    return done.stderr.decode()


def one_event(trace, tid=5):
    trace.describe([tid])
    trace.run([Event(tid, START_TICKS, 0, [7], uuid.UUID(int=1), 1, True)], 1)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_every_layout_is_read_in_time_order(layout):
    data, written, dropped = random_trace(*layout)

    events, totals = dump(data)

    assert (totals["lost"], totals["complete"]) == (dropped, True)
    assert totals["start_utc_ns"] == 1577836800005 * 10**6
    assert [(e["pid"], e["tid"], e["time_ns"], e["addresses"], e["activity"], e["fields"])
            for e in events] == [(PID, e.tid, e.ticks * 10**9 // TICKS_PER_S, e.addresses,
                                  str(e.activity), e.fields(layout[0])) for e in written]


@pytest.mark.parametrize("version", [3, 4, 5, 6])
def test_a_trace_of_any_version_cut_at_any_offset_is_partial(version):
    data, written, _ = random_trace(version, 4, True, batches=2, threads=2, batch_size=2)
    Path("whole").write_bytes(data)

    cuts, whole = dump("whole", "--cuts")

    assert whole["complete"] and len(cuts) == len(data) - 1
    assert not any(cut["complete"] for cut in cuts)
    counts = [cut["events"] for cut in cuts]
    assert counts == sorted(counts) and counts[-1] == len(written) and len(set(counts)) > 2


def test_every_type_of_field_is_decoded():
    (event,), _ = dump(make("every-type"))
    assert event["decoded"] and event["fields"] == EVERY_TYPE


def test_what_later_minor_versions_may_add_is_skipped():
    trace = Trace()
    trace.data[16:20] = u32(9)
    trace.block(200, b"a new kind of block")
    one_event(trace)
    new_type = b"\1\0" + sized("H", string("field") + b"\x70")
    trace.block(METADATA, b"\0\0" + sized("H", b"\1" + string("P") + b"\1" + string("New") +
                                          new_type + sized("H", b"\x09\3\x70?")))
    trace.block(THREADS, sized("H", b"\5\3\x08\x70?"))
    trace.run([Event(5, START_TICKS, 0, [], uuid.UUID(int=1), 1, True)], 2)
    Path("new.nettrace").write_bytes(trace.finish())

    for path in "new.nettrace", make("window", "new.nettrace", 1000):
        (_, event), totals = dump(path)
        assert totals["complete"]
        assert [event[key] for key in ("event", "version", "tid", "fields")] == ["New", 3, 8, {}]


def test_labels_override_the_metadata():
    trace = Trace()
    one_event(trace)
    trace.block(LABELS, u32(1, 1) + b"\5" + string("key") + string("value") + b"\x8a\4")
    event = Event(5, START_TICKS, 0, [], uuid.UUID(int=0), 2, True)
    trace.rows(EVENTS, [trace.row(event, Event(0, 0, 0, [], None), 1, 1, event.payload(6))])

    events, _ = dump(trace.finish())

    assert [(e["version"], e["fields"]) for e in events] == [(v, event.fields(6)) for v in (0, 4)]


def test_zeroes_in_place_of_the_tail_leave_a_trace_partial():
    trace = Trace()
    one_event(trace)
    _, totals = dump(bytes(trace.data) + bytes(4096))
    assert (totals["events"], totals["complete"]) == (1, False)


def test_a_second_trace_in_one_file_is_not_silently_lost():
    assert "more after its end" in refusal(Trace().finish() * 2)


@pytest.mark.parametrize("data, words", [
    (b"", "is empty"),
    (b"PK\3\4" + bytes(30), "unzip"),
    (gzip.compress(Trace().finish(), mtime=0), "zcat"),
    (b"PERFILE2" + bytes(96), "perf report"),
    (b"\x7fELF" + bytes(60), "profattach record -- PROGRAM"),
    ("\ufeffNettrace".encode("utf-16-le"), "redirection"),
    (b"main;work 12\n", "it is text"),
    (b"{}", "it is text"),
    (b"\xde\xad" * 20, "not a nettrace file"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_another_kind_of_file_is_named(data, words):
    assert words in refusal(data)


def test_a_folder_or_a_missing_file_is_named():
    assert b"cannot read '.': Is a directory" in run_dump(".").stderr
    assert b"cannot read 'absent': No such file" in run_dump("absent").stderr


def test_other_major_versions_are_refused_by_name():
    assert "Nettrace version 7" in refusal(b"Nettrace" + u32(0, 7, 0), status=5)
    netperf = Trace(3).finish().replace(u32(3, 3), u32(2, 2), 1)
    assert "NetPerf version 2" in refusal(netperf, status=5)


@pytest.mark.parametrize("kind, body, words", [
    (STACKS, u32(1, 2**32 - 1), "stacks"),
    (STACKS, u32(2**32 - 1, 1, 2**32 - 8), "stacks"),
    (STACKS, u32(1, 1, 3) + b"abc", "whole number of addresses"),
    (LABELS, u32(1, 2**32 - 1), "labels"),
    (METADATA, b"\0\0" + sized("H", b"\1\0\0\0\xff\xff"), "description of an event"),
    (THREADS, sized("H", b"\1\1" + varuint(2**40)), "description of a thread"),
    (EVENTS, struct.pack("<HHQQ", 20, 1, 0, 0) + b"\x80\0" + varuint(2**31), "runs past"),
    (EVENTS, struct.pack("<HHQQ", 20, 1, 0, 0) + b"\1\x63\0", "never described"),
    (EVENTS, struct.pack("<HHQQ", 20, 1, 0, 0) + b"\5\1\x63\0", "never introduced"),
    (EVENTS, struct.pack("<HHQQ", 20, 1, 0, 0) + b"\x09\1\x63\0", "stack was never given"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_damage_is_placed_and_its_claims_take_no_memory(kind, body, words):
    trace = Trace()
    one_event(trace)
    offset = len(trace.data)
    trace.block(kind, body)

    message = refusal(trace.finish())

    assert f"damaged at byte {offset}" in message and words in message
    assert dump(trace.finish()[:offset])[1]["events"] == 1


def test_too_many_kinds_of_event_are_refused():
    trace = Trace()
    trace.block(METADATA, b"\0\0" + b"".join(
        sized("H", varuint(i) + b"\0" + varuint(i) + bytes(5)) for i in range(1, 2**16 + 2)))
    assert "65,536 kinds" in refusal(trace.finish())


def test_unsorted_events_without_end_are_refused():
    trace = Trace()
    one_event(trace)
    trace.block(EVENTS, struct.pack("<HHQQ", 20, 1, 0, 0) + b"\7\1\1\5\0\5\0" + b"\0\1" * 8_000_000)
    trace.block(EVENTS, struct.pack("<HHQQ", 20, 1, 0, 0) + b"\7\1\1\5\0\5\0" + b"\0\1" * 2_000_000)
    assert b"512 MiB of unsorted events" in run_dump("-", "--totals", input=trace.finish()).stderr
