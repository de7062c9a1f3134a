"""What the command and the CMake helper make of good and bad manifests."""

import codecs
import random
import re
import shutil
import sys
from pathlib import Path

import pytest
from gen.tools import KINDS, LINK, STRICT, contents, generate, recording, run
from support import ROOT

TEXT = KINDS.read_text(encoding="utf-8")


def manifest_of(templates="", events=""):
    return (f'<instrumentationManifest><events><provider name="P"><templates>{templates}'
            f"</templates><events>{events}</events></provider></events></instrumentationManifest>")


def refusal(text, *options):
    """The first line of the message. Checks that there is a remedy, and no output."""
    Path("bad.man").write_text(text, encoding="utf-8")
    done = generate("bad.man", "out", *options, status=1)
    cause, remedy = done.stderr.splitlines()
    assert remedy.strip() and not done.stdout and not Path("out").exists()
    return cause


@pytest.mark.parametrize("saved", [
    codecs.BOM_UTF8 + TEXT.encode(),
    TEXT.replace("\n", "\r\n").encode(),
    TEXT.replace("UTF-8", "UTF-16").encode("utf-16"),
    codecs.BOM_UTF16_BE + TEXT.replace("\n", "\r\n").encode("utf-16-be"),
    TEXT.encode("utf-16-le"),
    TEXT.replace("UTF-8", "UTF-16").encode(),
    TEXT.replace("UTF-8", "windows-1252").encode("cp1252"),
    TEXT.replace("win:", "w:").replace("xmlns:win", "xmlns:w").replace("{6F1", "6f1").replace(
        "31}", "31").encode(),
], ids=["bom", "crlf", "utf16", "utf16-declared-utf8", "utf16-no-bom", "utf8-declared-utf16",
        "code-page", "spelling"])
def test_a_manifest_gives_the_same_code_however_it_is_saved(saved):
    Path("as saved.man").write_bytes(saved)

    generate(KINDS, "clean", "--lttng")
    generate("as saved.man", "some/new folder", "--lttng")

    assert contents(Path("some/new folder")) == contents(Path("clean"))
    assert sorted(contents(Path("clean"))) == ["Test_Kinds_events.h", "time_events.h",
                                               "x_Test_N_me__events.h"]


@pytest.mark.parametrize("good, bad, cause", [
    ('"win:Int8"', '"win:Int9"', "inType 'win:Int9' is not defined"),
    (' inType="win:Float"', "", "<data> has no inType"),
    ('count="N"', 'count="Last"', "count 'Last' names no earlier field"),
    ('length="Limit"', 'length="Wide"', "length 'Wide' is not a single integer"),
    ('count="2"', 'count="65536"', "count '65536' is not a number from 0 to 65535"),
    (' length="Size"', "", "binary field 'Data' has no length"),
    ('"win:Int8"', '"win:Int8" length="4"', "a field of 'win:Int8' cannot have a length"),
    ('<struct name="Origin">', '<struct name="E"/><struct name="Origin">', "struct 'E' is empty"),
    ('template="Blob"', 'template="Blub"', "template 'Blub' is not defined"),
    ('keywords="Low High"', 'keywords="Low Hihg"', "keyword 'Hihg' is not defined"),
    ('level="Chatty"', 'level="&#x9b;2J&#10;"', "level '\\x9b2J' is not defined"),
    ('<event value="6"', '<event value="6" opcode="Nope"', "opcode 'Nope' is not defined"),
    ('<event value="6"', '<event value="6" task="Nope"', "task 'Nope' is not defined"),
    ('<event value="6"', '<event value="5"', "event 5 version 0 is already defined on line"),
    ('<event value="6"', '<event value="6" version="256"', "version '256' is not a number"),
    ('<template tid="Blob"', '<template tid="Text"', "template 'Text' is already defined on line"),
    ("{6F1C2A9E-", "{6F1C2A9-", "is not a GUID"),
    ('<provider name="time"', f'<provider name="{"t" * 201}"', "is longer than 200 bytes"),
    ("</levels>", "</level>", "mismatched tag"),
    ('encoding="UTF-8"', 'encoding="klingon"', "its encoding is not supported"),
], ids=lambda text: re.sub(r"\W+", "-", text)[:20])
def test_a_mistake_is_reported_with_its_line_and_nothing_is_written(good, bad, cause):
    line = TEXT[:TEXT.index(good)].count("\n") + 1

    message = refusal(TEXT.replace(good, bad, 1))

    assert message.startswith(f"bad.man:{line}: error: ") and cause in message


def data(count):
    return "".join(f'<data name="{i:x<200}" inType="win:Int8"/>' for i in range(count))


def events(count, template=""):
    return "".join(f'<event value="{i}" symbol="e" template="{template}"/>' for i in range(count))


@pytest.mark.parametrize("make, cause", [
    (lambda: '<!DOCTYPE m [<!ENTITY a0 "ha">' + "".join(
        f'<!ENTITY a{i + 1} "{f"&a{i};" * 10}">' for i in range(12)) + "]><m>&a12;</m>", "DOCTYPE"),
    (lambda: " " * (16 << 20) + manifest_of(), "larger than 16 MiB"),
    (lambda: "<a>" * 100_000, "nested more than 64 deep"),
    (lambda: "<a>" + "<b/>" * 250_000, "more than 250,000 elements"),
    (lambda: manifest_of(f'<template tid="t">{data(257)}</template>'), "more than 256 fields"),
    (lambda: manifest_of(events=events(20_001)), "more than 20,000 events"),
    (lambda: manifest_of(f'<template tid="t">{data(256)}</template>', events(800, "t")),
     "more than 200,000 fields"),
    (lambda: "<events>" + "".join(f'<provider name="p{i}"/>' for i in range(257)) + "</events>",
     "more than 256 providers"),
    (lambda: manifest_of('<template tid="t">' + '<struct name="s">' * 5 + "</struct>" * 5 +
                         "</template>"), "nested more than 4 deep"),
    (lambda: "<project/>", "no <provider>"),
    (lambda: "", "no element found"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_input_past_a_limit_is_refused(make, cause):
    assert cause in refusal(make())


def test_a_name_too_long_for_lttng_is_refused_only_for_lttng():
    text = manifest_of(events=f'<event value="1" symbol="{"e" * 200}"/>')
    text = text.replace('"P"', f'"{"P" * 55}"')

    assert "that LTTng allows" in refusal(text, "--lttng")
    generate("bad.man", "out")


def test_a_template_at_the_limits_is_recorded(spawn):
    nest = '<struct name="s" count="0">' * 4 + '<data name="t" inType="win:SYSTEMTIME" count="0"/>'
    template = f'<template tid="t">{data(251)}{nest}{"</struct>" * 4}</template>'
    Path("big.man").write_text(manifest_of(template, events(1, "t")))
    Path("big.c").write_text(f"""#include "P_events.h"
        #include <stdio.h>
        int main(void) {{
            for (; getchar() != EOF; puts("done"), fflush(stdout))
                P_e({"".join(f"{i - 128}, " for i in range(251))} NULL);
        }}""")
    generate("big.man", ".")
    run("cc", *STRICT, "big.c", "-o", "big", *LINK)
    target = spawn("./big")
    assert target.ask() == "done"

    with recording(target) as recorded:
        assert target.ask() == "done"

    assert [list(event["fields"].values()) for event in recorded] == [[*range(-128, 123), []]]


def test_a_file_of_the_users_is_never_overwritten_but_our_own_are():
    generate(KINDS, ".")
    generate(KINDS, ".", "--lttng")
    Path("time_events.h").write_text("mine")
    before = contents(Path())

    done = generate(KINDS, ".", status=1)

    assert "time_events.h exists" in done.stderr and contents(Path()) == before
    assert b"liblttng-ust" in before["Test_Kinds_events.h"]


def test_a_missing_manifest_and_a_bad_folder_are_explained():
    Path("file").touch()

    assert "nope.man: error: cannot read it" in generate("nope.man", "out", status=1).stderr
    assert "cannot write to file/out" in generate(KINDS, "file/out", status=1).stderr


def test_a_manifest_with_values_swapped_about_is_refused_or_compiles(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from profattach_gen.command import main
    parts = re.split(r'(?<==")([^"]*)(?=")', TEXT.partition("-->")[2])
    values = [*parts[1::2], "", "0", "_", "to", "data", "static", "bool", "size_t", "NULL", "i"]
    generator, accepted = random.Random(1), 0
    for attempt in range(150):
        mutant = list(parts)
        for _ in range(3):
            mutant[generator.randrange(1, len(parts), 2)] = generator.choice(values)
        Path("mutant.man").write_text("".join(mutant), encoding="utf-8")
        monkeypatch.setattr(sys, "argv", ["", "mutant.man", "--lttng", "-o", str(attempt)])
        if main() == 0:
            accepted += 1
            run("cc", "-x", ("c", "c++")[accepted % 2], "-fsyntax-only", *STRICT, "/dev/null",
                *(f"-include{path}" for path in Path(str(attempt)).iterdir()))
    assert 5 < accepted < 145


def test_the_cmake_helper_of_a_moved_install_follows_the_manifest(installed, spawn):
    source, build = Path("my project"), Path("my build")
    source.mkdir()
    manifest = Path(shutil.copy(KINDS, source))
    (source / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.20)
        project(user C)
        include({installed}/lib/cmake/profattach/ProfattachGen.cmake)
        add_executable(user main.c)
        target_link_libraries(user m)
        profattach_generate(user kinds.man)
        """)
    program = """#include "PROVIDER_events.h"
        #include <stdio.h>
        int main(void) { for (; getchar() != EOF; puts("done"), fflush(stdout)) PROVIDER_Event6(); }
        """
    (source / "main.c").write_text(program.replace("PROVIDER", "Test_Kinds"))
    run("cmake", "-S", source, "-B", build, "-G", "Ninja")
    run("cmake", "--build", build)
    assert "no work to do" in run("cmake", "--build", build).stdout

    manifest.write_text(TEXT.replace("Test-Kinds", "Renamed"), encoding="utf-8")
    (source / "main.c").write_text(program.replace("PROVIDER", "Renamed"))
    run("cmake", "--build", build)
    target = spawn(build / "user")
    assert target.ask() == "done"
    with recording(target) as recorded:
        assert target.ask() == "done"

    assert [(event["provider"], event["event"]) for event in recorded] == [("Renamed", "Event6")]
    assert not list(build.glob("*/Test_Kinds_events.h"))
