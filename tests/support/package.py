"""Helpers for the tests of installed trees and packages."""

import os
import subprocess
from pathlib import Path

from support import DEADLINE, ROOT, folded, profattach, program, total, wait_until
from support.agent import await_cpu

CONSUMER = ROOT / "tests" / "package" / "consumer"
BUILD_DEADLINE = 20 * DEADLINE


def run(*command, env=None, **options):
    """Runs a command that must succeed, and returns its output."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          env={**os.environ, **{k: str(v) for k, v in (env or {}).items()}},
                          timeout=BUILD_DEADLINE, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def on_path(*folders):
    return {"PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]])}


def start_plain(spawn, path=None, prefix=()):
    """A busy process that has no agent."""
    target = spawn(*prefix, path or program("attach_busy"), 1)
    assert target.line() == "ready"
    return target


def check_records(cli, target, prefix=()):
    """The command records the running process, and leaves it unharmed."""
    profattach("record", target.pid, "-d", "1s", "-o", "it.nettrace", "--timeout", DEADLINE,
               cli=cli, prefix=prefix)
    assert total(folded("it.nettrace"), "busy_work") and target.ask() == "wrong=0"


def record_until_the_end(spawn, *command, busy=program("attach_busy"), **options):
    """Runs a launcher on the busy program for a while, and returns what it printed."""
    launcher = spawn(*command, busy, 1, stderr=subprocess.PIPE, **options)
    await_launched(launcher)
    out, err = launcher.communicate(timeout=DEADLINE)
    assert launcher.returncode == 42, err
    return out.decode(), err.decode()


def await_launched(launcher):
    """Waits until the busy program that a launcher started has worked, and returns its PID."""
    assert launcher.line() == "ready"
    pid = int(run("pgrep", "--session", launcher.pid, "--exact", "attach_busy"))
    await_cpu(pid, 0.3)
    return pid


def check_consumer(spawn, folder, env=None):
    """Each of the programs that a user built against profattach does its job."""
    cli = folder / "command"
    out, _ = record_until_the_end(spawn, folder / "launcher", "a.nettrace", "a.html", env=env)
    assert "squares_sum" in out

    shop = spawn(folder / "shop", env=env)
    wait_until(lambda: "Acme-Shop" in profattach("status", shop.pid, status=None).stdout, "shop")
    profattach("record", shop.pid, "--providers", "Acme-Shop", "-o", "shop.nettrace", "-d", "1s",
               cli=cli)
    assert "order_placed" in profattach("report", "shop.nettrace", "-f", "jsonl").stdout

    quiet = spawn(folder / "quiet", env=env)
    assert quiet.line() == "ready"
    table = Path("busy.txt").resolve()
    profattach("attach", quiet.pid, folder / "busy_threads.so", "--no-load", "--data",
               f"out={table}", cli=cli)
    profattach("detach", quiet.pid, cli=cli)
    assert table.read_text()
