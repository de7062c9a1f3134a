"""Encodes small traces in the versions and layouts that our own writer does not use.

Run as a program, it writes a fuzzer's seeds: encode.py reader|payload FOLDER
"""

import random
import struct
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

PID = 4321
TICKS_PER_S = 3_000_000
START_TICKS = 9_000_000
END, TRACE, EVENTS, METADATA, SEQUENCE_POINT, STACKS, THREADS, REMOVALS, LABELS = range(9)
OBJECT_NAMES = {TRACE: "Trace", EVENTS: "EventBlock", METADATA: "MetadataBlock",
                SEQUENCE_POINT: "SPBlock", STACKS: "StackBlock"}
LAYOUTS = [(version, pointer_size, compressed) for version in (3, 4, 5, 6)
           for pointer_size in (4, 8) for compressed in (False, True)
           if version > 3 or not compressed]


@dataclass
class Event:
    tid: int
    ticks: int
    number: int
    addresses: list
    activity: uuid.UUID
    sequence: int = 0
    is_sorted: bool = False

    def fields(self, version):
        return {"point": {"number": self.number}, "text": f"é{self.number}",
                **({"list": [1, 2]} if version >= 5 else {})}

    def payload(self, version):
        return (struct.pack("<i", self.number) + utf16(f"é{self.number}") +
                (struct.pack("<HHH", 2, 1, 2) if version >= 5 else b""))


def varuint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varuint(value >> 7)


def utf16(text):
    return (text + "\0").encode("utf-16-le")


def string(text):
    return varuint(len(text.encode())) + text.encode()


def sized(layout, data, more=0):
    return struct.pack("<" + layout, len(data) + more) + data


def u32(*values):
    return struct.pack(f"<{len(values)}I", *values)


class Trace:
    def __init__(self, version=6, pointer_size=8, compressed=True):
        self.version, self.pointer_size, self.compressed = version, pointer_size, compressed
        self.data = bytearray(b"Nettrace" * (version > 3))
        self.data += u32(0, 6, 0) if version == 6 else sized("I", b"!FastSerialization.1")
        clock = struct.pack("<8HQQI", 2020, 1, 3, 1, 0, 0, 0, 5, START_TICKS, TICKS_PER_S,
                            pointer_size)
        facts = u32(1) + string("ProcessId") + string(str(PID)) if version == 6 else u32(PID, 2, 1)
        self.block(TRACE, clock + facts)

    def block(self, kind, body):
        if self.version == 6:
            self.data += u32(kind << 24 | len(body)) + body
            return
        begin = 4 if self.version == 3 else 5
        version = min(self.version, 4) if kind == TRACE else 2
        self.data += bytes([begin, begin, 1]) + u32(version, version)
        self.data += sized("I", OBJECT_NAMES[kind].encode()) + b"\6"
        if kind != TRACE:
            self.data += u32(len(body))
            self.data += bytes(-len(self.data) % 4)
        self.data += body + b"\6"

    def finish(self):
        return bytes(self.data + (u32(0) if self.version == 6 else b"\1"))

    def description(self):
        if self.version == 6:
            def field(name, kind):
                return sized("H", string(name) + kind)
            return (string("Sample") + varuint(9) + string("Thing") + b"\3\0" +
                    field("point", b"\1\1\0" + field("number", b"\x09")) +
                    field("text", b"\x12") + field("list", b"\x13\x08") + b"\0\0")
        head = u32(1) + utf16("Sample") + u32(9) + utf16("Thing") + struct.pack("<QII", 0, 0, 4)
        if self.version < 5:
            point = u32(1, 1, 9) + utf16("number") + utf16("point")
            return head + u32(2) + point + u32(18) + utf16("text")

        def field(name, kind):
            return sized("I", utf16(name) + kind, more=4)
        fields = (u32(3) + field("point", u32(1, 1) + field("number", u32(9))) +
                  field("text", u32(18)) + field("list", u32(19, 8)))
        return head + u32(0, len(fields)) + b"\2" + fields

    def frames(self, event):
        return sized("I", b"".join(address.to_bytes(self.pointer_size, "little")
                                   for address in event.addresses))

    def row(self, event, previous, metadata, table_id, payload):
        """`table_id` numbers the event's stack, and in version 6 its labels."""
        activities = event.activity.bytes_le + bytes(16)
        if self.version == 3:
            row = (u32(metadata, event.tid) + struct.pack("<Q", event.ticks) + activities +
                   sized("I", payload) + self.frames(event))
            return sized("I", row + bytes(-len(row) % 4))
        if not self.compressed:
            return sized("I", struct.pack(
                "<IIQQIIQ", metadata | (not event.is_sorted) << 31, event.sequence, event.tid,
                event.tid, 0, table_id, event.ticks) +
                (u32(table_id) if self.version == 6 else activities) + sized("I", payload))
        numbers = [metadata, (event.sequence - previous.sequence - 1) % 2**32, event.tid, 0,
                   event.tid, table_id, (event.ticks - previous.ticks) % 2**64]
        return (bytes([0x9f | event.is_sorted << 6]) + b"".join(map(varuint, numbers)) +
                (varuint(table_id) if self.version == 6 else activities[:16]) +
                varuint(len(payload)) + payload)

    def rows(self, kind, rows):
        header = struct.pack("<HHQQ", 20, self.compressed, 0, 0) * (self.version > 3)
        self.block(kind if self.version > 3 else EVENTS, header + b"".join(rows))

    def describe(self, tids):
        if self.version == 6:
            self.block(METADATA, b"\0\0" + sized("H", b"\1" + self.description()))
            self.block(THREADS, b"".join(sized("H", varuint(t) + b"\3" + varuint(t)) for t in tids))
        else:
            self.rows(METADATA, [self.row(NOTHING, NOTHING, 0, 0, self.description())])

    def run(self, events, first_id):
        """One thread's events, each with a stack and labels of its own."""
        counts = u32(first_id, len(events))
        if self.version > 3:
            self.block(STACKS, counts + b"".join(map(self.frames, events)))
        if self.version == 6:
            self.block(LABELS, counts + b"".join(b"\x81" + e.activity.bytes_le for e in events))
        self.rows(EVENTS, [self.row(event, previous, 1, first_id + i, event.payload(self.version))
                           for i, (event, previous) in enumerate(zip(events, [NOTHING, *events]))])

    def sequence_point(self, ticks, sequences):
        entries = [varuint(tid) + varuint(last) if self.version == 6 else
                   struct.pack("<QI", tid, last) for tid, last in sequences.items()]
        self.block(SEQUENCE_POINT, struct.pack("<Q", ticks) + u32(0) * (self.version == 6) +
                   u32(len(entries)) + b"".join(entries))


NOTHING = Event(0, 0, 0, [], uuid.UUID(int=0))


def random_trace(version, pointer_size, compressed, batches=6, threads=5, batch_size=40):
    """A trace laid out as .NET does it, its events in time order, and how many were dropped."""
    rng = random.Random(version * 100 + pointer_size + compressed)
    trace = Trace(version, pointer_size, compressed)
    sequences = {rng.randrange(1, 2**22): 0 for _ in range(threads)}
    trace.describe(sequences)
    events, dropped, ticks, next_id = [], 0, START_TICKS, 1
    for batch in range(batches):
        runs = {}
        for _ in range(batch_size):
            tid = rng.choice(list(sequences))
            ticks += rng.randrange(1, 10000)
            gap = rng.choice([0, 0, 0, 3]) if version > 3 and sequences[tid] else 0
            dropped += gap
            sequences[tid] += gap + 1
            addresses = [rng.getrandbits(8 * pointer_size - 1) for _ in range(rng.randrange(4))]
            activity = uuid.UUID(int=rng.getrandbits(128))
            events.append(Event(tid, ticks, len(events), addresses, activity, sequences[tid]))
            runs.setdefault(tid if version > 3 else 0, []).append(events[-1])
        for run in runs.values():
            run[0].is_sorted = True
            trace.run(run, next_id)
            next_id += len(run)
        if version > 3 and batch % 2:
            sequences[events[-1].tid] += 7
            dropped += 7
            trace.sequence_point(ticks, sequences)
    return trace.finish(), events, dropped


def write_seeds(fuzzer, folder):
    for layout in LAYOUTS:
        seed, events, _ = random_trace(*layout, batches=2, threads=2, batch_size=3)
        if fuzzer == "payload":
            seed = sized("H", Trace(*layout).description()) + events[0].payload(layout[0])
        Path(folder, "-".join(map(str, layout))).write_bytes(seed)
    if fuzzer == "reader":
        trace = Trace()
        trace.describe([5])
        trace.block(LABELS, u32(1, 1) + b"\5" + string("key") + string("value") + b"\x8a\4")
        event = Event(5, START_TICKS, 0, [], NOTHING.activity, 1, True)
        trace.block(STACKS, u32(1, 1) + trace.frames(event))
        trace.rows(EVENTS, [trace.row(event, NOTHING, 1, 1, event.payload(6))])
        Path(folder, "labelled").write_bytes(trace.finish())


if __name__ == "__main__":
    write_seeds(*sys.argv[1:])
