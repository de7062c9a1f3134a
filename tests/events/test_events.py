"""A real program's events, recorded by the command."""

import json
import os
import signal
import struct
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import pytest
from support import CLI, DEADLINE, folded, profattach, profattach_json, program, total, wait_until
from support.agent import await_recording

CLOCKSOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
ACTIVITY = "0000000a-0000-0000-0000-000000000000"


def events_of(trace, provider="Test-App"):
    lines = profattach("report", trace, "--format", "jsonl").stdout.splitlines()
    return [event for event in map(json.loads, lines) if event["provider"] == provider]


def summary_of(trace):
    return profattach_json("report", trace, "--format", "summary")


def shared_kib(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("RssShmem:")[1].split()[0])


@pytest.fixture
def start_app(spawn):
    def start(*prefix):
        target = spawn(*prefix, program("events_app"), env={"PLUGIN": program("events_plugin.so")})
        assert target.ask("enabled") == "0"
        return target
    return start


@pytest.fixture
def app(start_app):
    return start_app()


@pytest.fixture
def record(spawn):
    def start(pid, *options, providers="Test-App", trace="app.nettrace", prefix=()):
        before = len(profattach_json("status", pid)["recordings"])
        trigger = spawn(*prefix, CLI, "record", pid, "--providers", providers, "-o", trace,
                        *options, stderr=subprocess.STDOUT)
        wait_until(lambda: len(profattach_json("status", pid)["recordings"]) > before, "its start")
        await_recording(pid)
        trigger.trace = trace
        return trigger
    return start


def finish(trigger, interrupt=True):
    if interrupt:
        trigger.send_signal(signal.SIGINT)
    trigger.said = trigger.communicate(timeout=DEADLINE)[0].decode()
    assert trigger.returncode == 0, trigger.said
    return events_of(trigger.trace)


def await_events(trigger, count):
    wait_until(lambda: os.path.getsize(trigger.trace) and len(events_of(trigger.trace)) == count,
               "the events to reach the file")


def counts_by_writer(events):
    counts = defaultdict(list)
    for event in events:
        if event["event"] == "count":
            counts[event["fields"]["writer"]].append(event["fields"]["n"])
    return counts


@pytest.mark.parametrize("threads, at_once", [(1, 1), (2, 2), (64, 64), (2000, 2000), (2000, 1)])
def test_default_buffers_keep_every_event_of_any_number_of_threads_in_order(app, record, threads,
                                                                            at_once):
    quota = 64000 // threads
    app.ask(f"quota {quota}")
    trigger = record(app.pid)

    emitted = int(app.ask(f"threads {threads} {at_once}"))
    events = finish(trigger)

    assert emitted > threads * quota, "no signal handler wrote anything"
    assert (len(events), summary_of(trigger.trace)["dropped"]) == (emitted, 0)
    assert counts_by_writer(events) == {writer: list(range(quota)) for writer in range(threads)}
    assert len({(event["tid"], event["fields"]["writer"]) for event in events
                if event["event"] == "count"}) == threads


@pytest.mark.parametrize("threads, at_once, stalled",
                         [(1, 1, True), (2, 2, False), (64, 64, False), (2000, 2000, True),
                          (2000, 1, True)])
def test_an_overrun_is_capped_counted_and_reported(app, record, threads, at_once, stalled):
    app.ask(f"quota {200000 // threads}")
    trigger = record(app.pid, "--buffer-size", "1M")

    if stalled:
        trigger.send_signal(signal.SIGSTOP)
    emitted = int(app.ask(f"threads {threads} {at_once}"))
    used_kib = shared_kib(app.pid)
    trigger.send_signal(signal.SIGCONT)
    events = finish(trigger)

    dropped = summary_of(trigger.trace)["dropped"]
    assert len(events) + dropped == emitted
    assert 0 < used_kib <= 1024 + 8  # And a page each for the lease and the named event.
    assert all(counts == sorted(set(counts)) for counts in counts_by_writer(events).values())
    assert f"{dropped:,} dropped" in trigger.said
    if stalled:
        # The 12 chunks have room for 32,760. The trigger may be stopped before it frees one, and
        # among many writers, one that takes a chunk may be preempted until the others are done.
        assert dropped > 0 and len(events) > (30000 if at_once == 1 else 20000)


def test_default_buffers_hold_three_million_events_without_the_triggers_help(spawn, record):
    target = spawn(program("events_bench"))
    target.ask("enabled")
    trigger = record(target.pid, providers="Bench")

    trigger.send_signal(signal.SIGSTOP)
    target.ask("plain 2 1500000 0")
    trigger.send_signal(signal.SIGCONT)
    trigger.send_signal(signal.SIGINT)

    assert "3,000,000" in trigger.communicate(timeout=DEADLINE)[0].decode()
    assert summary_of(trigger.trace)["dropped"] == 0


def test_an_event_past_the_size_limit_is_counted_as_dropped(app, record):
    trigger = record(app.pid)
    app.ask("large 61438")
    app.ask("large 61439")
    assert [len(event["fields"]["data"]) for event in finish(trigger)] == [61438]
    assert summary_of(trigger.trace)["dropped"] == 1


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSEGV])
def test_a_target_that_dies_loses_no_finished_event_and_no_name(app, record, death):
    app.ask("quota 5000")
    trigger = record(app.pid)

    trigger.send_signal(signal.SIGSTOP)
    app.tell(f"die {death:d}")
    assert app.wait(DEADLINE) == -death
    trigger.send_signal(signal.SIGCONT)
    counts = counts_by_writer(finish(trigger, interrupt=False))

    finished = struct.unpack_from("4I", Path("finished").read_bytes())
    assert finished[3] >= 5000
    for writer, count in enumerate(finished):
        assert counts[writer] in (list(range(count)), list(range(count + 1)))
    assert summary_of(trigger.trace)["complete"]
    assert total(folded(trigger.trace, "--measure", "events"), "write_until_killed") == 1


def test_a_killed_trigger_leaves_the_events_off_and_the_memory_free(app, record):
    trigger = record(app.pid)
    maps = Path(f"/proc/{app.pid}/maps")
    assert "profattach-buffers" in maps.read_text()

    trigger.kill()

    wait_until(lambda: "profattach-buffers" not in maps.read_text(), "the agent to let go")
    assert app.ask("enabled") == "0"


def test_recordings_at_once_have_their_own_filters(app, record):
    errors = record(app.pid, providers="test-*::error", trace="errors.nettrace")
    blobs = record(app.pid, providers="Test-App:2", trace="blobs.nettrace")
    for line in ("clock", "large 1", "deep 0"):
        app.ask(line)
    assert [event["event"] for event in finish(errors)] == ["here"]
    app.ask("large 2")
    assert [event["event"] for event in finish(blobs)] == ["large", "large"]


def test_a_stack_starts_at_the_writer_and_is_marked_past_its_limit(app, record):
    trigger = record(app.pid)
    app.ask("deep 5")
    app.ask("deep 400")
    finish(trigger)

    stacks = [stack[1:] for stack in folded(trigger.trace, "--measure", "events")
              if "write_from_depth" in stack]
    short, long = sorted(stacks, key=len)
    assert (short[0], short.count("write_from_depth")) == ("_start", 6)
    assert (long[0], long.count("write_from_depth")) == ("[too deep]", 255)
    assert not [name for name in short if name.startswith("profattach_event")]


def test_a_library_may_be_loaded_and_unloaded_while_it_is_traced(app, record):
    trigger = record(app.pid, providers='Test-App:::mode="a,b"')
    for cycle in range(20):
        app.ask(f"load {cycle}")
        app.ask("unload")
    app.ask("load 20")
    providers = profattach_json("status", app.pid)["providers"]
    events = finish(trigger)

    def fields(name):
        return [event["fields"] for event in events if event["event"] == name]
    assert [len(row["events"]) for row in providers if row["name"] == "Test-App"] == [6]
    assert fields("here") == [{"n": cycle} for cycle in range(21)]
    assert counts_by_writer(events) == {0: [0, 1] * 20 + [0]}
    assert fields("told") == [{"starting": True, "arguments": 'mode="a,b"'}] * 21 + [
        {"starting": False, "arguments": ""}]
    assert total(folded(trigger.trace, "--measure", "events"), "plugin_write") == 21


def test_an_activity_cuts_cpu_samples_down_to_one_request(app, record):
    trigger = record(app.pid, "-e", "cpu")
    app.ask("request")
    (event,) = finish(trigger)

    request = folded(trigger.trace, "--activity", ACTIVITY)
    assert event["activity"] == ACTIVITY
    assert 0 < total(request) == total(request, "serve_request")
    assert total(folded(trigger.trace), "spin") > total(request, "spin")


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


@pytest.mark.parametrize("namespaced", [False, True])
def test_threads_have_the_triggers_ids_and_their_latest_names(request, start_app, record,
                                                              namespaced):
    if namespaced:
        request.getfixturevalue("root")
    app = start_app(*["unshare", "--pid", "--fork", "--mount-proc"] * namespaced)
    pid = child_of(app.pid) if namespaced else app.pid
    trigger = record(pid)
    app.ask("thread")
    await_events(trigger, 1)

    app.ask("rename")
    (tid,) = [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()
              if (task / "comm").read_text() == "renamed\n"]
    (event,) = finish(trigger)

    assert (event["pid"], event["tid"]) == (pid, tid)
    assert b"renamed" in Path(trigger.trace).read_bytes()


def test_a_reused_thread_id_is_a_new_thread(root, start_app, record):
    app = start_app("unshare", "--pid", "--fork", "--mount-proc")
    trigger = record(child_of(app.pid))
    for count, line in enumerate(["thread", "replace"], 1):
        app.ask(line)
        await_events(trigger, count)

    first, second = finish(trigger)

    assert first["tid"] != second["tid"]
    assert Path(f"/proc/{second['pid']}/task/{second['tid']}").exists()


@pytest.mark.parametrize("source", ["tsc", "kvm-clock"])
def test_times_are_the_triggers_whatever_the_targets_time_namespace(root, start_app, record,
                                                                    source):
    app = start_app("unshare", "--time", "--monotonic=5000", "--fork")
    # The trigger alone sees another clock source, in a mount namespace of its own.
    Path("source").write_text(f"{source}\n")
    disguise = ["unshare", "--mount", "sh", "-c", f'mount --bind source {CLOCKSOURCE} && exec "$@"',
                "sh"]
    trigger = record(child_of(app.pid), prefix=() if source == "tsc" else disguise)
    before = time.monotonic_ns()
    app.ask("clock")
    after = time.monotonic_ns()
    (event,) = finish(trigger)
    assert before < event["time_ns"] < after


def test_the_example_reports_its_stock_and_its_orders(spawn):
    shop = spawn(program("events_shop"))
    wait_until(lambda: profattach("status", shop.pid, status=None).stdout.count("sold_out"), "it")
    profattach("record", shop.pid, "--providers", "Acme-Shop", "-d", "300ms", "-o", "shop.nettrace")

    events = events_of("shop.nettrace", "Acme-Shop")
    assert "stock_level" in [event["event"] for event in events]
    assert {"item": "tea", "quantity": 2} in next(
        event for event in events if event["event"] == "order_placed")["fields"]["lines"]
