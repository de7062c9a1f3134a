"""What the declarations of events.h compile to, and what they refuse."""

import json
import subprocess

import pytest
from support import ROOT, profattach, program
from support.dotnet import traceevent

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Wcast-qual", "-Werror"]
LANGUAGES = {"gcc": ["-xc", "-std=c11"], "clang": ["-xc", "-std=c11"],
             "g++": ["-xc++", "-std=c++11"], "clang++": ["-xc++", "-std=c++20"]}
POINTS = [{"x": 1, "y": 0.5}, {"x": -2, "y": 4}]
EVERY_TYPE = [
    ("bare", {}),
    ("integers", {"a": 2**8 - 1, "b": 2**16 - 1, "c": 2**32 - 1, "d": 2**64 - 1,
                  "e": -2**7, "f": -2**15, "g": -2**31, "h": -2**63}),
    ("scalars", {"single": 1.5, "twice": -2.25, "yes": True, "no": False,
                 "address": 0x123456789abc, "id": "6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31"}),
    ("texts", {"narrow": "thé 🍵", "wide": "thé 🍵", "after": 1}),
    ("texts", {"narrow": "", "wide": "", "after": 2}),
    ("texts", {"narrow": "x" * 4999, "wide": "", "after": 3}),
    ("widest", {f"f{n}": n for n in range(1, 33)}),
    ("arrays", {"data": [0, 1, 254, 255], "numbers": [7, 8, 4000000000], "flags": [True, False],
                "words": ["one", "two"], "after": 4}),
    ("arrays", {"data": [], "numbers": [], "flags": [], "words": [], "after": 5}),
    ("structs", {"origin": {"x": 3, "y": 1.25}, "points": POINTS, "after": 6}),
    ("nested", {"routes": [{"name": "out", "stops": POINTS, "closed": False},
                           {"name": "home", "stops": [], "closed": True}],
                "names": ["a", "", "ccc"], "after": 7}),
]


def compile_with(compiler, body, *flags):
    source = f'#include "tests/events/every_type.h"\n{body}\n'
    return subprocess.run([compiler, *LANGUAGES[compiler], *STRICT, *flags, "-S", "-o-", "-",
                           f"-I{ROOT}", f"-I{ROOT}/agent/include"],
                          input=source, text=True, capture_output=True)


@pytest.mark.parametrize("compiler", LANGUAGES)
def test_the_compiler_takes_right_calls_silently_and_refuses_wrong_ones(need, compiler):
    need(compiler)

    def calling(statement):
        return compile_with(compiler, f"""
            static void hear(const struct profattach_provider_change *a, void *b)
            {{ (void)a; (void)b; {statement}; }}
            PROFATTACH_PROVIDER_CALLBACK(kinds, hear, NULL);""", "-O2")
    right = calling('kinds_texts("a", u"b", 1); PROFATTACH_EMIT(kinds_bare)')
    assert (right.returncode, right.stderr) == (0, "")
    for wrong in ['kinds_texts("a", u"b")', 'PROFATTACH_EMIT(kinds_bare, 1)',
                  'PROFATTACH_EMIT(kinds_texts, 1.5, u"b", 1)', 'kinds_texts("a", "b", 1)']:
        assert calling(wrong).returncode != 0, wrong


def test_a_disabled_event_is_one_load_and_one_branch():
    code = compile_with("gcc", 'void probe(void) { kinds_texts("a", u"b", 1); }', "-O2", "-fPIC",
                        "-fstack-protector-strong", "-fcf-protection=none").stdout
    path = code.split("\nprobe:\n")[1].split("\tret")[0].splitlines()
    assert [line.split()[0] for line in path if not line.strip().startswith(".")] == [
        "movl", "testl", "jne"]


@pytest.fixture
def every_type():
    profattach("record", "--providers", "Test-Kinds", "--buffer-size", "1M", "-o", "all.nettrace",
               "--", program("events_every_type"))
    return "all.nettrace"


def kinds(events):
    return [event for event in events if event["provider"] == "Test-Kinds"]


def test_every_field_type_comes_back_through_our_reader(every_type):
    lines = profattach("report", every_type, "--format", "jsonl").stdout.splitlines()
    assert [(event["event"], event["fields"])
            for event in kinds(map(json.loads, lines))] == EVERY_TYPE


def test_traceevent_decodes_every_field_type(every_type):
    events = kinds(traceevent(every_type).events)
    widest = events[6]
    assert (widest["id"], widest["version"], widest["level"]) == (8, 3, 3)
    # TraceEvent makes a character of each UTF-8 code unit.
    events[3]["fields"]["narrow"] = events[3]["fields"]["narrow"].encode("latin-1").decode()
    assert [event["fields"] for event in events] == [fields for _, fields in EVERY_TYPE]
