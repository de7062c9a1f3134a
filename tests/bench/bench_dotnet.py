"""Converting .NET traces, and finding .NET processes, beside dotnet-trace."""

import os
import signal
import subprocess
import time

from bench import Row
from support import CLI, ROOT, Process, profattach, wait_until
from support.dotnet import dotnet_env, dotnet_project, dotnet_tool, locked

LARGE_BYTES = 105_000_000
LARGE_THREADS = 300


def cost(command, scratch, runs):
    """The best time in ms, and the least peak memory in MiB."""
    times, peaks = [], []
    for _ in range(runs):
        began = time.perf_counter()
        subprocess.run(["time", "-f", "%M", "-o", scratch / "peak", *map(str, command)], check=True,
                       env={**dotnet_env(), "TMPDIR": str(scratch)}, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)
        times.append(1000 * (time.perf_counter() - began))
        peaks.append(int((scratch / "peak").read_text()) / 1024)
    return min(times), min(peaks)


def start(scratch):
    dll = dotnet_project(ROOT / "tests" / "dotnet" / "app")
    app = Process("dotnet", dll, env={"TMPDIR": scratch})
    assert app.line()
    return app


def small_trace(scratch):
    with start(scratch) as app:
        app.ask("spin")
        app.ask("crowd 4")
        profattach("record", app.pid, "-d", "2s", "-o", scratch / "small.nettrace")
    return scratch / "small.nettrace"


def large_trace(scratch):
    """Samples of many threads in many stacks. It takes minutes to record, so it is kept."""
    with locked("large.nettrace") as trace:
        if not trace.exists():
            growing = trace.with_name("growing.nettrace")
            growing.write_bytes(b"")
            with start(scratch) as app:
                app.ask(f"crowd {LARGE_THREADS}")
                with Process(CLI, "record", app.pid, "--timeout", "60s", "-o", growing,
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as recorder:
                    wait_until(lambda: growing.stat().st_size > LARGE_BYTES
                               or recorder.poll() is not None, "a large trace", 1800)
                    recorder.send_signal(signal.SIGINT)
                    assert recorder.wait() == 0 and growing.stat().st_size > LARGE_BYTES
            growing.rename(trace)
        return trace


def conversion(trace, scratch, runs):
    size = f"{os.path.getsize(trace) / 1e6:.3g} MB"
    # dotnet-trace writes its index beside its input.
    (link := scratch / "input.nettrace").unlink(missing_ok=True)
    link.symlink_to(trace)
    ours = cost([CLI, "report", link, "--format", "speedscope", "-o", scratch / "ours.json"],
                scratch, runs)
    theirs = cost([dotnet_tool("dotnet-trace"), "convert", link, "--format", "speedscope", "-o",
                   scratch / "theirs"], scratch, runs)
    assert (scratch / "theirs.speedscope.json").stat().st_size
    (scratch / "theirs.speedscope.json").unlink()
    peer = "dotnet-trace convert"
    yield Row(".NET trace to speedscope, time", ours[0], "ms", peer, theirs[0], 1 / 10, size)
    yield Row(".NET trace to speedscope, memory", ours[1], "MiB", peer, theirs[1], 1 / 4, size)


def rows(scratch):
    with start(scratch) as app:
        listing = cost([dotnet_tool("dotnet-trace"), "ps"], scratch, 5)[0]
        for command in (["version", app.pid], ["list"]):
            yield Row(f"`{command[0]}` with a .NET process, whole command",
                      cost([CLI, *command], scratch, 20)[0], "ms", "dotnet-trace ps", listing)
    yield from conversion(small_trace(scratch), scratch, 3)
    yield from conversion(large_trace(scratch), scratch, 1)
