"""The exports, read by their real consumers where those can run here."""

import gzip
import json
import math
import os
import pty
import re
import subprocess
import zipfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from reports.composer import MS, START, Trace, everything
from support import BUILD, CLI, DEADLINE, folded, profattach, profattach_json, total
from support.dotnet import dotnet_env, dotnet_tool

SPEEDSCOPE_VERSION = "1.25.0"
FORMATS = ["top", "summary", "folded", "html", "speedscope", "pprof", "chrome", "jsonl",
           "nettrace4"]
HOSTILE = [b"</script>", b"a;b", b"line\nbreak 5", b"\x1b[2Jwipe", b'q"uo\\te', b"bad\xff\xc0",
           "left\u202eright".encode(), b"worker 2"]


def export(trace, format_, *arguments):
    profattach("report", trace, "--format", format_, "-o", "export", *arguments)
    return Path("export").read_bytes()


def strict_json(data):
    return json.loads(data.decode(), parse_constant=lambda word: pytest.fail(f"{word} in JSON"))


def jsonl(trace):
    return [strict_json(line) for line in export(trace, "jsonl").split(b"\n")[:-1]]


@pytest.fixture(scope="session")
def pprof(need):
    go = need("go")

    def run(trace, *options):
        export(trace, "pprof")
        done = subprocess.run([go, "tool", "pprof", "-symbolize=none", *options, "export"],
                              capture_output=True, text=True, timeout=DEADLINE)
        assert done.returncode == 0, done.stderr
        return done.stdout
    return run


def pprof_total(pprof, trace, measure, unit):
    top = pprof(trace, "-top", f"-sample_index={measure}", f"-unit={unit}")
    return int(re.search(r"of (\d+)\w* total", top)[1])


@pytest.fixture(scope="session")
def speedscope(need):
    jsonschema = pytest.importorskip("jsonschema")
    home = BUILD / f"speedscope-{SPEEDSCOPE_VERSION}"
    schema = home / "node_modules/speedscope/dist/release/file-format-schema.json"
    if not schema.exists():
        done = subprocess.run([need("npm"), "install", "--ignore-scripts", "--no-audit",
                               "--no-fund", "--prefix", home, f"speedscope@{SPEEDSCOPE_VERSION}"],
                              capture_output=True, text=True, timeout=10 * DEADLINE)
        if done.returncode:
            pytest.skip(f"npm could not fetch speedscope: {done.stderr.strip()[:300]}")
    validator = jsonschema.Draft7Validator(json.loads(schema.read_text()))

    def read(trace, *arguments):
        """The (stack, weight) samples of each profile, by its name."""
        file = strict_json(export(trace, "speedscope", *arguments))
        # The validator is slow, and the rest of a long list has the shape of its start.
        validator.validate({**file, "profiles": [
            {**profile, "samples": profile["samples"][:100], "weights": profile["weights"][:100]}
            for profile in file["profiles"]]})
        names = [frame["name"] for frame in file["shared"]["frames"]]
        assert all(sum(profile["weights"]) == profile["endValue"] for profile in file["profiles"])
        return {profile["name"]: [
            (";".join(names[frame] for frame in stack), weight)
            for stack, weight in zip(profile["samples"], profile["weights"], strict=True)]
            for profile in file["profiles"]}
    return read


def slices(events):
    """(tid, stack, start, end) of each slice in milliseconds, checking that they nest."""
    open_, closed, latest = defaultdict(list), [], Counter()
    for event in events:
        if event["ph"] in "BE":
            tid, stack = event["tid"], open_[event["tid"]]
            assert event["ts"] >= latest[tid]
            latest[tid] = event["ts"]
            if event["ph"] == "B":
                stack.append(event)
            else:
                path = ";".join(begun["name"] for begun in stack)
                closed.append((tid, path, stack.pop()["ts"] / 1000, event["ts"] / 1000))
    assert not any(open_.values())
    return sorted(closed)


def test_pprof_reads_every_measure_with_the_same_total(pprof):
    trace = everything()
    measures = profattach_json("report", trace, "--format", "summary")["measures"]
    assert len(measures) == 9
    for name, measure in measures.items():
        assert pprof_total(pprof, trace, name, measure["unit"]) == measure["total"], name


def test_pprof_gets_mappings_lines_inlines_and_threads(pprof):
    trace = everything()
    raw = pprof(trace, "-raw")
    assert re.search(r"M=1 peek /src/peek.c:4 .*\n +parse /src/parse.c:10 ", raw)
    assert re.search(r"1: 0x400000/0x100000000/0x0 /opt/shop .*\[FN\]\[FL\]\[LN\]\[IN\]", raw)
    assert re.search(r"30ms .* peek \(inline\)", pprof(trace, "-top"))
    assert re.search(r"accounting for 10ms", pprof(trace, "-top", "-tagfocus=thread=worker"))


def test_speedscope_keeps_the_order_of_each_thread(speedscope):
    trace = Trace().cpu("m;a").cpu("m;a").cpu("x", 9, tid=2).cpu("m;b").cpu("m;a").save()
    assert list(speedscope(trace).items()) == [
        ("CPU time: thread (tid 2)", [("x", 9 * MS)]),
        ("CPU time: thread (tid 1)", [("m;a", 2 * MS), ("m;b", MS), ("m;a", MS)])]


def test_speedscope_holds_every_measure_with_the_chosen_one_first(speedscope):
    profiles = speedscope(everything(), "--measure", "live")
    assert list(profiles.items())[0] == ("Still-live bytes", [("main;leak", 80)])
    assert {name.split(":")[0] for name in profiles} == {
        "CPU time", "Wall time", "Running time", "Waiting time", "Allocated bytes", "Allocations",
        "Still-live bytes", "Live bytes at the peak", "Events with stacks"}


def test_speedscope_merges_a_trace_too_long_to_keep_in_order(speedscope):
    trace = Trace().cpu("a").cpu("b").cpu("c").cpu("d").cpu("e", tid=2)
    trace.say("repeat", 1_200_000, 1000)
    path = trace.save()
    profiles = speedscope(path)
    assert len(profiles["CPU time: thread (tid 1), not in time order"]) == 4
    assert sum(weight for samples in profiles.values() for _, weight in samples) == 1_200_005 * MS
    assert list(speedscope(path, "--thread", "2")) == ["CPU time: thread (tid 2)"]


def test_chrome_puts_threads_samples_and_events_on_one_timeline():
    trace = Trace()
    trace.thread(1, "main")
    trace.cpu("m;a", 4, at=4 * MS).event("Shop", "placed", at=5 * MS + 7, price=("f64", 3.5))
    trace.cpu("m;b", 4, at=8 * MS).cpu("w", 4, at=9 * MS, tid=2).cpu("m;b", 4, at=30 * MS)
    events = strict_json(export(trace.alloc("m", 1, 64).save(), "chrome"))["traceEvents"]
    assert slices(events) == [(1, "m", 0, 8), (1, "m", 26, 30), (1, "m;a", 0, 4), (1, "m;b", 4, 8),
                              (1, "m;b", 26, 30), (2, "w", 5, 9)]
    assert [(event["name"], event["ts"], event["tid"], event["args"]) for event in events
            if event["ph"] == "i"] == [("placed", 5000.007, 1, {"fields": {"price": 3.5}})]
    assert {(event["name"], event["args"]["name"]) for event in events if event["ph"] == "M"} == {
        ("process_name", "shop"), ("thread_name", "main")}
    assert [event["args"]["bytes"] for event in events if event["ph"] == "C"][-2:] == [0, 64]


def test_jsonl_gives_fields_activities_and_stacks():
    activity = "6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31"
    related = "00000000-0000-0000-0000-000000000002"
    fields = {"low": ("i64", -2 ** 63), "high": ("u64", 2 ** 64 - 1), "tenth": ("f32", 0.1),
              "third": ("f64", 1 / 3), "yes": ("bool", 1), "wide": ("utf16", "tea \U0001F375"),
              "list": ("i32s", [1, -2]), "none": ("i32s", []), "nul": ("str", "a\0b")}
    trace = Trace().event("Shop", "all", 7, "main;order", activity=activity, related=related,
                          **fields)
    trace.event("Shop", "odd", 8, a=("f64", math.nan), b=("f32", -math.inf), c=("str", b"\xff"))
    path = trace.event("Shop", "opaque", 9, payload=b"\x01\xfe").save()
    every, odd, opaque = (event for event in jsonl(path) if event["provider"] == "Shop")
    assert every == {
        "provider": "Shop", "event": "all", "id": 7, "pid": 100, "tid": 1, "time_ns": START + MS,
        "fields": {name: value for name, (_, value) in fields.items()}, "activity": activity,
        "related_activity": related, "stack": ["order", "main"]}
    assert odd["fields"] == {"a": "NaN", "b": "-Infinity", "c": "\ufffd"}
    assert (opaque["fields"], opaque["payload"]) == ({}, "01fe")


def test_hostile_text_stays_text_in_every_format(pprof, speedscope):
    everywhere = b" ".join(HOSTILE)
    trace = Trace(everywhere)
    trace.thread(1, everywhere, process=everywhere)
    for name in HOSTILE:
        trace.cpu([b"main", name])
    trace.note(everywhere).event(everywhere, everywhere, stack=HOSTILE,
                                 **{"\n\"": ("str", everywhere)})
    path = trace.wall("main", 1, 1, everywhere).save()
    names = {name.decode(errors="replace") for name in HOSTILE}

    shown = [subprocess.run([CLI, "report", path, *options], capture_output=True, check=True)
             for options in (["-f", "top"], ["-f", "summary"], ["-f", "folded", "--roots"])]
    for text in *((done.stdout + done.stderr).decode() for done in shown), pprof(path, "-raw"):
        assert not re.search("[\0-\t\v-\x1f\u202e]|^break", text, re.M)
    assert folded(path) == {("main", name): 1000 for name in [
        "</script>", "a:b", "line\\nbreak_5", "\\x1b[2Jwipe", 'q"uo\\te', "bad\ufffd\ufffd",
        "left\\u202eright", "worker_2"]}
    rows = profattach_json("report", path)["measures"]["cpu"]["functions"]
    assert {row["function"] for row in rows} >= names
    assert {stack for stack, _ in next(iter(speedscope(path).values()))} == {
        f"main;{name}" for name in names}
    timeline = strict_json(export(path, "chrome"))["traceEvents"]
    assert {event.get("name") for event in timeline} > names
    assert {name for event in jsonl(path) for name in event.get("stack", [])} > names


@pytest.mark.parametrize("format_", FORMATS)
def test_drops_and_a_missing_end_are_told_in_every_format(format_):
    trace = Trace().cpu("main")
    trace.say("dropped", trace.thread(1), 1234)
    done = profattach("report", trace.cpu("main").save(complete=False), "--format", format_)
    told = done.stdout if format_ in ("top", "summary") else done.stderr
    assert "DROPPED: 1,234 events" in told and "PARTIAL" in told


@pytest.mark.parametrize("format_", FORMATS)
def test_a_trace_with_no_events_gives_a_report(format_):
    assert profattach("report", Trace().save(), "--format", format_).stderr == ""


def test_an_empty_export_opens_in_its_viewer(pprof, speedscope):
    assert speedscope(Trace().save()) == {"CPU time": []}
    assert "cpu/nanoseconds" in pprof(Trace().save(), "-raw")


def test_a_cut_file_reports_the_whole_blocks_before_the_cut():
    trace = Trace()
    for _ in range(20):
        trace.cpu("main").say("flush", 0)
    whole = trace.save().read_bytes()
    counts = []
    for size in range(len(whole) // 4, len(whole), len(whole) // 30):
        Path("cut").write_bytes(whole[:size])
        summary = profattach_json("report", "cut", "--format", "summary")
        assert not summary["complete"] and total(folded("cut")) == summary["samples"] * 1000
        counts.append(summary["samples"])
    assert counts == sorted(counts) and len(set(counts)) > 10


@pytest.mark.parametrize("name, format_", [
    ("a.html", "html"), ("a.folded", "folded"), ("a b.TXT", "top"), ("a.json", "chrome"),
    ("a.speedscope.json", "speedscope"), ("a.pb.gz", "pprof"), ("a.pprof", "pprof"),
    ("a.jsonl", "jsonl")])
def test_the_extension_picks_the_format(name, format_):
    trace = everything()
    reply = profattach_json("report", trace, "-o", name)
    assert (reply["output"], reply["format"], reply["complete"]) == (name, format_, True)
    assert Path(name).read_bytes() == export(trace, format_)


def test_the_json_form_of_a_summary_can_go_to_a_file():
    trace = everything()
    assert strict_json(export(trace, "summary", "--json")) == profattach_json(
        "report", trace, "--format", "summary")


def test_a_failed_report_leaves_files_as_they_were():
    trace = everything()
    before = trace.read_bytes()
    os.link(trace, "same.txt")
    Path("kept.txt").write_text("earlier")
    assert "overwrite" in profattach("report", trace, "-o", "same.txt", status=2).stderr
    assert "overwrite" in profattach("report", Trace().save(), "--diff", trace, "-o", "same.txt",
                                     status=2).stderr
    assert "--format" in profattach("report", trace, "-o", "new.svg", status=2).stderr
    assert "missing" in profattach("report", "missing", "-o", "kept.txt", status=1).stderr
    assert "kept.txt" in profattach("report", "kept.txt", "-o", "new.txt", status=1).stderr
    profattach("report", trace, "--function", "absent", "-o", "kept.txt", status=1)
    assert "cannot read '.'" in profattach("report", ".", status=1).stderr
    assert "nowhere" in profattach("report", trace, "--debug-dir", "nowhere", status=None).stderr
    assert (trace.read_bytes(), Path("kept.txt").read_text()) == (before, "earlier")
    assert not list(Path().glob("new.*"))


@pytest.mark.parametrize("format_", FORMATS)
def test_a_full_disk_is_a_failure(format_):
    done = profattach("report", everything(), "-f", format_, "-o", "/dev/full", status=1)
    assert "cannot write '/dev/full'" in done.stderr and "No space" in done.stderr


@pytest.mark.parametrize("format_", FORMATS)
def test_a_write_that_fails_midway_is_told_with_its_own_reason(format_):
    trace = Trace()
    for number in range(1000):
        trace.cpu(f"main;function_{number}")
    trace.note("which is told after the last write")
    with open("/dev/full", "w") as full:
        done = subprocess.run([CLI, "report", trace.save(), "-f", format_, "-n", "0"],
                              stdout=full, stderr=subprocess.PIPE, text=True, timeout=DEADLINE)
    assert done.returncode == 1 and "standard output: No space left" in done.stderr


def test_pipes_work_at_both_ends_but_a_terminal_gets_no_binary():
    trace = everything()
    for format_ in "jsonl", "pprof":
        done = subprocess.run([CLI, "report", "-", "--format", format_, "-o", "-"], check=True,
                              input=trace.read_bytes(), capture_output=True)
        assert done.stdout == export(trace, format_)
    assert b"epoll_wait" in gzip.decompress(done.stdout)
    ours, theirs = pty.openpty()
    with open(ours), open(theirs):
        done = subprocess.run([CLI, "report", trace, "--format", "pprof"], stdout=theirs,
                              stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "binary" in done.stderr


def real_trace(shared_data, version):
    with zipfile.ZipFile(next((shared_data / "nettrace").glob(f"*core{version}*.zip"))) as archive:
        return archive.extract(archive.namelist()[0])


@pytest.mark.parametrize("version", ["2.1", "3.0", "5.0"])
def test_every_format_agrees_on_a_real_dotnet_trace(shared_data, version, pprof, speedscope):
    trace = real_trace(shared_data, version)
    summary, top = (profattach_json("report", trace, "-f", name) for name in ("summary", "top"))
    measure = top["measures"][top["measure"]]
    timed = top["measure"] == "thread-time"
    assert summary["complete"] and measure["total"] > 0 and timed == (version == "3.0")

    events = jsonl(trace)
    times = [event["time_ns"] for event in events]
    assert times == sorted(times)
    assert Counter((event["provider"], event["event"], event["id"]) for event in events) == {
        (kind["provider"], kind["event"], kind["id"]): kind["count"] for kind in summary["counts"]}
    assert total(folded(trace)) == round(measure["total"] / (1000 if timed else 1))
    assert pprof_total(pprof, trace, top["measure"], measure["unit"]) == measure["total"]
    assert measure["total"] == sum(
        weight for name, samples in speedscope(trace).items() if name.startswith(measure["title"])
        for _, weight in samples)
    spans = slices(strict_json(export(trace, "chrome"))["traceEvents"])
    assert sum(end - start for _, stack, start, end in spans if ";" not in stack) == pytest.approx(
        measure["total"] / MS if timed else 0)
    assert export(trace, "html").startswith(b"<!")


def test_thread_time_of_a_real_trace_is_what_dotnet_trace_reports(shared_data):
    trace = real_trace(shared_data, "3.0")
    top = subprocess.run([dotnet_tool("dotnet-trace"), "report", trace, "topN", "-n", "12"],
                         env=dotnet_env(), capture_output=True, text=True, check=True).stdout
    theirs = re.findall(r"^\d+\. +(\S+\(.*?) +([\d.]+)% +([\d.]+)%", top, re.M)
    ours = profattach_json("report", trace, "--limit", "0")["measures"]["thread-time"]
    assert len(theirs) >= 10
    for name, *shares in theirs:
        (row,) = (row for row in ours["functions"] if "." + name in row["function"])
        assert [100 * row[key] / ours["total"] for key in ("total", "self")] == pytest.approx(
            [float(share) for share in shares], abs=0.03), name
