"""Drives symbols_probe and symbols_host, and reads files with binutils."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

from support import DEADLINE, Process, program

HERE = Path(__file__).parent
PROBE = program("symbols_probe")
HOST = program("symbols_host")
RED = program("symbols_red.so")
BLUE = program("symbols_blue.so")


def run(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE,
                          text=True, timeout=DEADLINE, **options).stdout


def copy(source, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, path)).absolute()


def stripped(source, path):
    path = copy(source, path)
    run("strip", path)
    return path


def debug_file(source, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", source, path)
    return Path(path).absolute()


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1]


def build_plugin(path, colour, *flags):
    run("cc", "-shared", "-fPIC", "-O2", "-g", f"-DCOLOUR={colour}", *flags,
        HERE / "symbols_plugin.c", "-o", path)
    return Path(path).absolute()


def extent(path, name):
    """The addresses of a function in its file."""
    start, size = re.search(rf"^(\w+) (\w+) . {name}$", run("nm", "-S", path), re.M).groups()
    return range(int(start, 16), int(start, 16) + int(size, 16))


def base(pid, path):
    """Where a position-independent file is loaded."""
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return next(int(line.split("-")[0], 16) for line in maps if str(path) in line)


class Host(Process):
    def __init__(self, *prefix, path=HOST, **options):
        super().__init__(*prefix, path, **options)
        self.own_function = int(self.line(), 16)

    def addresses(self, command):
        return [int(word, 16) for word in self.ask(command).split()]

    def load(self, path):
        """The addresses of the plugin's exported and hidden functions."""
        return self.addresses(f"load {path}")


def read(trace, *debug_dirs):
    """For each address that was seen, its frames from the innermost."""
    return [json.loads(line, object_hook=lambda frame: SimpleNamespace(**frame))
            for line in run(PROBE, "read", trace, *debug_dirs).splitlines()]


def real(stacks):
    return [frames[-1].function for frames in stacks]


class Probe(Process):
    def __init__(self, *pids, prefix=(), path=PROBE, trace="probe.nettrace", **options):
        super().__init__(*prefix, path, "write", trace, *pids, **options)
        self.trace = trace
        assert self.line() == "ready"

    def see(self, *addresses):
        for address in addresses:
            self.tell(f"see {address}")
        assert self.ask("sync") == "synced"

    def finish(self):
        self.stdin.close()
        assert self.wait(DEADLINE) == 0
        return read(self.trace)


def named(pid, addresses, **options):
    with Probe(pid, **options) as probe:
        probe.see(*addresses)
        return probe.finish()
