"""The unwinder in real programs, and what signal-safe code may call."""

import json
import subprocess

from support import BUILD, DEADLINE, free_port, program, wait_until
from support.node import node

SIGNAL_SAFE = {
    # POSIX lists these, or glibc's manual does.
    "memcmp", "bcmp", "memcpy", "memmove", "memset", "strlen", "strnlen", "clock_gettime",
    "getpid", "gettid", "syscall", "__errno_location", "_dl_find_object",
    # The compiler and linker supply these.
    "_GLOBAL_OFFSET_TABLE_", "__stack_chk_fail", "__memcpy_chk", "__memset_chk",
}


def symbols(path, *options):
    listing = subprocess.run(["nm", "--portability", *options, path], check=True,
                             capture_output=True, text=True).stdout
    return dict(line.split()[:2] for line in listing.splitlines())


def test_signal_safe_code_calls_only_signal_safe_code():
    objects = [path for part in ("agent", "common") for path in (BUILD / part).rglob("*.o")]
    safe = [path for path in objects if path.name.endswith(("_sigsafe.c.o", ".S.o"))]
    allowed = set(SIGNAL_SAFE)
    for path in objects:
        # Variables are fine wherever they are defined.
        allowed |= {name for name, kind in symbols(path, "--defined-only", "-g").items()
                    if path in safe or kind in "BDR"}

    unsafe = {path.name: names for path in safe if (names := set(symbols(path, "-u")) - allowed)}

    assert "walk_sigsafe.c.o" in {path.name for path in safe}
    assert not unsafe


def probed(spawn, *command):
    """The command must not exec: the probe's timer would outlive its handler."""
    return spawn(*command, env={"LD_PRELOAD": program("unwind_probe.so")}, stderr=subprocess.PIPE)


def outcome(process):
    report = json.loads(process.communicate(timeout=DEADLINE)[1].splitlines()[-1])
    assert process.returncode == 0
    return report


def test_a_constructor_run_by_the_loader_has_a_whole_stack(spawn):
    assert outcome(probed(spawn, "bash", "-c", ":"))["whole_in_constructor"]


def test_stripped_redis_unwinds_to_the_entry_on_little_stack(spawn, need):
    port = str(free_port())
    client = [need("redis-cli"), "-p", port]
    server = probed(spawn, need("redis-server"), "--port", port, "--bind", "127.0.0.1",
                    "--save", "", "--loglevel", "warning")
    wait_until(lambda: b"PONG" in subprocess.run([*client, "ping"], capture_output=True).stdout,
               "redis")

    subprocess.run([need("redis-benchmark"), "-p", port, "-q", "-n", "200000", "-P", "16",
                    "-r", "100000", "-t", "set,get,lpush,sadd,zadd,hset"],
                   check=True, capture_output=True, timeout=DEADLINE * 3)
    subprocess.run([*client, "shutdown", "nosave"], check=True)

    report = outcome(server)
    assert report["samples"] > 50
    assert report["whole"] >= 0.99 * report["samples"]
    assert 0 < report["stack_used"] <= 1280


def test_generated_code_of_node_is_crossed_by_frame_pointers(spawn):
    script = """
        const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
        while (process.cpuUsage().user < 1e6)
            JSON.parse(JSON.stringify([...Array(24).keys()].map(fib).sort()));
    """

    report = outcome(probed(spawn, node(), "-e", script))

    assert report["samples"] > 50
    assert report["whole"] >= 0.9 * report["samples"]
