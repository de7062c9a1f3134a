"""Help, usage errors, exit statuses, and finding the process."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import AGENT, ROOT, profattach, profattach_json, program
from support.agent import start_busy, thread_names

COMMANDS = "record report top run attach detach list version status doctor".split()


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_examples_and_the_manual_has_its_options(command):
    assert f"\n  {command} " in profattach("--help").stdout
    text = profattach(command, "--help").stdout
    assert f"profattach {command}" in text.split("Examples:")[1]
    assert text == profattach("help", command).stdout
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    options = re.findall(r"^  (?:-., |    )(--[a-z-]+)", text, re.M)
    assert "--json" in options and [option for option in options if option not in manual] == []


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "no command"),
    (["recrod"], 2, "no command 'recrod'"),
    (["version"], 2, "needs PID"),
    (["version", "1", "2"], 2, "'2' is one word too many"),
    (["version", "42abc"], 2, "PID '42abc'"),
    (["version", "0"], 2, "too small"),
    (["version", "99999999999"], 2, "too large"),
    (["version", "--frob"], 2, "no option '--frob'"),
    (["version", "4194305"], 3, "no process 4194305"),
    (["version", "no-such-name"], 3, "no process is named"),
    (["record"], 2, "either a PID or a command"),
    (["record", "4194305", "-d"], 2, "-d needs a value"),
    (["record", "4194305", "-d", "soon"], 2, "not a length of time"),
    (["record", "4194305", "-d", "0"], 2, "is zero"),
    (["record", "4194305", "-F", "99999"], 2, "from 1 to 10000"),
    (["record", "-e", "gpu", "--", "true"], 2, "no profiler 'gpu'"),
    (["attach", "4194305", "x.so", "--id", "123"], 2, "not a GUID"),
    (["attach", "4194305", "x.so", "--protocol", "v3"], 2, "no protocol"),
    (["run"], 2, "needs a command"),
])
def test_a_mistake_is_named_with_a_remedy_in_text_and_json(arguments, status, words):
    done = profattach(*arguments, status=status)
    assert words in done.stderr and "remedy: " in done.stderr and done.stdout == ""
    error = json.loads(profattach("--json", *arguments, status=status).stdout)["error"]
    assert words in error["message"] and error["remedy"] and error["status"] == status
    assert os.listdir() == []


def test_version_status_and_list_load_nothing_into_a_plain_process(spawn):
    target = spawn(program("attach_busy"))
    assert target.line() == "ready"
    glibc = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
    result = profattach_json("version", f" {target.pid}\r\n")
    assert result["runtime"] == {"name": "glibc", "version": glibc}
    assert result["pid"] == target.pid and result["agent"] is None
    assert profattach_json("status", target.pid)["profilers"] == []
    assert profattach_json("detach", target.pid)["detached"] == []
    assert "no agent" in profattach("record", target.pid, "--no-load", status=5).stderr
    assert target.pid not in [row["pid"] for row in profattach_json("list")["processes"]]
    assert [row["state"] for row in profattach_json("list", "--all")["processes"]
            if row["pid"] == target.pid] == ["loadable"]
    assert thread_names(target.pid) == ["attach_busy"]


def test_a_name_stands_for_a_pid_only_while_it_is_unambiguous(spawn):
    name = f"a long name \033[1m {os.getpid()}"
    shutil.copy(program("attach_busy"), name)
    first = spawn(f"./{name}", env={"LD_PRELOAD": AGENT})
    assert first.line() == "ready"
    assert profattach_json("version", name)["pid"] == first.pid
    assert f"./a long name \\x1b[1m {os.getpid()}\n" in profattach("list").stdout
    second = spawn(f"./{name}")
    assert second.line() == "ready"
    refusal = profattach("version", name, status=2).stderr
    assert str(first.pid) in refusal and str(second.pid) in refusal


def test_run_keeps_the_pid_and_what_was_already_preloaded(spawn):
    other = program("libprobe_dependency.so")
    target = start_busy(spawn, 0, env={"LD_PRELOAD": other})
    assert profattach_json("version", target.pid)["agent"]["mode"] == "on-demand"
    assert str(other) in Path(f"/proc/{target.pid}/maps").read_text()


def test_the_agent_needs_only_libc_and_exports_only_its_own_and_the_interposed_names():
    def listing(*command):
        return subprocess.run([*command, AGENT], capture_output=True, text=True, check=True).stdout
    assert {*re.findall(r"NEEDED.*\[(.*)\]", listing("readelf", "-d"))} <= {
        "libc.so.6", "ld-linux-x86-64.so.2"}
    names = listing("nm", "-D", "--defined-only", "-j").split()
    assert sorted(name for name in names if not name.startswith("profattach_")) == sorted(
        "fork forkpty daemon syscall prctl unshare setns capset setuid setgid seteuid setegid "
        "setreuid setregid setresuid setresgid setgroups initgroups close_range clone "
        "_Fork".split())
