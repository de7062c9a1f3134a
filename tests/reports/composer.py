"""Makes traces with known contents, through the product's own writer."""

import struct
import subprocess
import uuid
from pathlib import Path

from support import program

MS = 1_000_000
START = 5_000 * MS  # On the trace's clock. Times given to a Trace count from here.
MARKS = {"[cut]": 0x100, "[too deep]": 0x110, "[unsampled]": 0x120}
CODE, FUNCTION_SIZE = 0x400000, 0x100
RUNNING, WAITING, UNINTERRUPTIBLE, STOPPED = range(4)


def raw(text):
    return text if isinstance(text, bytes) else text.encode()


def varuint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varuint(value >> 7)


# For each type of field: its type code, that of its elements, and how a value is packed.
TYPES = {
    "var": (21, 0, varuint),
    "str": (19, 23, lambda text: struct.pack("<H", len(raw(text))) + raw(text)),
    "utf16": (18, 0, lambda text: text.encode("utf-16-le") + b"\0\0"),
    "u8": (6, 0, struct.Struct("<B").pack),
    "u32": (10, 0, struct.Struct("<I").pack),
    "u64": (12, 0, struct.Struct("<Q").pack),
    "i64": (11, 0, struct.Struct("<q").pack),
    "f32": (13, 0, struct.Struct("<f").pack),
    "f64": (14, 0, struct.Struct("<d").pack),
    "bool": (26, 0, struct.Struct("<B").pack),
    "i32s": (19, 9, lambda items: struct.pack(f"<H{len(items)}i", len(items), *items)),
}


class Trace:
    """A stack is "root;caller;leaf" or a list. "f:12" is line 12 of f; "f:12>g:7" has g inlined."""

    def __init__(self, command="shop --open"):
        self.lines, self.kinds, self.threads, self.texts = [], {}, {}, {}
        self.functions, self.addresses, self.processes = {}, {}, set()
        self.now = 0
        self.say("begin", START, raw(command))

    def say(self, command, *words):
        self.lines.append(" ".join([command, *(
            "x" + word.hex() if isinstance(word, bytes) else str(word) for word in words)]))

    def thread(self, tid, name="", pid=100, process="shop"):
        if pid not in self.processes:
            self.processes.add(pid)
            self.thread(0, pid=pid)
            self.system("ExistingProcess", 0, pid, NamespaceId=("var", pid), Name=("str", process),
                        NamespaceName=("str", ""))
            self.system("ProcessMapping", 3, pid, Id=("var", pid), StartAddress=("var", CODE),
                        EndAddress=("var", 2 ** 32), FileOffset=("var", 0),
                        FileName=("str", "/opt/shop"), MetadataId=("var", 0))
        if (pid, tid) not in self.threads:
            self.threads[pid, tid] = len(self.threads) + 1
            self.say("thread", pid, tid, raw(name))
        return self.threads[pid, tid]

    def address(self, frame):
        if frame in MARKS:
            return MARKS[frame]
        if frame not in self.addresses:
            function = frame.split(":")[0] if has_lines(frame) else frame
            frames = self.functions.setdefault(function, (len(self.functions), []))
            self.addresses[frame] = CODE + frames[0] * FUNCTION_SIZE + len(frames[1])
            frames[1].append(frame)
        return self.addresses[frame]

    def event(self, provider, name, number=1, stack=(), at=None, tid=1, pid=100, activity=None,
              related=None, payload=b"", **fields):
        """Each field is (type, value). Without `at` it comes a millisecond after the last."""
        thread = self.thread(tid, pid=pid)
        self.now = self.now + MS if at is None else at
        kind = (provider, name, number, *((field, type_) for field, (type_, _) in fields.items()))
        if kind not in self.kinds:
            self.kinds[kind] = len(self.kinds) + 1
            self.say("kind", raw(provider), raw(name), number, *(
                word for field, type_ in kind[3:] for word in (raw(field), *TYPES[type_][:2])))
        payload += b"".join(TYPES[type_][2](value) for type_, value in fields.values())
        ids = b"".join(uuid.UUID(guid).bytes_le if guid else bytes(16)
                       for guid in (activity, related)) if activity else b""
        frames = [self.address(frame) for frame in
                  (stack.split(";") if isinstance(stack, str) else stack)]
        self.say("event", self.kinds[kind], thread, START + self.now, payload, ids,
                 struct.pack(f"<{len(frames)}Q", *reversed(frames)))
        return self

    def system(self, name, number, pid, provider="Universal.System", **fields):
        self.event(provider, name, number, at=self.now, tid=0, pid=pid, **fields)

    def cpu(self, stack, ms=1, **where):
        return self.event("Universal.Events", "cpu", 1, stack, Value=("var", round(ms * MS)),
                          **where)

    def wall(self, stack, ms, state=RUNNING, call="", **where):
        return self.event("Profattach.Wall", "wall", 1, stack, Value=("var", ms * MS),
                          State=("u8", state), Call=("str", call), **where)

    def alloc(self, stack, address, size, weight=None, **where):
        return self.event("Profattach.Heap", "alloc", 1, stack, Address=("u64", address),
                          Size=("u64", size), Weight=("u64", weight or size), **where)

    def free(self, address, **where):
        return self.event("Profattach.Heap", "free", 2, Address=("u64", address), **where)

    def managed_sample(self, stack, **where):
        return self.event("Microsoft-DotNETCore-SampleProfiler", "", 0, stack,
                          payload=struct.pack("<I", 2), **where)

    def note(self, text):
        return self.event("Profattach.Profiler", "note", Text=("str", text))

    def text(self, text, pid):
        if text not in self.texts:
            self.texts[text] = len(self.texts) + 1
            self.system("Text", 1, pid, "Profattach.Symbols", Id=("var", self.texts[text]),
                        Text=("str", text))
        return "var", self.texts[text]

    def name_frames(self, pid):
        for function, (index, frames) in self.functions.items():
            start = CODE + index * FUNCTION_SIZE
            self.system("ProcessSymbol", 4, pid, Id=("var", pid << 20 | index),
                        MappingId=("var", pid), StartAddress=("var", start),
                        EndAddress=("var", start + FUNCTION_SIZE - 1), Name=("str", function))
            for frame in filter(has_lines, frames):
                for depth, place in enumerate(reversed(frame.split(">"))):
                    name, line = place.split(":")
                    inlined = self.text(name, pid) if depth < frame.count(">") else ("var", 0)
                    self.system("Location", 2, pid, "Profattach.Symbols", MappingId=("var", pid),
                                Address=("var", self.addresses[frame]), Depth=("var", depth),
                                FunctionId=inlined, FileId=self.text(f"/src/{name}.c", pid),
                                Line=("var", int(line)))

    def save(self, path="trace.nettrace", complete=True):
        """Names come after the samples that need them, as they do in a recording."""
        for pid in sorted(self.processes):
            self.name_frames(pid)
        self.say("end" if complete else "flush", START + self.now)
        with open(path, "wb") as out:
            subprocess.run([program("reports_compose")], input="\n".join(self.lines) + "\n",
                           text=True, stdout=out, check=True)
        return Path(path)


def has_lines(frame):
    return isinstance(frame, str) and frame.rpartition(":")[2].isdigit() and ":" in frame


def everything(path="everything.nettrace"):
    """A trace with every measure."""
    trace = Trace()
    trace.thread(1, "main")
    trace.thread(2, "worker")
    trace.cpu("main:3;parse:10>peek:4", 30).cpu("main:4;send", 10, tid=2).cpu("[unsampled]", 2)
    trace.wall("main;parse", 5).wall("main;poll", 20, WAITING, "epoll_wait", tid=2)
    trace.alloc("main;grow", 0x10, 100).alloc("main;leak", 0x20, 8, 80).free(0x10)
    trace.event("Shop", "placed", 7, "main;order", item=("str", "tea"))
    return trace.save(path)
