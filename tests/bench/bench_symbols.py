"""From the end of a recording to a named profile, beside perf record and perf script."""

import signal
import subprocess
import time

from support import CLI, DEADLINE, Process
from symbols.loads import busy_node, busy_redis

from bench import Row

SECONDS = 10
HZ = 250


def stop(recorder):
    """Ends it as Ctrl+C would, and returns its output and the milliseconds that it took."""
    start = time.perf_counter()
    recorder.send_signal(signal.SIGINT)
    output = recorder.stdout.read()
    recorder.wait(DEADLINE)
    return output.decode(errors="replace"), (time.perf_counter() - start) * 1e3


def measure(name, load, hot_function, scratch):
    perf = ["perf", "--buildid-dir", scratch / "cache"]
    data, quiet = scratch / f"{name}.data", {"stderr": subprocess.DEVNULL}
    # Both record the same ten seconds at the same rate, and the load runs on while each answers.
    with load([CLI, "run", "--"]) as target, \
            Process(CLI, "record", target.pid, "-F", HZ, "-o", scratch / f"{name}.nettrace",
                    **quiet) as ours, \
            Process(*perf, "record", "-e", "cpu-clock", "-F", HZ, "--call-graph", "dwarf", "-p",
                    target.pid, "-o", data, **quiet) as theirs:
        time.sleep(SECONDS)
        top, our_ms = stop(ours)
        _, record_ms = stop(theirs)
        start = time.perf_counter()
        # This favours perf: our figure includes inlined frames, which take it many times longer.
        script = subprocess.run([*perf, "script", "--no-inline", "-i", data], check=True,
                                capture_output=True)
        script_ms = (time.perf_counter() - start) * 1e3
    assert hot_function in top and hot_function.encode() in script.stdout
    return Row(f"End of a {SECONDS} s recording to a named profile", our_ms, "ms",
               "perf record and perf script --no-inline", record_ms + script_ms, 0.1, name)


def rows(scratch):
    yield measure("redis-server", busy_redis, "zsl", scratch)
    yield measure("node", busy_node, "crunchNumbers", scratch)
