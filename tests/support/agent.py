"""Helpers for tests that talk to an agent, or watch a process that has one."""

import os
import socket
import struct
import uuid
from pathlib import Path

from support import CLI, DEADLINE, profattach_json, program, wait_until

MALFORMED, DENIED, ALREADY_ACTIVE, INCOMPATIBLE = 0x80131369, 0x80070005, 0x8013136A, 0x8013136B
GET_VERSION = struct.pack("<II", 8, 0)


def start_busy(spawn, threads=1, prefix=(), cli=CLI, **options):
    """A self-checking target with the agent preloaded."""
    target = spawn(*prefix, cli, "run", "--", program("attach_busy"), threads, **options)
    assert target.line() == "ready"
    return target


def pipe_of(pid, **options):
    return profattach_json("version", pid, **options)["agent"]["pipe"]


def attached(pid, **options):
    return [row["name"] for row in profattach_json("status", pid, **options)["profilers"]]


def await_recording(pid, **options):
    def active():
        rows = profattach_json("status", pid, **options)["recordings"]
        return rows and all(row["state"] == "active" for row in rows)
    wait_until(active, "the recording to start")


def thread_names(pid):
    names = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            names.append((task / "comm").read_text().strip())
        except (FileNotFoundError, ProcessLookupError):
            pass
    return sorted(names)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def await_cpu(pid, seconds):
    goal = cpu_seconds(pid) + seconds
    wait_until(lambda: cpu_seconds(pid) >= goal, "the target to use the CPU")


def attach_message(path, data=b"", v2=True, version=(1, 0, 0, 0), guid=None, offset=None,
                   length=None, gap=0, timeout_ms=30000):
    fixed = 4148 if v2 else 4144
    return b"".join([
        struct.pack("<II4I", fixed + gap + len(data), 1, *version),
        uuid.UUID(guid).bytes_le if guid else bytes(16),
        os.fsencode(path).ljust(4096, b"\0"),
        struct.pack("<II", fixed + gap if offset is None else offset,
                    len(data) if length is None else length),
        struct.pack("<I", timeout_ms) if v2 else b"", bytes(gap), data])


class Pipe(socket.socket):
    """A client written from the protocol's description alone."""

    def __init__(self, path):
        super().__init__(socket.AF_UNIX)
        self.settimeout(DEADLINE)
        self.connect(path)

    def read(self, size):
        data = b""
        while len(data) < size and (more := self.recv(size - len(data))):
            data += more
        return data

    def result(self, message=b""):
        self.sendall(message)
        return struct.unpack("<I", self.read(4))[0]

    def versions(self):
        self.sendall(GET_VERSION)
        return struct.unpack("<9I", self.read(36))
