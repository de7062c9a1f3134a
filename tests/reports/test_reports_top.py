"""top, summary and folded on traces with known contents."""

import re

import pytest
from reports.composer import MS, STOPPED, UNINTERRUPTIBLE, WAITING, Trace, everything
from support import folded, profattach, profattach_json, total


def table(trace, *arguments, measure="cpu", side="functions", unit=MS):
    rows = profattach_json("report", trace, *arguments)["measures"][measure][side]
    return [(row["function"], row["self"] / unit, row["total"] / unit) for row in rows]


@pytest.fixture
def shop():
    trace = Trace().cpu("main;parse;walk;walk;walk", 40).cpu("main;parse", 10)
    return trace.cpu("main;send;walk;copy", 20).cpu("main;send", 30, tid=2).save()


def test_top_ranks_by_self_and_counts_recursion_once(shop):
    assert table(shop) == [("walk", 40, 60), ("send", 30, 50), ("copy", 20, 20),
                           ("parse", 10, 50), ("main", 0, 100)]
    text = profattach("report", shop).stdout
    assert re.search(r"40\.0% +40\.0 ms +60\.0% +60\.0 ms +shop +walk\n", text)
    assert "Command:  shop --open" in text and "CPU time: 100 ms in 4 samples" in text


def test_rows_can_be_limited_and_ranked_by_total(shop):
    assert table(shop, "--by-total", "--limit", "2") == [("main", 0, 100), ("walk", 40, 60)]


def test_of_callers_that_tie_the_nearest_to_the_leaf_comes_first():
    path = Trace().cpu("_start;main;serve;parse;grow;allocate").save()
    assert [row[0] for row in table(path, "--limit", "3")] == ["allocate", "grow", "parse"]


def test_a_limit_of_zero_shows_every_function():
    trace = Trace()
    for number in range(50):
        trace.cpu(f"f{number}")
    path = trace.save()
    assert [len(table(path, *limit)) for limit in ([], ["-n", "0"])] == [20, 50]


def test_callers_and_callees_get_the_time_that_passes_through_them(shop):
    assert table(shop, "--function", "walk") == [("walk", 40, 60)]
    assert table(shop, "--function", "walk", side="callers") == [
        ("walk", 40, 40), ("parse", 0, 40), ("send", 0, 20)]
    assert table(shop, "--function", "walk", side="callees") == [("walk", 40, 40), ("copy", 20, 20)]
    assert re.search(r"Called by\n.*walk\n.*parse\n.*send\n\n.*Calls\n",
                     profattach("report", shop, "--function", "walk").stdout)


def test_a_function_is_found_by_a_part_that_only_it_has():
    trace = Trace().cpu(["Cart::add(int)"]).cpu(["Cart::add_all()"]).cpu(["padding"]).save()
    for part in "add", "Cart::add", "ADD(INT", "shop!Cart::add(int)":
        assert table(trace, "--function", part) == [("Cart::add(int)", 1, 1)]
    assert "several" in profattach("report", trace, "--function", "Cart", status=2).stderr
    assert "no stack has" in profattach("report", trace, "--function", "pay", status=1).stderr


def test_lines_and_inlined_functions_are_shown():
    trace = Trace().cpu("main:3;parse:10>peek:4", 3).cpu("main:3;parse:11", 2).save()
    assert folded(trace) == {("main", "parse", "peek"): 3000, ("main", "parse"): 2000}
    rows = profattach_json("report", trace, "--lines")["measures"]["cpu"]["functions"]
    assert [(row["file"], row["line"], row["self"]) for row in rows[:2]] == [
        ("/src/peek.c", 4, 3 * MS), ("/src/parse.c", 11, 2 * MS)]
    assert "parse (parse.c:11)" in profattach("report", trace, "--lines").stdout


def test_rate_unsampled_time_and_cut_stacks_are_told():
    trace = Trace()
    for _ in range(18):
        trace.cpu("main", 4)
    path = trace.cpu("[cut];lost", 4).cpu("[too deep];deep", 4).cpu("[unsampled]", 20).save()
    assert ("100 ms in 21 samples at 250 Hz; 20.0 ms (20.0%) unsampled; 8.0% on cut stacks"
            in profattach("report", path).stdout)


def test_a_sample_with_no_stack_keeps_its_time():
    assert folded(Trace().cpu([], 2).save()) == {("[no stack]",): 2000}


def test_thread_time_lasts_until_the_threads_next_sample_and_is_not_called_cpu_time():
    trace = Trace().managed_sample("a", at=MS).managed_sample("c", at=2 * MS, tid=2)
    trace.managed_sample("b", at=4 * MS).managed_sample("last", at=5 * MS)
    path = trace.managed_sample("last", at=9 * MS, tid=2).save()
    assert folded(path) == {("a",): 3000, ("b",): 1000, ("c",): 7000}
    assert folded(path, "--from", "3ms", "--to", "6ms") == {
        ("a",): 1000, ("b",): 1000, ("c",): 3000}
    assert "Thread time (running or blocked; not CPU time)" in profattach("report", path).stdout


def test_wall_time_splits_running_from_waiting():
    trace = Trace().wall("main;work", 5).wall("main;poll", 20, WAITING, "epoll_wait")
    path = trace.wall("main;load", 3, UNINTERRUPTIBLE, "read").wall("main", 2, STOPPED).save()
    waits = {("main", "poll", "[waiting in epoll_wait]"): 20000, ("main", "[stopped]"): 2000,
             ("main", "load", "[uninterruptible in read]"): 3000}
    assert folded(path) == {("main", "work"): 5000, **waits}
    assert folded(path, "--measure", "waiting") == waits
    assert folded(path, "--measure", "running") == {("main", "work"): 5000}
    assert "5.00 ms running, 25.0 ms waiting" in profattach("report", path).stdout


def test_heap_measures_follow_the_blocks():
    trace = Trace().alloc("cache", 1, 100).alloc("burst", 2, 64, 640).alloc("empty", 3, 0)
    trace.free(2).free(99).free(1, pid=200).alloc("late", 2, 30)
    path = trace.alloc("reused", 2, 7).save()

    def values(measure):
        return {stack[0]: value for stack, value in folded(path, "--measure", measure).items()}
    assert values("allocated") == {"cache": 100, "burst": 640, "late": 30, "reused": 7}
    assert values("allocations") == {"cache": 1, "burst": 10, "empty": 1, "late": 1, "reused": 1}
    assert values("live") == values("leaks") == {"cache": 100, "reused": 7}
    assert values("peak") == {"cache": 100, "burst": 640}
    assert folded(path) == folded(path, "--measure", "HEAP") == folded(path, "-m", "allocated")


def test_top_shows_each_kind_that_the_trace_has():
    top = profattach_json("report", everything())
    assert top["measure"] == "cpu"
    assert {name: measure["total"] for name, measure in top["measures"].items()} == {
        "cpu": 42 * MS, "wall": 25 * MS, "allocated": 180, "allocations": 11, "live": 80,
        "peak": 180, "events": 1}
    assert list(profattach_json("report", everything(), "-m", "live")["measures"]) == ["live"]
    assert folded(everything(), "-m", "events") == {("[event Shop/placed]", "main", "order"): 1}


def test_summary_counts_each_kind_of_event_and_shows_notes():
    trace = Trace().note("the allocator is hidden").note("the allocator is hidden")
    for number in range(1500):
        trace.event("Shop", "placed", 7, tid=1 + number % 3)
    path = trace.save()
    summary = profattach_json("report", path, "--format", "summary")
    assert (summary["events"], summary["dropped"], summary["complete"]) == (1504, 0, True)
    assert summary["counts"][0] == {"provider": "Shop", "event": "placed", "id": 7, "count": 1500}
    assert [thread["tid"] for thread in summary["threads"]] == [1, 2, 3]
    assert (summary["duration_ns"], summary["notes"]) == (1502 * MS, ["the allocator is hidden"])
    assert re.search(r"1,500 +7 +Shop/placed", profattach("report", path, "-f", "summary").stdout)
    text = profattach("report", path).stdout
    assert "the allocator is hidden" in text and "No samples" in text


def test_folded_merges_threads_unless_roots_are_asked_for():
    trace = Trace()
    trace.thread(1, "main")
    path = trace.cpu("f").cpu("f", tid=2).save()
    assert profattach("report", path, "--format", "folded").stdout == "f 2000\n"
    assert folded(path, "--roots") == {("shop (pid 100)", "main (tid 1)", "f"): 1000,
                                       ("shop (pid 100)", "thread (tid 2)", "f"): 1000}


def test_folded_loses_nothing_to_rounding():
    trace = Trace()
    for number in range(100):
        trace.cpu(f"f{number}", 0.0014)
    assert total(folded(trace.save())) == 140


def test_diff_ranks_by_the_change_in_share():
    old = Trace().cpu("main;steady", 50).cpu("main;gone", 40).cpu("main;worse", 10).save("old")
    new = Trace().cpu("main;steady", 100).cpu("main;worse", 80).cpu("main;fresh", 20).save("new")
    cpu = profattach_json("report", new, "--diff", old)["measures"]["cpu"]
    assert (cpu["old_total"], cpu["total"]) == (100 * MS, 200 * MS)
    assert [(row["function"], row["old_self"] / MS, row["self"] / MS)
            for row in cpu["functions"]] == [
        ("gone", 40, 0), ("worse", 10, 80), ("fresh", 0, 20), ("steady", 50, 100), ("main", 0, 0)]
    assert re.search(r"\+30\.0 +10\.0% +10\.0 ms +40\.0% +80\.0 ms +shop +worse",
                     profattach("report", new, "--diff", old).stdout)
    refusal = profattach("report", new, "--diff", old, "--format", "pprof", status=2)
    assert "top or html" in refusal.stderr
