"""Real programs under load, for the tests and the benchmark."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from support import Process, free_port, wait_until
from support.node import node

NODE_SCRIPT = """
function crunchNumbers(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
function shuffleText(n) { return JSON.parse(JSON.stringify([...Array(n).keys()].map(String))); }
function turn() { crunchNumbers(2e6); shuffleText(1e4); }
for (let i = 0; i < 20; i++) turn();
console.log("ready");
(function again() { turn(); setImmediate(again); })();
"""


@contextlib.contextmanager
def busy_redis(prefix=()):
    port = str(free_port())
    address = ["-h", "127.0.0.1", "-p", port]
    with Process(*prefix, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                 stdout=subprocess.DEVNULL) as server:
        wait_until(lambda: subprocess.run(["redis-cli", *address, "ping"],
                                          capture_output=True).stdout == b"PONG\n", "redis")
        with Process("redis-benchmark", *address, "-l", "-P", 64, "-r", 10000, "-n", 10**9, "zadd",
                     "scores", "__rand_int__", "player:__rand_int__", stdout=subprocess.DEVNULL):
            yield server


@contextlib.contextmanager
def busy_node(prefix=()):
    # The flag also makes node write a log into its working folder.
    with tempfile.TemporaryDirectory() as folder, \
            Process(*prefix, node(), "--perf-basic-prof", "-e", NODE_SCRIPT, cwd=folder) as busy:
        try:
            assert busy.line() == "ready"
            yield busy
        finally:
            Path(f"/tmp/perf-{busy.pid}.map").unlink(missing_ok=True)
