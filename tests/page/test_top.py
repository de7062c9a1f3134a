"""profattach top, on a pseudo-terminal under a shell with job control, and in a pipe."""

import fcntl
import json
import os
import pty
import re
import select
import signal
import termios
from pathlib import Path

import pyte
import pytest
from support import CLI, ROOT, profattach, program, wait_until
from support.dotnet import dotnet, dotnet_project

QUICK = ["--interval", "200ms", "--window", "600ms"]
ENTER, LEAVE = b"\x1b[?1049h", b"\x1b[?1049l"


class Terminal:
    """The shell is dash, which never repairs the terminal's settings for a program."""

    def __init__(self, spawn):
        self.master, self.slave = pty.openpty()
        self.screen = pyte.Screen(1, 1)
        self.stream = pyte.ByteStream(self.screen)
        self.received = b""
        self.resize(120, 24)
        self.settings = termios.tcgetattr(self.slave)
        spawn("dash", "-i", stdin=self.slave, stdout=self.slave, stderr=self.slave,
              env={"TERM": "xterm", "PS1": "shell> "},
              preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.expect("shell>")

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.master, (rows, columns))

    def type(self, text):
        os.write(self.master, text.encode())

    def text(self):
        while select.select([self.master], [], [], 0)[0]:
            data = os.read(self.master, 65536)
            self.received += data
            self.stream.feed(data)
        return "\n".join(line.rstrip() for line in self.screen.display)

    def expect(self, pattern):
        try:
            return wait_until(lambda: re.search(pattern, self.text(), re.M), pattern)
        except AssertionError as error:
            raise AssertionError(f"{error} in:\n{self.text()}") from None

    def expect_hottest(self, pattern):
        return self.expect(rf"Function\n.*  {pattern}$")

    def seconds(self):
        minutes, seconds = self.expect(r"^(\d+):(\d\d)  PID").groups()
        return 60 * int(minutes) + int(seconds)

    def top(self, target, *options):
        self.type(" ".join(map(str, [CLI, "top", target.pid, *QUICK, *options, "\n"])))
        self.expect("q quit")

    def is_restored(self):
        self.text()
        return (termios.tcgetattr(self.slave) == self.settings and not self.screen.cursor.hidden
                and self.received.rfind(LEAVE) > self.received.rfind(ENTER))

    def status(self):
        """Of the command that has just ended, or is about to."""
        wait_until(self.is_restored, "the terminal to be restored")
        self.type("echo status=$?.\n")
        return int(self.expect(r"status=(\d+)\.")[1])


@pytest.fixture
def terminal(spawn):
    made = Terminal(spawn)
    yield made
    os.close(made.master)
    os.close(made.slave)


@pytest.fixture
def target(spawn):
    started = spawn(CLI, "run", "--", program("page_phases"))
    assert started.line() == "ready"
    return started


def snapshots(target, *options):
    done = profattach("top", target.pid, "--json", *QUICK, *options)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_view_follows_the_program_and_forgets_what_is_over(terminal, target):
    terminal.top(target)
    terminal.expect_hottest("spin_first")
    terminal.expect(r"Total  Module +Function\n.*%  page_phases  spin_first$")
    terminal.expect(r"%  libc.so.6    \S+$")
    terminal.expect(rf"PID {target.pid} .*page_phases\nCPU time, last .* samples, 0 dropped")
    target.ask("second")
    terminal.expect_hottest("spin_second")
    wait_until(lambda: "spin_first" not in terminal.text(), "the old function to go")
    target.ask("idle")
    terminal.expect("No samples: it is idle")


def test_keys_sort_pause_and_reset(terminal, target):
    terminal.top(target, "--window", "24s")
    terminal.expect_hottest("spin_first")
    target.ask("second")
    terminal.expect("spin_second")
    terminal.type("s")
    terminal.expect(r"\[Total\].*\n.* 0\.0% .* \d+\.\d%  ")
    terminal.type("sr")
    wait_until(lambda: "spin_first" not in terminal.text(), "the reset")
    terminal.expect_hottest("spin_second")

    terminal.type("p")
    terminal.expect("PAUSED")
    target.ask("first")
    paused_at = terminal.seconds()
    wait_until(lambda: terminal.seconds() >= paused_at + 2, "several refreshes")
    assert "spin_first" not in terminal.text()
    terminal.type("p")
    terminal.expect_hottest("spin_first")


def test_a_key_steps_through_the_recorded_measures(terminal, target):
    terminal.top(target, "-e", "cpu,wall", "--measure", "cpu")
    terminal.expect_hottest("spin_first")
    terminal.expect("^CPU time")
    for title in ("Wall", "Running", "Waiting"):
        terminal.type("m")
        terminal.expect(f"^{title} time")
    terminal.expect_hottest(r"\[waiting in read\]")


def test_names_stay_text_and_are_cut_to_the_new_width(terminal, target):
    target.ask("odd")
    terminal.top(target)
    terminal.expect_hottest(r"odd\\x1b\[31m</script>(漢字){10}\ufffd")
    for columns in (51, 50):
        terminal.resize(columns, 7)
        terminal.expect_hottest(rf"odd\\x1b\[31m</script>[漢字]{{{(columns - 38) // 2}}}…")
        terminal.expect(r"\A\d.*(\n.*){5}\nq quit.*\Z")
    assert b"\x1b[31m" not in terminal.received
    terminal.type("\x1b[B")
    wait_until(lambda: "odd" not in terminal.text(), "the first row to scroll away")


@pytest.mark.parametrize("ending, status", [
    ("q", 0), ("\x03", 0), ("\x1c", 128 + signal.SIGQUIT), (signal.SIGTERM, 0),
    (signal.SIGUSR1, 128 + signal.SIGUSR1)])
def test_the_terminal_is_restored_and_the_target_let_go(terminal, target, ending, status):
    terminal.type("ulimit -c 0\n")
    terminal.top(target)
    assert not terminal.is_restored()
    if isinstance(ending, str):
        terminal.type(ending)
    else:
        os.killpg(os.tcgetpgrp(terminal.master), ending)
    assert terminal.status() == status
    wait_until(lambda: not Path(f"/proc/{target.pid}/timers").read_text(), "sampling to stop")
    assert target.ask("second") == "second"


def test_ctrl_z_gives_the_terminal_back_until_fg(terminal, target):
    terminal.top(target)
    terminal.type("\x1a")
    assert terminal.status() == 128 + signal.SIGTSTP
    target.ask("second")
    terminal.type("bg; sleep 0.5; echo slept=$?\n")
    terminal.expect("slept=0")
    assert terminal.is_restored()
    terminal.type("fg\n")
    terminal.expect_hottest("spin_second")
    terminal.type("q")
    assert terminal.status() == 0


def test_the_screen_is_taken_again_after_sigstop(terminal, target):
    terminal.top(target)
    os.killpg(os.tcgetpgrp(terminal.master), signal.SIGSTOP)
    wait_until(lambda: terminal.text() and b"Stopped" in terminal.received, "the shell")
    termios.tcsetattr(terminal.slave, termios.TCSANOW, terminal.settings)
    terminal.type("fg\n")
    wait_until(lambda: terminal.text() and terminal.received.count(ENTER) == 2, "the screen")
    terminal.type("q")
    assert terminal.status() == 0


def test_the_last_view_stays_when_the_target_ends(terminal, target):
    terminal.top(target, "--window", "24s")
    terminal.expect_hottest("spin_first")
    target.kill()
    assert terminal.status() == 0
    after = terminal.received.rsplit(LEAVE, 1)[1].decode()
    assert f"process {target.pid} has ended" in after and "spin_first" in after


def test_a_pipe_gets_plain_snapshots(target):
    target.ask("odd")
    text = profattach("top", target.pid, *QUICK, "-d", "1s", "--limit", "2").stdout
    assert "\x1b" not in text
    last = text.strip().split("\n\n")[-1].splitlines()
    assert len(last) == 5 and last[3].endswith("漢字\ufffd")


def test_json_has_an_object_for_each_refresh_and_a_window_that_rolls(target):
    views = snapshots(target, "-d", "2s", "--sort", "total")
    last = views[-1]
    assert 2 <= len(views) <= 11
    assert last["window_ns"] < last["elapsed_ns"]
    assert (last["pid"], last["measure"], last["unit"]) == (target.pid, "cpu", "nanoseconds")
    assert sum(row["self"] for row in last["functions"]) == last["total"] > 0
    totals = [row["total"] for row in last["functions"]]
    assert totals == sorted(totals, reverse=True)
    assert max(last["functions"], key=lambda row: row["self"])["function"] == "spin_first"


def test_dotnet_methods_compiled_earlier_have_names_while_it_runs(spawn, tmp_path):
    target = spawn(dotnet(), dotnet_project(ROOT / "tests" / "dotnet" / "app"),
                   env={"TMPDIR": tmp_path})
    assert target.line() and target.ask("spin") == "did spin"
    top = spawn(CLI, "top", target.pid, "--json", *QUICK)
    line = wait_until(lambda: "Work.Spin" in (text := top.line()) and text, "the method's name")
    view = json.loads(line)
    assert view["measure"] == "thread-time"
    assert [row for row in view["functions"] if row["function"].startswith("0x")] == []


def test_a_reader_that_leaves_ends_it_quietly(spawn, target):
    top = spawn(CLI, "top", target.pid, *QUICK)
    assert f"PID {target.pid}" in top.line()
    top.stdout.close()
    assert top.wait(60) == 0


@pytest.mark.parametrize("options, message", [
    (["--interval", "1ms"], "too short"), (["--window", "1h"], "more than 120 intervals"),
    (["--sort", "name"], "cannot sort by 'name'"), (["--measure", "joy"], "'joy'"),
    (["-e", "joy"], "'joy'")])
def test_bad_options_are_refused_by_name(target, options, message):
    assert message in profattach("top", target.pid, *options, status=2).stderr
