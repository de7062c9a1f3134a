"""Names come from the file that the target really mapped, and from its own perf map."""

import contextlib
import os
import re
import shutil
from pathlib import Path

import pytest
from support import as_user, wait_until
from symbols.probing import (BLUE, HOST, PROBE, RED, Host, Probe, build_id, build_plugin, copy,
                             debug_file, extent, named, read, real, run, stripped)

NOBODY = 65534
RED_NAMES = ["red_exported", "red_hidden"]


@pytest.fixture
def as_nobody(root, open_folder):
    """Options for a Probe that has no privilege."""
    return {"prefix": as_user(NOBODY), "path": copy(PROBE, open_folder / "probe"),
            "trace": open_folder / "probe.nettrace"}


def upgrade(path, source):
    copy(source, f"{path}.new").rename(path)


def test_root_names_a_program_and_library_that_were_replaced(root):
    path, library = copy(HOST, "host"), copy(RED, "plugin.so")
    with Host(path=path) as host:
        addresses = [host.own_function, *host.load(library)]
        path.unlink()
        upgrade(library, BLUE)
        stacks = named(host.pid, addresses)

    assert real(stacks) == ["host_spin", *RED_NAMES]
    assert [frames[0].module for frames in stacks] == ["host", "plugin.so", "plugin.so"]


@pytest.mark.parametrize("flag", ["--build-id=sha1", "--build-id=none", "-zmax-page-size=0x200000"])
def test_an_ordinary_user_gets_what_memory_holds_of_a_replaced_library(as_nobody, open_folder,
                                                                       flag):
    path = copy(HOST, open_folder / "host")
    library = build_plugin(open_folder / "plugin.so", "red", f"-Wl,{flag}")
    hidden = extent(library, "red_hidden")
    with Host(*as_user(NOBODY), path=path) as host:
        exported, start = host.load(library)
        upgrade(path, BLUE)
        upgrade(library, BLUE)
        stacks = named(host.pid, [host.own_function, exported, start + 3], **as_nobody)

    assert real(stacks) == ["host_spin", "red_exported", f"plugin.so+{hidden.start:#x}"]


def test_an_ordinary_user_names_a_library_in_a_memfd(as_nobody, open_folder):
    with Host(*as_user(NOBODY), path=copy(HOST, open_folder / "host")) as host:
        addresses = host.addresses(f"memfd {copy(RED, open_folder / 'red.so')}")
        assert real(named(host.pid, addresses, **as_nobody)) == RED_NAMES


def named_after_exit(change):
    """A library's functions, first seen once its process has ended and change(path) has run."""
    library = copy(RED, "plugin.so")
    with Host() as host:
        addresses = host.load(library)
        with Probe(host.pid) as probe:
            host.kill()
            host.wait()
            change(library)
            probe.see(*addresses)
            return probe.finish()


def test_names_outlive_the_process_and_its_files():
    assert real(named_after_exit(Path.unlink)) == RED_NAMES


def test_a_file_overwritten_in_place_gives_no_false_names():
    stacks = named_after_exit(lambda path: shutil.copyfile(BLUE, path))

    assert [frames[0].unnamed for frames in stacks] == [True, True]


def test_names_are_in_the_file_before_the_recording_ends():
    with Host() as host, Probe(host.pid) as probe:
        probe.see(*host.load(RED))
        wait_until(lambda: probe.see() or real(read(probe.trace)) == RED_NAMES, "the names")


def in_own_mounts(script, *options):
    return ["unshare", "--mount", *options, "sh", "-ec", script + '; exec "$0"']


def test_files_and_debug_files_come_from_the_targets_own_mounts(root):
    copy(BLUE, "lib/plugin.so")
    stripped(RED, "inside/plugin.so")
    debug_file(RED, f"debug/debug/.build-id/{build_id(RED)[:2]}/{build_id(RED)[2:]}.debug")
    script = "mount --bind inside lib; mount --bind debug/debug /usr/lib/debug"
    with Host(*in_own_mounts(script)) as host:
        assert real(named(host.pid, host.load(Path("lib/plugin.so").absolute()))) == RED_NAMES


def test_a_library_rewritten_on_an_overlay_keeps_its_old_names(root):
    copy(RED, "lower/plugin.so")
    script = ("mkdir top merged; mount -t tmpfs none top; mkdir top/upper top/work; mount -t "
              "overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work none merged")
    library = Path("merged/plugin.so").absolute()
    with Host(*in_own_mounts(script)) as host:
        addresses = host.load(library)
        assert real(named(host.pid, addresses)) == RED_NAMES
        shutil.copyfile(BLUE, f"/proc/{host.pid}/root{library}")
        exported, hidden = real(named(host.pid, addresses))

    assert exported == "red_exported" and re.fullmatch(r"red_hidden|plugin\.so\+0x\w+", hidden)


def test_many_processes_share_their_files_descriptors():
    with contextlib.ExitStack() as stack:
        hosts = [stack.enter_context(Host()) for _ in range(40)]
        counts = []
        for some in hosts[:1], hosts:
            with Probe(*(host.pid for host in some)) as probe:
                links = [os.readlink(path) for path in Path(f"/proc/{probe.pid}/fd").iterdir()]
                counts.append(sum("libc.so" in link or "symbols_host" in link for link in links))
    assert counts == [2, 2]


def test_more_libraries_than_descriptors_are_all_named():
    whole = RED.read_bytes()
    with Host() as host:
        addresses = []
        for number in range(100):
            path = Path(f"{number}.so").absolute()
            path.write_bytes(whole.replace(bytes.fromhex(build_id(RED))[:8], b"%8d" % number))
            addresses.append(host.load(path)[1])
        stacks = named(host.pid, addresses, prefix=["prlimit", "--nofile=48"])

    assert [(frames[-1].module, frames[-1].function) for frames in stacks] == \
        [(f"{number}.so", "red_hidden") for number in range(100)]


@pytest.fixture
def jit():
    """A host with generated code at `code`, whose perf map is `map`."""
    with Host() as host:
        host.code, = host.addresses("generate")
        host.map = Path(f"/tmp/perf-{host.pid}.map")
        host.map.unlink(missing_ok=True)
        yield host
        host.map.unlink(missing_ok=True)


def test_later_entries_of_a_perf_map_win(jit):
    jit.map.write_text(f"{jit.code:x} 100 old\njunk\n\n{jit.code + 16:#x} 0x10 JS:*new a.js:1\r\n"
                       f"{jit.code + 256:X} 1 unended")

    stacks = named(jit.pid, [jit.code + offset for offset in (16, 0, 31, 32, 256, 257)])

    assert real(stacks) == ["JS:*new a.js:1", "old", "JS:*new a.js:1", "old", "unended",
                            f"[jit]+{jit.code + 257:#x}"]


def test_generated_code_that_is_replaced_keeps_both_names(jit):
    def seen_as(name):
        probe.see(jit.code)
        return real(read(probe.trace))[-1] == name

    with Probe(jit.pid) as probe:
        probe.see(jit.code)
        with jit.map.open("a", buffering=1) as file:
            for name in "first", "second":
                file.write(f"{jit.code:x} 10 {name}\n")
                wait_until(lambda: seen_as(name), name)
        names = real(probe.finish())

    assert (names[0], names[-1]) == ("first", "second")


def test_a_perf_map_that_is_written_anew_is_read_from_its_start(jit):
    jit.map.write_text(f"{jit.code:x} 10 kept\n")
    with Probe(jit.pid) as probe:
        probe.see(jit.code, jit.code + 16)
        wait_until(lambda: probe.see() or real(read(probe.trace))[:1] == ["kept"], "the name")
        jit.map.write_text(f"{jit.code + 16:x} 10 added\n{jit.code:x} 10 kept\n")
        assert real(probe.finish()) == ["kept", "added"]


@pytest.mark.parametrize("fault", ["stranger", "stale", "link", "fifo"])
def test_a_perf_map_that_the_target_cannot_have_written_is_ignored(root, jit, fault):
    jit.map.write_text(f"{jit.code:x} 10 planted\n")
    if fault == "stranger":
        os.chown(jit.map, NOBODY, NOBODY)
    elif fault == "stale":
        os.utime(jit.map, (0, jit.map.stat().st_mtime - 600))
    else:
        elsewhere = Path(shutil.move(jit.map, "elsewhere")).absolute()
        jit.map.symlink_to(elsewhere) if fault == "link" else os.mkfifo(jit.map)

    assert named(jit.pid, [jit.code])[0][0].unnamed


def test_a_perf_map_is_found_by_the_inner_pid_in_the_targets_own_tmp(root):
    script = f"exec 3<{HOST}; mount -t tmpfs none /tmp"
    with Host(*in_own_mounts(script, "--pid", "--fork"), path="/dev/fd/3") as host:
        pid, = run("pgrep", "-P", host.pid).split()
        code, = host.addresses("generate")
        Path(f"/proc/{pid}/root/tmp/perf-1.map").write_text(f"{code:x} 10 contained\n")
        assert real(named(pid, [code])) == ["contained"]
