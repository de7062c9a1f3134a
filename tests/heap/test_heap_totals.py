"""The heap profiler's totals are right, whatever the allocator and however it is reached."""

import gzip
import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from heap.heaps import ALLOCATORS, EXACT, TRACE, environment, measured, recording, start
from support import (CLI, DEADLINE, folded, free_port, profattach, profattach_json, program,
                     total, wait_until)


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("name, warm", [("heap_known", False), ("heap_known", True),
                                        ("heap_known_relro", False), ("heap_known_fixed", True)],
                         ids=["lazy", "bound", "no-plt-full-relro", "not-pie"])
def test_exact_totals_and_the_leak_match_the_programs_own(spawn, allocator, name, warm):
    target = start(spawn, name, allocator=allocator)
    if warm:
        target.ask(1)
    with recording(spawn, target.pid, *EXACT):
        ledger = json.loads(target.ask(200))
    assert measured(ledger) == ledger
    stacks = folded(TRACE)
    assert total(stacks) == sum(part["allocated"] for part in ledger.values())
    assert all(stack[0] == "_start" for stack in stacks)
    assert total(stacks, "part_leak") == sum(
        value for stack, value in stacks.items() if stack[-1] in ("part_leak", "leaked")
        and "part_leak" in stack)
    assert [stack.count("descend") for stack in stacks if "part_deep" in stack] == [1001]
    assert profattach_json("report", TRACE)["notes"] == []
    assert json.loads(target.ask(200)) == ledger


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_sampled_totals_are_within_five_percent(spawn, allocator):
    target = start(spawn, "heap_known", "bulk", allocator=allocator)
    with recording(spawn, target.pid):
        ledger = json.loads(target.ask(120))
    seen = measured(ledger)
    for name, part in ledger.items():
        assert seen[name]["allocated"] == pytest.approx(part["allocated"], rel=0.05)
        assert seen[name]["live"] == pytest.approx(part["live"], rel=0.05)
    assert seen["bulk_tiny"] == pytest.approx(ledger["bulk_tiny"], rel=0.05)
    assert seen["bulk_huge"] == ledger["bulk_huge"]


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_new_counts_once_even_after_one_threw_and_through_exit(spawn, allocator):
    recorder = spawn(CLI, "record", "-e", "heap", *EXACT, "-o", TRACE, "--", "env",
                     program("heap_operators"), env=environment(allocator))
    ledger = json.loads(recorder.communicate(b"100\n", DEADLINE)[0].splitlines()[1])
    assert recorder.returncode == 0
    assert measured(ledger, options=("--exclude", "provoke")) == ledger
    assert not any("operator new" in stack[-1] for stack in folded(TRACE))


def test_a_process_without_the_agent_is_recorded(spawn):
    target = start(spawn, "heap_known", prefix=())
    with recording(spawn, target.pid, *EXACT):
        ledger = json.loads(target.ask(20))
    assert measured(ledger) == ledger


@pytest.mark.parametrize("name, preload", [("heap_known", program("heap_wrapper.so")),
                                           ("heap_known_wrapped", "")], ids=["shared", "inside"])
def test_a_wrapper_of_malloc_doubles_nothing(spawn, name, preload):
    target = spawn(CLI, "run", "--", program(name), "bulk", env={"LD_PRELOAD": preload})
    assert target.line() == "ready"
    with recording(spawn, target.pid):
        ledger = json.loads(target.ask(120))
    assert measured(ledger)["bulk_tiny"] == pytest.approx(ledger["bulk_tiny"], rel=0.05)


def test_a_shared_allocator_of_the_programs_own_is_seen(spawn):
    target = spawn(CLI, "run", "--", program("heap_habits"),
                   env={"LD_PRELOAD": program("libheap_tagged.so")})
    assert target.line() == "ready"
    with recording(spawn, target.pid, *EXACT):
        assert target.ask("open heap_plugin_tagged.so") == "done"
        ledger = json.loads(target.ask("work"))
    assert measured(ledger) == ledger


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_library_loaded_late_is_seen_from_its_constructor_on(spawn, allocator):
    target = start(spawn, "heap_habits", allocator=allocator)
    with recording(spawn, target.pid, *EXACT):
        for _ in range(3):
            assert target.ask("open heap_plugin.so") == "done"
            once = json.loads(target.ask("work"))["plugin_work"]
            assert target.ask("close") == "done"
    assert measured(["plugin_work", "plugin_begin"]) == {
        "plugin_work": {measure: 3 * value for measure, value in once.items()},
        "plugin_begin": {"allocated": 999, "allocations": 3, "live": 0}}


def test_a_deep_bound_library_keeps_its_own_allocator(spawn):
    target = start(spawn, "heap_habits")
    assert target.ask("deep heap_plugin_tagged.so") == "done"
    with recording(spawn, target.pid, *EXACT):
        ledger = json.loads(target.ask("work"))
    assert measured(ledger) == ledger
    assert json.loads(target.ask("work")) == ledger
    assert target.ask("close") == "done"


def test_an_allocator_loaded_late_is_found_and_told_of(spawn):
    target = start(spawn, "heap_habits")
    with recording(spawn, target.pid, *EXACT):
        assert target.ask("deep heap_plugin_tagged.so") == "done"
        wait_until(lambda: target.ask("hooked malloc") == "yes", "the allocator to be found")
        ledger = json.loads(target.ask("work"))
    assert measured(ledger) == ledger
    assert "libheap_tagged.so" in profattach_json("report", TRACE)["notes"][0]


def test_malloc_inside_the_executable_is_refused(spawn):
    target = spawn(CLI, "run", "--", program("heap_known_inside"))
    assert target.line() == "ready"
    done = profattach("record", target.pid, "-e", "heap", "-o", TRACE, status=7)
    assert "has its own malloc" in done.stderr
    assert json.loads(target.ask(0))


@pytest.mark.parametrize("name, words", [("heap_hidden", "calls no shared allocator"),
                                         ("heap_hidden_partly", "jemalloc is linked into")])
def test_an_allocator_that_cannot_be_seen_is_told_of(name, words):
    profattach("record", "-e", "heap", *EXACT, "-o", TRACE, "--", program(name))
    assert words in profattach("report", TRACE).stdout


def test_another_namespace_is_told_of(spawn):
    target = start(spawn, "heap_habits")
    assert target.ask(f"apart {program('heap_plugin.so')}") == "done"
    with recording(spawn, target.pid, *EXACT):
        assert json.loads(target.ask("work"))
    assert "dlmopen" in profattach_json("report", TRACE)["notes"][0]


def test_a_recording_with_no_allocation_says_so(spawn):
    target = start(spawn, "heap_known")
    with recording(spawn, target.pid):
        pass
    assert "no allocation was recorded" in profattach("report", TRACE).stdout


def test_a_command_that_ends_before_its_first_sample_gets_advice():
    profattach("record", "-e", "heap", "--heap-sample", "4G", "-o", TRACE, "--",
               program("heap_hidden"))
    assert "--heap-sample 1" in profattach("report", TRACE).stdout


def test_blocks_traded_between_threads_are_no_leaks(spawn):
    recorder = spawn(CLI, "record", "-e", "heap", *EXACT, "-o", TRACE, "--", program("heap_storm"),
                     "traders")
    recorder.communicate(b"600\n", DEADLINE)
    assert recorder.returncode == 0
    seen = measured(["trade"])["trade"]
    assert seen["allocations"] > 300_000 and seen["live"] == 0
    assert profattach_json("report", TRACE)["dropped"] == 0


def test_profilers_and_providers_combine_and_every_format_shows_the_heap(spawn):
    target = start(spawn, "heap_known_provider", "bulk", prefix=())
    with recording(spawn, target.pid, "--providers", "Acme-Shop", profilers="cpu,wall,heap"):
        ledger = json.loads(target.ask(120))
    summary = profattach_json("report", TRACE)["measures"]
    assert all(summary[name]["total"] > 0 for name in
               ("cpu", "wall", "allocated", "allocations", "live", "peak"))
    assert summary["live"]["total"] == pytest.approx(ledger["bulk_leak"]["live"], rel=0.05)
    assert summary["peak"]["total"] >= summary["live"]["total"]

    def report(kind):
        profattach("report", TRACE, "--format", kind, "-o", kind)
        return Path(kind).read_bytes()
    for kind in "top", "html", "speedscope":
        text = report(kind).decode()
        assert all(summary[name]["title"] in text
                   for name in ("allocated", "allocations", "live", "peak")), kind
    pprof = gzip.decompress(report("pprof"))
    assert all(name in pprof for name in (b"allocated", b"allocations", b"live", b"peak"))
    assert any(event["ph"] == "C" for event in json.loads(report("chrome"))["traceEvents"])
    events = Counter(json.loads(line)["event"] for line in report("jsonl").splitlines())
    assert events["restocked"] == 120 and events["alloc"] > events["free"] > 0
    assert total(folded(TRACE, "--measure", "peak")) == summary["peak"]["total"]


def test_stock_redis_shows_where_its_memory_goes(need, spawn):
    port = free_port()
    client = ["-h", "127.0.0.1", "-p", str(port)]

    def used_memory():
        info = subprocess.check_output([need("redis-cli"), *client, "info", "memory"], text=True)
        return int(info.split("used_memory:")[1].split()[0])

    server = spawn(CLI, "run", "--", need("redis-server"), "--port", port, "--bind", "127.0.0.1",
                   "--save", "")
    wait_until(lambda: "Ready to accept" in server.line(), "redis")
    before = used_memory()
    with recording(spawn, server.pid):
        subprocess.run([need("redis-benchmark"), *client, "-t", "set", "-n", "200000", "-P", "64",
                        "-r", "100000000", "-d", "1000", "-q"], check=True, capture_output=True)
    live = folded(TRACE, "--measure", "live")
    print(total(live), used_memory() - before, live.most_common(4))
    # Redis counts whole size classes, not the sizes that it asked for.
    assert total(live) == pytest.approx(used_memory() - before, rel=0.15)
    assert total(live, "createStringObject") > 0.8 * total(live)
    assert total(live, "dbAdd") > 0
