"""Names, inlined frames and lines come from every place that has them."""

import functools
import http.server
import os
import re
import threading
from pathlib import Path

import pytest
from support import program
from symbols.probing import (BLUE, HERE, RED, Host, base, build_id, build_plugin, copy, debug_file,
                             extent, named, read, real, run, stripped)

COPY_SUFFIX = re.compile(r"( \[clone |\.cold|\.isra|\.part|\.constprop).*")


def instructions(path):
    listing = run("objdump", "-d", "-j", ".text", "--no-show-raw-insn", path)
    return [int(address, 16) for address, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)
            if not re.search(r"nop|xchg +%ax,%ax|int3", text)]


def addr2line(path, addresses):
    text = run("addr2line", "-aifC", "-e", path, input="\n".join(map(hex, addresses)))
    for block in re.split(r"^0x\w+\n", text, flags=re.M)[1:]:
        lines = block.splitlines()
        places = [re.match(r"(.*):(\d+|\?)", line).groups() for line in lines[1::2]]
        yield [(COPY_SUFFIX.sub("", name), os.path.normpath(file), line)
               for name, (file, line) in zip(lines[::2], places)]


@pytest.mark.parametrize("build", [
    None, ("g++", "-O3", "-gdwarf-4", "-gz"), ("clang++", "-O2", "-gdwarf-4")])
def test_every_instruction_of_optimised_cpp_is_named_as_addr2line_does(spawn, need, build):
    source, path = HERE / "symbols_inlined.cpp", program("symbols_inlined")
    if build:
        path = Path("inlined").absolute()
        run(need(build[0]), *build[1:], source, "-o", path)
    target = spawn(path)
    assert target.line() == "ready"
    addresses, start = instructions(path), base(target.pid, path)

    stacks = named(target.pid, [start + address for address in addresses])

    compared, source_lines = 0, len(source.read_text().splitlines())
    for address, ours, theirs in zip(addresses, stacks, addr2line(path, addresses), strict=True):
        if theirs[0][2] in "?0":
            continue
        # In DWARF 5, addr2line 2.40 takes a sequence's first file to be the unit's own. That
        # shows as a line past the end of that file.
        if theirs[0][1] == str(source) and int(theirs[0][2]) > source_lines:
            theirs[0] = (theirs[0][0], os.path.normpath(ours[0].file), theirs[0][2])
        compared += 1
        assert [(os.path.normpath(frame.file), str(frame.line)) for frame in ours] == \
            [frame[1:] for frame in theirs], hex(address)
        assert [frame.inlined for frame in ours] == [True] * (len(ours) - 1) + [False]
        for frame, (name, _, _) in zip(ours, theirs):
            # For a function with no linkage name, addr2line gives either the bare name or, when
            # it is the innermost, the symbol of the real function.
            if not frame.inlined:
                assert frame.function == name or name.split("<")[0] in frame.function
            elif frame is not ours[0] or name != ours[-1].function:
                assert frame.function == name, hex(address)
    assert compared > 500 and max(map(len, stacks)) >= 6
    assert any(name.startswith("shop::Ledger<std::") and name.endswith("::ranked() const")
               for name in real(stacks))


def hidden_stacks(library, original=RED, **options):
    """The frames of each byte of the function that only full symbols can name."""
    with Host() as host:
        _, hidden = host.load(library)
        return named(host.pid, range(hidden, hidden + len(extent(original, "red_hidden"))),
                     **options)


def assert_fully_named(stacks):
    assert set(real(stacks)) == {"red_hidden"}
    inlined = [frames for frames in stacks if len(frames) > 1]
    lines = (HERE / "symbols_plugin.c").read_text().splitlines()
    assert inlined
    for inner, outer in inlined:
        assert (inner.function, Path(inner.file).name) == ("red_inlined", "symbols_plugin.c")
        assert "sink * 31" in lines[inner.line - 1]
        assert "NAMED(inlined)(i)" in lines[outer.line - 1]


def test_an_unnamed_function_is_one_row_and_never_takes_a_neighbours_name():
    stacks = hidden_stacks(stripped(RED, "lib red.so"))

    assert set(real(stacks)) == {f"lib red.so+{extent(RED, 'red_hidden').start:#x}"}
    assert all(frames[0].unnamed and frames[0].build_id == build_id(RED) for frames in stacks)


def test_padding_after_a_function_is_not_named_after_it():
    library, exported = stripped(RED, "red.so"), extent(RED, "red_exported")
    with Host() as host:
        start, _ = host.load(library)
        stacks = named(host.pid, [start + len(exported) - 1, start + len(exported)])

    assert real(stacks) == ["red_exported", f"red.so+{exported.stop:#x}"]


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("id_kind", ["sha1", "none"])
def test_a_debuglink_is_followed_unless_it_leads_to_another_build(folder, id_kind):
    original = build_plugin("whole.so", "red", f"-Wl,--build-id={id_kind}")
    library, debug = stripped(original, "red.so"), debug_file(original, f"{folder}/red.debug")
    run("objcopy", f"--add-gnu-debuglink={debug}", library)

    assert_fully_named(hidden_stacks(library, original))
    debug_file(BLUE, debug)
    assert all(frames[0].unnamed for frames in hidden_stacks(library, original))


def test_a_fifo_named_by_a_debuglink_or_by_dwarf_is_never_opened():
    library, debug = stripped(RED, "red.so"), debug_file(RED, "red.debug")
    run("objcopy", f"--add-gnu-debuglink={debug}", library)
    debug.unlink()
    os.mkfifo(debug)
    Path("link").write_bytes(bytes(debug) + b"\0" + b"\x11" * 20)
    sharing = copy(RED, "sharing.so")
    run("objcopy", "--add-section", ".gnu_debugaltlink=link", sharing)
    # Opening it to read would let this thread go on.
    writer = threading.Thread(target=lambda: debug.open("w").close())
    writer.start()
    try:
        assert all(frames[0].unnamed for frames in hidden_stacks(library))
        assert set(real(hidden_stacks(sharing))) == {"red_hidden"}
        assert writer.is_alive()
    finally:
        with open(debug, "rb+", buffering=0):
            writer.join()


def test_split_dwarf_gives_lines_and_no_inlined_calls():
    library = build_plugin("red.so", "red", "-gsplit-dwarf")

    stacks = hidden_stacks(library, library)

    assert {(len(frames), Path(frames[0].file).name) for frames in stacks} == \
        {(1, "symbols_plugin.c")}


def test_dwarf_that_dwz_moved_to_a_shared_file_is_found(need):
    library = build_plugin("red.so", "red")
    original = copy(library, "original.so")
    run(need("dwz"), "-m", Path("shared.debug").absolute(), library, copy(library, "twin.so"))

    assert_fully_named(hidden_stacks(library, original))


def test_minidebuginfo_names_hidden_functions_beside_the_exported(need):
    library = stripped(RED, "red.so")
    run("objcopy", "--only-keep-debug", RED, "mini")
    run("objcopy", "-S", "--keep-symbol=red_hidden", "mini")
    run(need("xz"), "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", library)
    with Host() as host:
        assert real(named(host.pid, host.load(library))) == ["red_exported", "red_hidden"]


@pytest.mark.parametrize("place", [".build-id/{0:.2}/rest.debug", "any/where/at all", "whole"])
def test_a_debug_folder_names_a_stripped_trace_later(place):
    library = stripped(RED, "red.so")
    assert all(frames[0].unnamed for frames in hidden_stacks(library))
    library.rename(copy(library, "symbols/stripped.so"))
    debug_file(BLUE, "symbols/red.so")
    os.mkfifo("symbols/fifo")
    (copy if place == "whole" else debug_file)(RED, "symbols/" + place.format(build_id(RED)))

    assert_fully_named(read("probe.nettrace", "symbols"))


def test_debuginfod_is_asked_only_when_the_user_has_configured_it(monkeypatch):
    debug_file(RED, f"served/buildid/{build_id(RED)}/debuginfo")
    library, asked = stripped(RED, "red.so"), []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *details):
            asked.append(self.path)

    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    settings = {"DEBUGINFOD_CACHE_PATH": Path("cache").absolute(), "no_proxy": "127.0.0.1"}
    with http.server.HTTPServer(("127.0.0.1", 0),
                                functools.partial(Handler, directory="served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            assert all(frames[0].unnamed for frames in hidden_stacks(library, env=settings))
            assert not Path("cache").exists()
            settings["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
            assert_fully_named(hidden_stacks(library, env=settings))
        finally:
            server.shutdown()
    assert asked == [f"/buildid/{build_id(RED)}/debuginfo"]


def test_libc_functions_get_the_names_that_programmers_call_and_their_lines():
    names = ["malloc", "free", "calloc", "read", "write", "fopen", "pthread_mutex_lock", "qsort"]
    with Host() as host:
        stacks = named(host.pid, [host.addresses(f"find {name}")[0] for name in names])

    assert real(stacks) == names
    if not stacks[0][-1].file:
        pytest.skip("libc6-dbg is not installed")
    assert stacks[0][-1].file.endswith("malloc.c")


def test_glibcs_hidden_aliases_never_show():
    with Host() as host:
        start, = host.addresses("find strtod_l")
        stacks = named(host.pid, range(start - 20000, start + 20000, 50))

    assert not [frame for frames in stacks for frame in frames if "__GI_" in frame.function]


def test_a_function_that_is_partly_inlined_into_itself_has_one_name():
    with Host() as host:
        start, = host.addresses("find write")
        stacks = named(host.pid, range(start, start + 32))

    assert {frame.function for frames in stacks for frame in frames} == {"write"}


def test_the_vdso_and_the_marks_are_named():
    with Host() as host:
        stacks = named(host.pid, [*host.addresses("vdso __vdso_clock_gettime"), 0x100, 0x110, 0x120,
                                  0x5000])

    assert real(stacks) == ["clock_gettime", "[cut]", "[too deep]", "[unsampled]", "0x5000"]
    assert stacks[0][0].module == "[vdso]"


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,now",), ("-fcf-protection", "-Wl,-z,ibtplt"),
                                   ("-fuse-ld=gold",), ("-no-pie",)])
def test_plt_stubs_are_named_as_objdump_does(flags):
    path = Path("host").absolute()
    run("cc", "-D_GNU_SOURCE", "-I", HERE.parents[1], *flags, HERE / "symbols_host.c", "-o", path)
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", run("objdump", "-d", path), re.M)
    run("strip", path)
    with Host(path=path) as host:
        start = 0 if "-no-pie" in flags else base(host.pid, path)
        stacks = named(host.pid, [start + int(address, 16) + 1 for address, _ in stubs])

    assert len(stubs) > 10 and real(stacks) == [name for _, name in stubs]
