"""Whom a load reaches, and the words with which it refuses the rest."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.loading import attach, children, has_agent, proc, record, refusal, start
from support import AGENT, ROOT, as_user, profattach, profattach_json, program, wait_until

PLACED = program("load_placed")
OWNER, STRANGER = 61001, 61002
LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")
LOADER = Path("/lib64/ld-linux-x86-64.so.2")
WAITER = 'int puts(), fflush(), pause(); int main() { puts("ready"); fflush(0); pause(); }'


@pytest.fixture
def placed(open_folder, monkeypatch):
    """The target where every user can run it, in a folder that every user can write to."""
    monkeypatch.chdir(open_folder)
    return shutil.copy(PLACED, open_folder)


def user(uid, installed):
    return {"prefix": as_user(uid), "cli": installed / "bin" / "profattach"}


def test_doctor_passes_a_plain_process_and_touches_nothing(spawn):
    target = start(spawn, PLACED, "plain")
    wait_until(lambda: "sleeping" in proc(target.pid, "status"), "the target to block")
    before = proc(target.pid, "maps"), proc(target.pid, "schedstat")
    reply = profattach_json("doctor", target.pid)
    assert reply["ok"] and {check["result"] for check in reply["checks"]} == {"ok"}
    assert (proc(target.pid, "maps"), proc(target.pid, "schedstat")) == before


def test_loading_checks_do_not_block_where_an_agent_listens(spawn, need):
    target = start(spawn, need("strace"), "-o", "/dev/null", "-E", f"LD_PRELOAD={AGENT}", PLACED,
                   "plain")
    wait_until(lambda: profattach_json("doctor", children(target.pid)[0], status=None)["listens"],
               "the agent")
    assert "not needed" in profattach("doctor", children(target.pid)[0]).stdout


@pytest.mark.parametrize("with_proc", [True, False])
def test_a_chroot_with_none_of_our_files_is_reached_and_left_clean(spawn, root, with_proc):
    os.makedirs("jail/tmp")
    os.mkdir("jail/proc")
    target = start(spawn, "unshare", "--mount", "--pid", "--fork",
                   *(["--mount-proc=proc"] if with_proc else []), PLACED, "chroot", cwd="jail")
    pid = children(target.pid)[0]
    record(pid)
    assert ("memfd:libprofattach-agent" in proc(pid, "maps")) == with_proc and has_agent(pid)
    assert not list(Path("jail/tmp").glob("libprofattach*"))
    assert target.ask() == "left"


def test_a_user_namespace_with_a_private_tmp_is_reached(spawn, root, placed):
    target = start(spawn, *as_user(OWNER), "unshare", "-Urmnpf", "--mount-proc", "sh", "-c",
                   f"exec 3<{placed}; mount -t tmpfs none /tmp && exec /proc/self/fd/3 plain")
    attach(children(target.pid)[0])
    assert target.ask() == "left"


def test_the_owner_and_root_get_in_and_a_third_user_does_not(spawn, root, placed, installed):
    for options in (user(OWNER, installed), {}):
        target = start(spawn, *as_user(OWNER), placed, "plain")
        assert "another user" in refusal(target.pid, 4, **user(STRANGER, installed))
        record(target.pid, **options)
        os.unlink("t.nettrace")
        assert target.ask() == "left"


def test_an_agent_file_that_the_target_may_not_read_is_handed_over(spawn, root, placed, installed,
                                                                   tmp_path):
    private = shutil.copytree(installed, tmp_path / "private")
    private.chmod(0o700)
    target = start(spawn, *as_user(OWNER), placed, "plain")
    record(target.pid, cli=private / "bin" / "profattach")
    assert "memfd:libprofattach-agent" in proc(target.pid, "maps")


@pytest.mark.parametrize("extra, mode, words", [
    (["--inh-caps=+net_raw", "--ambient-caps=+net_raw"], "plain", "cap_net_raw"),
    ([], "undumpable", "not dumpable"), ([], "errno-filter", "may not read")])
def test_the_owner_is_refused_by_name(spawn, root, placed, installed, extra, mode, words):
    target = start(spawn, *as_user(OWNER), *extra, placed, mode)
    assert words in refusal(target.pid, 4, **user(OWNER, installed))
    record(target.pid)
    assert target.ask() == "left"


def test_a_filter_that_kills_is_found_first(spawn, root):
    target = start(spawn, PLACED, "kill-filter")
    assert "timer_create" in refusal(target.pid, 4) and not has_agent(target.pid)
    assert target.ask() == "left"
    record(start(spawn, PLACED, "other-filter").pid)


@pytest.mark.parametrize("mode, status", [("errno-filter", "0"), ("kill-filter", "4")])
def test_a_filter_shared_with_the_caller_is_tried_out(spawn, root, placed, installed, mode, status):
    sleeper = shutil.copy(program("load_busy"), Path.cwd())
    shell = start(spawn, *as_user(OWNER), placed, mode, "sh", "-c",
                  f"{sleeper} - sleep & read go; "
                  f"{installed}/bin/profattach record $! -d 1ms --timeout 30s -o t.nettrace >&2; "
                  "echo $?; kill $!; wait")
    assert (shell.ask(), shell.line()) == (status, "ok 0")


def test_a_process_that_may_start_no_thread_says_so(spawn, root, placed):
    target = start(spawn, *as_user(OWNER), placed, "no-threads")
    assert "cannot start the agent's threads" in attach(target.pid, status=1).stderr
    assert target.ask() == "left"


def test_yama_is_named(spawn, root, placed, installed):
    """The setting is stood in for, in a private mount namespace, beside a real denial."""
    target = start(spawn, *as_user(OWNER), placed, "plain")
    script = ("mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama && "
              "echo 1 > /proc/sys/kernel/yama/ptrace_scope && touch closed && chmod 0 closed && "
              f'mount --bind closed /proc/{target.pid}/mem && exec "$@"')
    options = user(OWNER, installed)
    options["prefix"] = ["unshare", "--mount", "sh", "-c", script, "-", *options["prefix"]]
    assert re.search("Yama.*profattach run", refusal(target.pid, 4, **options))


def test_the_variable_that_disables_the_agent_is_respected(spawn):
    target = start(spawn, PLACED, "plain", env={"PROFATTACH_DISABLE": 1})
    assert "PROFATTACH_DISABLE" in refusal(target.pid, 4)


def test_a_stopped_process_and_a_zombie_are_named(spawn):
    target = start(spawn, PLACED, "plain")
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: "stopped" in proc(target.pid, "status"), "the stop")
    assert "stopped by a signal" in refusal(target.pid, 6)
    target.kill()
    wait_until(lambda: "zombie" in proc(target.pid, "status"), "the end")
    assert "zombie" in refusal(target.pid, 3)


def test_a_thread_id_is_named(spawn):
    target = start(spawn, program("load_busy"), "", "sleep", "sleep")
    thread = (set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)}).pop()
    assert "is a thread" in refusal(thread, 3)


def test_a_frozen_process_is_named(spawn, root):
    mount = next(path for path in map(Path, ("/sys/fs/cgroup/unified", "/sys/fs/cgroup"))
                 if (path / "cgroup.procs").exists())
    target = start(spawn, PLACED, "plain")
    group = mount / proc(target.pid, "cgroup").split("0::/")[1].strip() / f"frozen-{target.pid}"
    group.mkdir()
    try:
        (group / "cgroup.procs").write_text(str(target.pid))
        (group / "cgroup.freeze").write_text("1")
        wait_until(lambda: "frozen 1" in (group / "cgroup.events").read_text(), "the freeze")
        assert "frozen" in refusal(target.pid, 6)
    finally:
        target.kill()
        target.wait()
        group.rmdir()


def test_a_debugger_and_a_tracer_are_named(spawn, need):
    debugger = spawn(need("gdb"), "-q", "-nx", "-ex", "break main", "-ex", "run plain", PLACED)
    wait_until(lambda: "Breakpoint 1," in debugger.line(), "the breakpoint")
    assert re.search(r"held stopped by a debugger.*gdb", refusal(children(debugger.pid)[0], 6))
    tracer = start(spawn, need("strace"), "-o", "/dev/null", PLACED, "plain")
    assert re.search(r"already traced.*strace.*profattach run", refusal(children(tracer.pid)[0], 4))


@pytest.mark.parametrize("compiler, words", [
    ("gcc -static", "statically linked"), ("gcc -static-pie", "statically linked"),
    ("gcc -m32", "32-bit"), ("musl-gcc", "musl"), ("go", "Go program without cgo")])
def test_a_program_that_cannot_take_the_agent_is_named(spawn, need, compiler, words):
    tool, *flags = compiler.split()
    if tool == "go":
        Path("w.go").write_text('package main\nimport "os"\nfunc main() { '
                                'os.Stdout.WriteString("ready\\n"); os.Stdin.Read([]byte{0}) }')
        subprocess.run([need(tool), "build", "-o", "w", "w.go"], check=True,
                       env={**os.environ, "CGO_ENABLED": "0"})
    else:
        subprocess.run([need(tool), *flags, "-w", "-xc", "-", "-o", "w"], input=WAITER.encode(),
                       check=True)
    said = refusal(start(spawn, "./w").pid, 5)
    assert words in said and "profattach run" in said


def start_with_own_libc(spawn, change=lambda data: data):
    for path in (LIBC, LOADER):
        Path(path.name).write_bytes(change(path.read_bytes()))
        Path(path.name).chmod(0o755)
    return start(spawn, f"./{LOADER.name}", "--library-path", ".", PLACED, "plain")


def test_a_libc_that_was_replaced_on_disk_is_used_from_memory(spawn):
    target = start_with_own_libc(spawn)
    os.unlink(LIBC.name)
    Path(LIBC.name).write_text("something else")
    record(target.pid)
    assert target.ask() == "left"


def test_an_old_glibc_is_named(spawn):
    target = start_with_own_libc(
        spawn, lambda data: re.sub(rb"GLIBC_2\.(3[5-9]|[4-9]\d)\0", rb"GLIBC_1.\1\0", data))
    assert "too old" in refusal(target.pid, 5)


def test_every_call_of_a_load_and_a_recording_is_on_the_seccomp_list(spawn, need):
    """The agent is preloaded, since a process under strace cannot be loaded into."""
    tracer = start(spawn, need("strace"), "-ff", "-o", "calls", "-E", f"LD_PRELOAD={AGENT}",
                   PLACED, "other-filter", program("load_busy"), "", "memset")
    pid = children(tracer.pid)[0]
    record(pid, "-e", "cpu,wall,heap", "-F", "2000", duration="300ms")
    attach(pid)
    profattach("detach", pid)
    os.kill(pid, signal.SIGKILL)
    tracer.wait()
    text = "".join(path.read_text().split('"ready')[-1] for path in Path().glob("calls.*"))
    made = set(re.findall(r"^(\w+)\(", text, re.M))
    made |= set(re.findall(r"SYS_(\w+)", "".join(
        (ROOT / "trigger/load" / name).read_text()
        for name in ("errand.c", "borrow_x86_64.c", "stub_x86_64.S"))))
    listed = re.findall(r"[A-Z]\((\w+)", (ROOT / "trigger/load/calls_x86_64.c").read_text())
    assert "timer_create" in made and made - set(listed) == set()
