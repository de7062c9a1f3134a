"""A trace past one of the reader's limits is refused by name, in the memory that it allows."""

import struct
from pathlib import Path

import pytest
from limits.capped import capped, refusal
from nettrace.encode import (LABELS, METADATA, NOTHING, STACKS, START_TICKS, THREADS, TRACE, Event,
                             Trace, sized, string, u32, varuint)
from reports import composer

BLOCK = 15 << 20  # Nettrace 6 has 24 bits for a block's size.


def saved(trace):
    Path("input.nettrace").write_bytes(trace.finish())
    return "input.nettrace"


def of_blocks(kind, bodies):
    trace = Trace()
    for body in bodies:
        trace.block(kind, body)
    return trace


def large_block():
    trace = Trace(4)
    trace.block(STACKS, b"")
    trace.data = trace.data.replace(b"StackBlock\6" + u32(0), b"StackBlock\6" + u32(2**26 + 1))
    return trace


def many_facts():
    trace = Trace()
    clock = trace.data[24:24 + struct.calcsize("<8HQQI")]
    del trace.data[20:]
    trace.block(TRACE, clock + u32(4097) + 4097 * (string("key") + string("value")))
    return trace


def many_stacks():
    count = BLOCK // 4
    return of_blocks(STACKS, (u32(1, count) + bytes(BLOCK) for _ in range(5)))


def many_labels():
    count = BLOCK // 2
    return of_blocks(LABELS, (u32(1, count) + b"\x89\4" * count for _ in range(2)))


def many_threads():
    return of_blocks(THREADS, (sized("H", b"\1") * (BLOCK // 3) for _ in range(2)))


def long_thread_names():
    return of_blocks(THREADS, (sized("H", b"\1\1" + string(str(number).ljust(60_000)))
                               for number in range(2300)))


def many_metadata_ids():
    return of_blocks(METADATA, [b"\0\0" + sized("H", b"\1\0\1" + bytes(5)) * (2**20 + 1)])


def long_metadata():
    rows = (b"\1" + string("P" * 60_000) + varuint(number) + bytes(5) for number in range(300))
    return of_blocks(METADATA, (b"\0\0" + sized("H", row) for row in rows))


@pytest.mark.parametrize("make, mib, words", [
    (large_block, 32, "over 64 MiB"),
    (many_facts, 32, "over 4,096 facts"),
    (many_stacks, 768, "over 512 MiB of stacks"),
    (many_labels, 768, "over 512 MiB of stacks"),
    (many_threads, 512, "over 8 million threads"),
    (long_thread_names, 512, "128 MiB of their names"),
    (many_metadata_ids, 64, "over a million metadata ids"),
    (long_metadata, 128, "16 MiB of their metadata"),
], ids=lambda value: getattr(value, "__name__", ""))
def test_a_trace_past_a_limit_is_refused_by_name(make, mib, words):
    path = saved(make())
    assert words in refusal("report", path, mib=mib)
    Path(path).unlink()


def test_an_endless_stream_that_is_no_trace_is_refused_before_it_fills_the_disk(spawn):
    message = refusal("report", "-", stdin=spawn("yes").stdout)
    assert "not a nettrace file" in message


@pytest.mark.parametrize("format_", ["top", "summary", "folded", "html", "speedscope", "pprof",
                                     "chrome", "jsonl", "nettrace4"])
def test_a_stack_of_any_depth_is_reported_in_every_format(format_):
    trace = Trace()
    trace.describe([5])
    frames = range(0x1000, 0x1000 + 100_000)
    trace.run([Event(5, START_TICKS, 0, frames, NOTHING.activity, 1, True)], 1)

    capped("report", saved(trace), "--format", format_, "-o", "out", mib=128)

    assert Path("out").stat().st_size


def test_notes_past_the_first_hundred_are_left_out():
    trace = composer.Trace().cpu("main")
    for number in range(150):
        trace.note(f"remark {number}.")

    done = capped("report", trace.save())

    text = done.stdout + done.stderr
    assert [n for n in range(150) if f"remark {n}." in text] == list(range(100))
