"""What an event costs its writer, beside LTTng-UST and .NET's EventPipe, and the trigger."""

import os
import signal
import subprocess

from bench import Row
from support import CLI, ROOT, Process, profattach_json, program, wait_until
from support.dotnet import dotnet, dotnet_env, dotnet_project
from support.lttng import lttng_daemon

BURST = 3_000_000
STACK_BURST = 200_000
DEPTHS = (2, 30)  # Frames of recursion under the writing loop, on both sides.
THREADS = (2, 64)
SUSTAINED = 10_000_000


def cost(target, kind, count, threads=1, depth=0):
    """CPU nanoseconds for each event, in the threads that write."""
    return float(target.ask(f"{kind} {threads} {count // threads} {depth}").split()[0])


def disabled_cost(target):
    assert target.ask("enabled") == "0"
    return min(cost(target, "plain", 100_000_000) for _ in range(60))


def await_enabled(target):
    wait_until(lambda: target.ask("enabled") == "1", "the event to be enabled")


class Recording(Process):
    """`profattach record` with its default settings."""

    def __init__(self, target, scratch):
        self.trace = scratch / "events.nettrace"
        super().__init__(CLI, "record", target.pid, "--providers", "Bench", "-o", self.trace,
                         stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        await_enabled(target)

    def finish(self):
        """The number of events dropped, and the trigger's resource usage."""
        self.send_signal(signal.SIGINT)
        _, status, usage = os.wait4(self.pid, 0)
        assert status == 0
        dropped = profattach_json("report", self.trace, "--format", "summary")["dropped"]
        self.trace.unlink()
        return dropped, usage


def burst(scratch, *arguments, **options):
    """The best of three first bursts of a new process, and a note of all that they dropped."""
    costs, dropped = [], 0
    for _ in range(3):
        with Process(program("events_bench")) as target:
            target.ask("enabled")
            with Recording(target, scratch) as recording:
                costs.append(cost(target, *arguments, **options))
                dropped += recording.finish()[0]
    return min(costs), f"{dropped:,} dropped"


def sustained(scratch):
    """Lossless events go as fast as the trigger takes them, once the buffers are full."""
    with Process(program("events_bench")) as target:
        target.ask("enabled")
        with Recording(target, scratch) as recording:
            target.ask(f"lossless 1 {SUSTAINED} 0")
            wall_ns = float(target.ask(f"lossless 1 {SUSTAINED} 0").split()[1])
            dropped, usage = recording.finish()
    yield Row("Highest sustained rate without loss", 1000 / wall_ns, "million events/s",
              note=f"{dropped:,} dropped")
    yield Row("Trigger CPU for each event",
              (usage.ru_utime + usage.ru_stime) * 1e9 / (2 * SUSTAINED), "ns")
    yield Row("Trigger memory for events", usage.ru_maxrss / 1024, "MiB", note="buffers included")


def lttng_costs(scratch):
    with lttng_daemon(scratch) as lttng, lttng.run(program("events_bench_lttng")) as target:
        costs = {"disabled": disabled_cost(target)}
        with lttng.recording("bench:plain"):
            await_enabled(target)
            for threads in (1, *THREADS):
                costs[threads] = min(cost(target, "plain", BURST, threads) for _ in range(3))
    return costs


def eventpipe_costs(scratch, depths, stacks):
    env = {**dotnet_env(), "DOTNET_EnableEventPipe": 1, "DOTNET_EventPipeOutputStreaming": 1,
           "DOTNET_EventPipeOutputPath": scratch / "eventpipe.nettrace",
           "DOTNET_EventPipeConfig": "Bench:0xffffffffffffffff:5",
           "DOTNET_EventPipeEnableStackwalk": int(stacks)}
    dll = dotnet_project(ROOT / "tests" / "events" / "eventpipe_bench")
    with Process(dotnet(), dll, env=env) as target:
        await_enabled(target)
        return [min(cost(target, "plain", STACK_BURST, depth=depth) for _ in range(3))
                for depth in depths]


def rows(scratch):
    lttng = lttng_costs(scratch)
    with Process(program("events_bench")) as target:
        yield Row("Disabled event", disabled_cost(target), "ns", "LTTng-UST", lttng["disabled"],
                  1.1)

    ours, note = burst(scratch, "plain", BURST)
    work = "Enabled event, two integers"
    yield Row(work, ours, "ns", "LTTng-UST", lttng[1], 1 / 5, note)
    yield Row(work, ours, "ns", ".NET EventPipe", *eventpipe_costs(scratch, [0], False), 0, note)
    for threads in THREADS:
        ours, note = burst(scratch, "plain", BURST, threads)
        yield Row(f"{work}, {threads} threads", ours, "ns", "LTTng-UST", lttng[threads], 1 / 5,
                  note)

    for depth, theirs in zip(DEPTHS, eventpipe_costs(scratch, DEPTHS, True)):
        ours, note = burst(scratch, "stack", STACK_BURST, depth=depth)
        yield Row(f"Enabled event with its stack, {depth} calls deep", ours, "ns",
                  ".NET EventPipe", theirs, 1 / 5, note)
    yield from sustained(scratch)
