"""Decoding a trace, beside babeltrace2 on the same program's events, and what writing one costs."""

import os
import signal
import subprocess

from bench import Row
from bench.bench_events import Recording, await_enabled, cost
from support import CLI, Process, profattach_json, program
from support.lttng import lttng_daemon

COUNT = 3_000_000


def cpu_ns(*command, runs=5):
    """The least user and system time for each event, so that reading the file counts too."""
    def once():
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
            _, child.returncode, usage = os.wait4(child.pid, 0)
        assert child.returncode == 0
        return (usage.ru_utime + usage.ru_stime) * 1e9 / COUNT
    return min(once() for _ in range(runs))


def babeltrace_costs(scratch):
    with lttng_daemon(scratch) as lttng, lttng.run(program("events_bench_lttng")) as target:
        with lttng.recording("bench:plain"):
            await_enabled(target)
            cost(target, "plain", COUNT)
        counts = subprocess.check_output(["babeltrace2", lttng.trace, "--component",
                                          "sink.utils.counter", "--params", "step=+0"], text=True)
        assert f"{COUNT} Event messages" in counts
        return (cpu_ns("babeltrace2", lttng.trace, "--output-format=dummy", runs=3),
                cpu_ns("babeltrace2", lttng.trace, runs=1))


def record(scratch):
    with Process(program("events_bench")) as target:
        target.ask("enabled")
        with Recording(target, scratch) as recording:
            cost(target, "plain", COUNT)
            recording.send_signal(signal.SIGINT)
            assert recording.wait() == 0
    assert profattach_json("report", recording.trace, "--format", "summary")["events"] >= COUNT
    return recording.trace


def writer_cost():
    return float(subprocess.run([program("nettrace_make"), "pairs", str(COUNT)], check=True,
                                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr)


def rows(scratch):
    decoding, printing = babeltrace_costs(scratch)
    trace = record(scratch)
    ours = cpu_ns(program("nettrace_dump"), trace, "--totals")
    yield Row("Decode an event and its fields", ours, "ns", "babeltrace2", decoding, 1 / 10,
              f"{1000 / ours:.0f} million a second")
    yield Row("Print an event as text", cpu_ns(CLI, "report", trace, "--format", "jsonl", runs=2),
              "ns", "babeltrace2", printing)
    yield Row("Write an event of two integers", min(writer_cost() for _ in range(5)), "ns", goal=10)
    yield Row("Event of two integers on disk", trace.stat().st_size / COUNT, "bytes")
