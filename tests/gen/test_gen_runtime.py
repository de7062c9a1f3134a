"""The .NET runtime's own manifest, from XML to both tracers' readers."""

import codecs
from pathlib import Path

import pytest
from gen import oracle
from gen.tools import LINK, STRICT, contents, generate, identities, lttng_events, recording, run
from support import profattach_json

RUNTIME = "Microsoft-Windows-DotNETRuntime"


@pytest.fixture(scope="module")
def manifest(shared_data):
    return shared_data / "manifests" / "ClrEtwAll.man"


@pytest.fixture(scope="module")
def providers(manifest):
    return oracle.providers_of(manifest)


@pytest.fixture(scope="module")
def app(manifest, providers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    generate(manifest, folder, "--lttng")
    (folder / "app.c").write_text(oracle.program_of(providers), encoding="utf-8")
    run("cc", "-std=c11", "-O2", *STRICT, folder / "app.c", "-o", folder / "app", *LINK, "-ldl")
    return folder / "app"


@pytest.mark.parametrize("options", [[], ["--lttng"]], ids=["alone", "lttng"])
def test_its_headers_compile_without_warnings_as_c_and_cxx(manifest, need, options):
    headers = generate(manifest, "out", *options).stdout.split()
    Path("all.c").write_text("".join(f'#include "{header}"\n' * 2 for header in headers))

    assert len(headers) == 4
    for compiler, language, standard in [("gcc", "c", "c11"), ("g++", "c++", "c++11"),
                                         ("clang", "c", "c11"), ("clang++", "c++", "c++20")]:
        done = run(need(compiler), "-x", language, f"-std={standard}", "-O2", *STRICT, "-Wshadow",
                   "-Wconversion", "-c", "all.c")
        assert done.stderr == ""


def test_all_397_events_of_its_4_providers_reach_both_tracers(app, providers, lttng, traced):
    expected = [(provider.get("name"), event) for provider in providers
                for event in oracle.events_of(provider)]
    with lttng.recording("Microsoft_*"):
        target = traced(app)
        listed = profattach_json("status", target.pid)["providers"]
        with recording(target) as events:
            assert (target.ask("all"), target.ask("others")) == ("done", "done")

    assert (len(providers), len(expected)) == (4, 397)
    assert sum(provider == RUNTIME for provider, _ in expected) == 168
    assert ({(row["name"], row["guid"]) for row in listed if row["name"].startswith(RUNTIME)} ==
            {(each.get("name"), each.get("guid").strip("{}").lower()) for each in providers})
    assert ([(event["provider"], event["event"], event["id"], event["fields"]) for event in events]
            == [(provider, event.name, event.id, event.fields) for provider, event in expected])
    assert [row for row in identities("events.nettrace") if row[0].startswith(RUNTIME)] == [
        (provider, event.id, event.version, event.level, event.keywords, event.opcode)
        for provider, event in expected]
    assert lttng_events(lttng.trace) == [
        (f"{provider.replace('-', '_')}:{event.name}", event.columns)
        for provider, event in expected]


def test_it_gives_the_same_code_however_it_is_saved(manifest):
    text = manifest.read_text().replace("\n", "\r\n")
    generate(manifest, "clean", "--lttng")
    Path("saved.man").write_bytes(codecs.BOM_UTF16_LE + text.encode("utf-16-le"))

    generate("saved.man", "saved", "--lttng")

    assert contents(Path("saved")) == contents(Path("clean"))
