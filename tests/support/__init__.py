"""What the end-to-end tests and benchmarks share."""

import json
import logging
import os
import select
import signal
import socket
import subprocess
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PROFATTACH_BUILD", ROOT / "build"))
SHARED = ROOT.parent / "shared"
CLI = BUILD / "bin" / "profattach"
AGENT = BUILD / "lib" / "libprofattach-agent.so"
DEADLINE = 60  # Seconds. Only a failing test waits this long.


def program(name):
    """The path of something that test_program() built."""
    return BUILD / "tests" / "bin" / name


def as_user(uid):
    """A command prefix that drops to an unprivileged user."""
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def profattach(*arguments, status=0, prefix=(), cli=CLI, timeout=DEADLINE, **options):
    """Runs the command and checks its exit status, unless that is None."""
    done = subprocess.run([str(word) for word in (*prefix, cli, *arguments)], timeout=timeout,
                          capture_output=True, text=True, errors="replace", **options)
    logging.info("%s said: %s", arguments, done.stderr)  # Shown if the test fails later on.
    assert status in (None, done.returncode), f"{arguments} gave {done.returncode}: {done.stderr}"
    return done


def profattach_json(command, *arguments, **options):
    return json.loads(profattach(command, "--json", *arguments, **options).stdout)


def folded(trace, *arguments):
    """The value of each stack of a trace, as a tuple of names from the root."""
    stacks = Counter()
    for line in profattach("report", trace, "--format", "folded", *arguments).stdout.splitlines():
        stack, value = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(value)
    return stacks


def total(stacks, name=None):
    """The value of the stacks that pass through `name`, or of all."""
    return sum(value for stack, value in stacks.items() if name is None or name in stack)


def wait_until(condition, what, deadline=DEADLINE):
    """Returns the first true value of condition()."""
    end = time.monotonic() + deadline
    while not (value := condition()):
        assert time.monotonic() < end, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Process(subprocess.Popen):
    """A child in a process group of its own, spoken to in lines."""

    def __init__(self, *command, env=None, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
        super().__init__([str(word) for word in command], bufsize=0, start_new_session=True,
                         env={**os.environ, **{k: str(v) for k, v in (env or {}).items()}},
                         **options)

    def line(self, deadline=DEADLINE):
        """The next line of its output, or "" at the end."""
        text, output = b"", select.poll()
        output.register(self.stdout, select.POLLIN)
        while not text.endswith(b"\n"):
            assert output.poll(deadline * 1000), f"{self.args} is silent"
            if not (byte := self.stdout.read(1)):
                break
            text += byte
        return text.decode(errors="replace").rstrip("\n")

    def tell(self, line=""):
        self.stdin.write(f"{line}\n".encode())

    def ask(self, line=""):
        self.tell(line)
        return self.line()

    def __exit__(self, *details):
        # Once it has been waited for, a process with its PID is somebody else's.
        try:
            if self.returncode is None or not Path(f"/proc/{self.pid}").exists():
                os.killpg(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        super().__exit__(*details)
