"""What a target offers as names cannot take the recorder's memory."""

import lzma
import os
from pathlib import Path

import pytest
from limits.capped import cap
from symbols.probing import RED, Host, copy, named, real, run, stripped

BOMB = 80 << 20


def with_xz():
    library = stripped(RED, "red.so")
    Path("zeroes.xz").write_bytes(lzma.compress(bytes(BOMB), preset=0))
    run("objcopy", "--add-section", ".gnu_debugdata=zeroes.xz", library)
    return library


def with_dwarf(packing):
    library = copy(RED, "red.so")
    Path("zeroes").touch()
    os.truncate("zeroes", BOMB)
    run("objcopy", "--update-section", ".debug_str=zeroes", library)
    run("objcopy", f"--compress-debug-sections={packing}", library)
    return library


@pytest.mark.parametrize("packing", ["xz", "zlib-gabi", "zlib-gnu"])
def test_a_small_file_that_unpacks_to_a_vast_one_is_not_unpacked(packing):
    library = with_xz() if packing == "xz" else with_dwarf(packing)
    with Host() as host:
        addresses = host.load(library)

        stacks = named(host.pid, [host.own_function, *addresses],
                       prefix=[*cap(1024), "/usr/bin/time", "--format=%M", "--output=peak"])

    assert [frames[0].unnamed for frames in stacks] == [False, True, True]
    assert int(Path("peak").read_text()) << 10 < BOMB // 2


def many_entries(file, last):
    file.write("1 1 a\n" * ((4 << 20) - 1) + last)


def many_bytes(file, last):
    file.seek((1 << 30) - len(last) - 1)
    file.write("\n" + last)


@pytest.mark.parametrize("fill", [many_entries, many_bytes])
def test_entries_of_a_perf_map_past_a_limit_are_left_out(fill):
    with Host() as host:
        code, = host.addresses("generate")
        perf_map = Path(f"/tmp/perf-{host.pid}.map")
        with perf_map.open("w") as file:
            fill(file, f"{code:x} 1 last\n")
            file.write(f"{code + 1:x} 1 late\n")
        try:
            names = real(named(host.pid, [code, code + 1], prefix=cap(768)))
        finally:
            perf_map.unlink()

    assert names == ["last", f"[jit]+{code + 1:#x}"]


def test_of_calls_inlined_past_the_limit_the_outermost_are_shown():
    calls = "".join(f"static inline __attribute__((always_inline)) void f{level}(void) "
                    f"{{ f{level + 1}(); }}\n" for level in reversed(range(200)))
    Path("deep.c").write_text(f"""
        static volatile int sink;
        static inline __attribute__((always_inline)) void f200(void) {{ sink = 1; }}
        {calls}
        void outer(void) {{ f0(); }}
        void (*const plugin_functions[])(void) = {{ outer, outer }};""")
    run("cc", "-shared", "-fPIC", "-O2", "-g", "-fcf-protection=none", "deep.c", "-o", "deep.so")

    with Host() as host:
        frames, = named(host.pid, host.load(Path("deep.so").absolute())[:1], prefix=cap(768))

    assert [frame.function for frame in reversed(frames)] == [
        "outer", *(f"f{level}" for level in range(127))]
