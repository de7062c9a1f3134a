"""Every kind of field and name in kinds.man, as both tracers record it."""

import struct
import subprocess
from pathlib import Path

import pytest
from gen.tools import KINDS, LINK, STRICT, generate, identities, lttng_events, recording, run
from support import DEADLINE, profattach_json, program, wait_until

GUID = "01020304-a5a6-0708-090a-fb0c0d0e0f10"
ODD = '../Test"*/\\Näme??/'
TIME = {"year": 2024, "month": 2, "day_of_week": 4, "day": 29, "hour": 23, "minute": 59,
        "second": 58, "milliseconds": 999}
SCALARS = {"I8": -2**7, "U8": 2**8 - 1, "I16": -2**15, "U16": 2**16 - 1, "I32": -2**31,
           "U32": 2**32 - 1, "I64": -2**63, "U64": 2**64 - 1, "Hex32": 0xabc, "Hex64": 0xdef,
           "Float": 1.5, "Double": -0.1, "Pointer": 0x1234, "Guid": GUID,
           "FileTime": 132000000000000000, "Sid": [1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0],
           "Address": list(range(16)), "Counted": [1, 2], "Narrow": "narrow", "Wide": "wide"}
TEXTS = [{"Narrow": "thé", "Wide": "é€😀", "Limit": 2, "Fixed": "abc", "Limited": "wx"},
         {"Narrow": "", "Wide": "", "Limit": 5, "Fixed": "", "Limited": ""},
         {"Narrow": "", "Wide": "\ufffdx", "Limit": -1, "Fixed": "a", "Limited": ""}]
ARRAYS = {"N": 3, "Numbers": [-1, 2, -3], "Flags": [True, False], "Last": -7}
NULL_ARRAYS = {"N": 3, "Numbers": [], "Flags": [], "Reals": [], "Blobs": [], "Last": 8}
BLOB = {"Size": 3, "Data": [0, 1, 2]}
NETTRACE = [
    ("Scalars", {**SCALARS, "Bool": True, "Time": TIME}),
    *(("Text", fields) for fields in TEXTS),
    ("Arrays", {**ARRAYS, "Reals": [1, -2, 0.5], "Guids": [GUID], "Words": ["é", "", "a\nb"],
                "Blobs": [{"Data": [0, 1, 2]}, {"Data": [3, 4, 5]}]}),
    ("Arrays", {**NULL_ARRAYS, "Guids": [], "Words": []}),
    ("JobStep_V2", {"N": 2, "Origin": {"X": -4, "Y": 2.25}, "Rows": [
        {"Name": "one", "Size": 1, "Cells": [10], "Tag": [0, 1]},
        {"Name": "three", "Size": 2, "Cells": [20, 30], "Tag": [5, 6]}]}),
    ("Blob", BLOB),
    ("Event6", {}),
    ("new", {"class": 1, "a b": 2, "a-b": 3, "a b_2": 4, 'größe ");\n#error \\': 5,
             "profattach_to": 6, "1st": {"int": 7, "uint8_t": 8, "EXIT_FAILURE": 9}}),
    ("new_enabled", {}),
    ("new", {}),
]
LTTNG = [
    ("Test_Kinds:Scalars", {**SCALARS, "Bool_": 1,
                            **{f"Time_{part}": n for part, n in TIME.items()}}),
    *(("Test_Kinds:Text", fields) for fields in TEXTS),
    ("Test_Kinds:Arrays", {**ARRAYS, "Reals": [*struct.unpack("3I", struct.pack("3f", 1, -2, 0.5))],
                           "Guids": GUID + "\n", "Words_sizes": [2, 0, 3], "Words": "é\n\na\nb\n",
                           "Blobs_sizes": [3, 3], "Blobs": [0, 1, 2, 3, 4, 5]}),
    ("Test_Kinds:Arrays", {**NULL_ARRAYS, "Guids": "", "Words_sizes": [], "Words": "",
                           "Blobs_sizes": []}),
    ("Test_Kinds:JobStep_V2", {
        "N": 2, "Origin_X": -4, "Origin_Y": 2.25, "Rows_Name_sizes": [3, 5],
        "Rows_Name": "one\nthree\n", "Rows_Size": [1, 2], "Rows_Cells_counts": [1, 2],
        "Rows_Cells": [10, 20, 30], "Rows_Tag_sizes": [2, 2], "Rows_Tag": [0, 1, 5, 6]}),
    ("Test_Kinds:Blob", BLOB),
    ("Test_Kinds:Event6", {}),
    ("x_Test_N_me_:new", {"class": 1, "a_b": 2, "a_b_2": 3, "a_b_2_2": 4, "gr_e_error_": 5,
                          "xprofattach_to": 6, "x1st_int": 7, "x1st_uint8_t": 8,
                          "x1st_EXIT_FAILURE": 9}),
    ("x_Test_N_me_:new_enabled_2", {}),
    ("x_Test_N_me_:new_2", {}),
]


def record(target, command="all", providers="*"):
    with recording(target, providers) as events:
        assert target.ask(command) == "done"
    return [(event["event"], event["fields"]) for event in events]


def blobs(*sizes):
    return [{"Size": size, "Data": [i % 251 for i in range(size)]} for size in sizes]


@pytest.fixture
def app(spawn):
    target = spawn(program("gen_kinds"))
    assert target.ask() == "done"
    return target


def test_every_kind_of_field_and_name_comes_back_from_c_and_cxx(app):
    assert record(app) == NETTRACE


def test_providers_and_events_have_the_identity_that_the_manifest_gives(app):
    record(app)

    listed = {row["name"]: row["guid"] for row in profattach_json("status", app.pid)["providers"]}
    assert listed["Test-Kinds"] == "6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31"
    assert {ODD, "time"} <= listed.keys()
    assert {row[1]: row[2:] for row in identities("events.nettrace") if row[0] == "Test-Kinds"} == {
        1: (0, 1, 1, 0), 2: (0, 2, 1 << 47 | 1, 1), 3: (0, 3, 1 << 47, 10), 4: (2, 4, 1 << 48, 11),
        5: (0, 5, 1, 0), 6: (0, 0, 0, 0)}


def test_keywords_and_levels_choose_the_events(app):
    events = record(app, providers="Test-Kinds:0x800000000000:error")

    assert {name for name, _ in events} == {"Text", "Event6"}


def test_one_call_reaches_both_tracers(lttng, traced):
    with lttng.recording("Test_Kinds:*,x_*"):
        events = record(traced(program("gen_kinds_lttng")))

    assert events == NETTRACE
    assert lttng_events(lttng.trace) == LTTNG


def test_arguments_are_evaluated_when_either_tracer_wants_the_event_and_only_then(lttng, traced):
    target = traced(program("gen_kinds_lttng"))
    answers = [target.ask("emit")]
    with lttng.recording("Test_Kinds:Blob"):
        answers.append(target.ask("emit"))
    answers.append(target.ask("emit"))
    with recording(target) as events:
        answers.append(target.ask("emit"))
    answers.append(target.ask("emit"))

    assert answers == ["done", "evaluated", "done", "evaluated", "done"]
    assert [event["fields"] for event in events] == blobs(1)
    assert lttng_events(lttng.trace) == [("Test_Kinds:Blob", *blobs(1))]


def test_payloads_of_any_size_are_whole_or_counted_as_dropped(lttng, traced):
    with lttng.recording("Test_Kinds:*"):
        events = record(traced(program("gen_kinds_lttng")), "sizes")

    kept = [0, 250, 251, 2040, 2041, 61434]
    assert [fields for _, fields in events] == blobs(*kept, 1)
    assert profattach_json("report", "events.nettrace", "--format", "summary")["dropped"] == 2
    assert [fields for _, fields in lttng_events(lttng.trace)] == blobs(*kept, 61435, 1)
    assert "discarded" in run("babeltrace2", lttng.trace).stderr


def test_lttng_filters_on_fields_and_levels(lttng, traced):
    lttng.command("create", "test", f"--output={lttng.trace}")
    for rule in (["Test_Kinds:Text", "--filter", 'Wide == "é*" || Limit < 0'],
                 ["Test_Kinds:Arrays", "--filter", "Numbers[2] == -3 && Last == -7"],
                 ["Test_Kinds:Scalars", "--filter", 'Float == 1.5 && Double < 0 && Wide == "wide"'],
                 ["Test_Kinds:Blob", "--filter", "Size == 4"],
                 ["Test_Kinds:J*", "--loglevel-only", "INFO"],
                 ["Test_Kinds:B*", "--loglevel", "INFO"]):
        lttng.command("enable-event", "--userspace", *rule)
    lttng.command("start")

    assert traced(program("gen_kinds_lttng")).ask("all") == "done"
    lttng.command("destroy")

    assert lttng_events(lttng.trace) == [LTTNG[i] for i in (0, 1, 3, 4, 6)]


def test_an_event_sets_off_an_lttng_trigger(lttng, traced):
    lttng.command("create", "test", "--no-output")
    lttng.command("enable-event", "--userspace", "Test_Kinds:Blob")
    lttng.command("add-trigger", "--condition", "event-rule-matches", "--type=user",
                  "--name=Test_Kinds:Text", '--filter=Fixed == "abc"', "--capture=Wide",
                  "--action", "start-session", "test")
    target = traced(program("gen_kinds_lttng"))
    assert target.ask("emit") == "done"

    target.ask("all")

    wait_until(lambda: target.ask("emit") == "evaluated", "the trigger to start the session")


@pytest.mark.parametrize("library", ["absent", "present"])
def test_without_lttng_or_its_daemon_a_program_and_its_trace_are_unaffected(spawn, apart, library):
    if library == "absent":  # The loader stops at the first file of that name, and cannot load it.
        Path("liblttng-ust.so.1").touch()
    target = spawn(*apart, program("gen_kinds_lttng"), stderr=subprocess.PIPE,
                   env={"LTTNG_HOME": Path.cwd(), "LD_LIBRARY_PATH": Path.cwd()})
    assert target.ask("emit") == "done"

    maps = Path(f"/proc/{target.pid}/maps").read_text()
    assert ("liblttng-ust" in maps) == (library == "present")
    assert record(target) == NETTRACE
    assert (*target.communicate(timeout=DEADLINE), target.returncode) == (b"", b"", 0)


def test_a_library_that_shares_a_provider_with_its_program_comes_and_goes(lttng, traced):
    generate(KINDS, ".", "--lttng")
    Path("plugin.c").write_text("""#include "Test_Kinds_events.h"
        __attribute__((constructor)) static void hello(void) { Test_Kinds_Blob(1, "\\1"); }
        __attribute__((destructor)) static void bye(void) { Test_Kinds_Blob(1, "\\2"); }
        """)
    Path("host.c").write_text("""#include "Test_Kinds_events.h"
        #include <stdio.h>
        int main(int count, char **arguments) {
            for (char line[8]; count == 2 && fgets(line, sizeof(line), stdin); fflush(stdout)) {
                void *plugin = *line == 'p' ? dlopen(arguments[1], RTLD_NOW) : NULL;
                if (plugin) {
                    Test_Kinds_Blob(1, "\\3");
                    dlclose(plugin);
                    Test_Kinds_Blob(1, "\\4");
                }
                puts("done");
            }
        }
        """)
    plugin = lttng.home / "plugin.so"
    run("cc", *STRICT, "-shared", "-fPIC", "plugin.c", "-o", plugin, *LINK)
    run("cc", *STRICT, "host.c", "-o", "host", *LINK, "-ldl")

    with lttng.recording("Test_Kinds:*"):
        target = traced("host", plugin)
        events = record(target, "plugin") + record(target, "plugin")
        target.communicate(timeout=DEADLINE)

    expected = [{"Size": 1, "Data": [n]} for n in (1, 3, 2, 4) * 2]
    assert target.returncode == 0
    assert [fields for _, fields in events] == expected
    assert [fields for _, fields in lttng_events(lttng.trace)] == expected
