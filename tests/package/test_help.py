"""The installed manual pages, and completion in real interactive shells."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import DEADLINE, Process, profattach, program
from support.package import on_path, run, start_plain

# Ctrl+T prints the line that is being edited, and clears it.
SETUP = {
    "bash": r"""
        source /usr/share/bash-completion/bash_completion
        bind -x '"\C-t": printf "\1%s\2" "$READLINE_LINE"; READLINE_LINE='
        bind 'set completion-query-items 0'; bind 'set page-completions off'
    """,
    "zsh": r"""
        fpath=("$XDG_DATA_DIRS/zsh/site-functions" $fpath); autoload compinit; compinit -u -D
        show() { printf '\1%s\2' "$BUFFER"; BUFFER=; zle accept-line }; zle -N show
        bindkey -e; bindkey '^T' show; unsetopt auto_list
    """,
}


@pytest.fixture(scope="module")
def options():
    """The options of each command, with their values' names, as its help has them."""
    commands = re.findall(r"^  ([a-z]+)  +[A-Z]", profattach("--help").stdout, re.M)
    assert "record" in commands
    return {command: dict(re.findall(r"^  (?:-., |    )(--[a-z-]+) ?(\S*)",
                                     profattach(command, "--help").stdout, re.M))
            for command in commands}


def man(tree, page):
    done = subprocess.run(["man", "--warnings=w", "-M", tree / "share" / "man", page], text=True,
                          capture_output=True, env={**on_path(), "LC_ALL": "C.UTF-8"})
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_each_command_has_a_clean_page_with_its_options_and_examples_as_typed(need, tree, options):
    need("man")
    overview = man(tree, "profattach")
    for command, names in options.items():
        page = man(tree, f"profattach-{command}")
        assert f"profattach-{command}(1)" in overview
        assert [name for name in names if not re.search(rf"^ +(-., )?{name}\b", page, re.M)] == []
        typed = profattach(command, "--help").stdout.split("Examples:\n")[1].splitlines()
        assert [line for line in typed if line not in page] == []


def test_the_generator_has_a_clean_page_with_its_options(need, tree):
    need("man")
    names = set(re.findall(r"--[a-z-]+", run(tree / "bin" / "profattach-gen", "--help")))
    assert "--output" in names
    assert set(re.findall(r"--[a-z-]+", man(tree, "profattach-gen"))) == names


@pytest.fixture(params=SETUP)
def complete(request, need, tree, tmp_path):
    """complete(line) types the line and Tab, and returns what the line has become."""
    Path("rc").write_text(SETUP[request.param] + r"PS1=$'\3'")
    Path(".zshrc").symlink_to("rc")
    arguments = {"bash": ["--rcfile", "rc"], "zsh": ["--no-globalrcs"]}[request.param]
    ours, theirs = pty.openpty()
    env = {**on_path(tree / "bin"), "HOME": tmp_path, "ZDOTDIR": tmp_path, "TERM": "vt100",
           "XDG_DATA_DIRS": tree / "share"}

    def read_until(end):
        seen = b""
        while end not in seen:
            assert select.select([ours], [], [], DEADLINE)[0], seen
            seen += os.read(ours, 1)
        return seen.decode()

    def type_line(line):
        os.write(ours, f"{line}\t\x14".encode())
        seen = read_until(b"\2")
        # The shell reads in raw mode again once it has drawn its prompt.
        read_until(b"\3")
        assert "_profattach" not in seen and "_arguments" not in seen
        return seen.split("\1")[1][:-1]

    with Process(need(request.param), *arguments, "-i", stdin=theirs, stdout=theirs, stderr=theirs,
                 env=env):
        read_until(b"\3")
        yield type_line
    os.close(ours)
    os.close(theirs)


def test_every_command_option_and_choice_in_the_help_is_completed(complete, options):
    def check(before, words):
        for word in words:
            shared = os.path.commonprefix([other for other in words if other.startswith(word[:-1])])
            assert complete(before + word[:-1]).rstrip(" =") == before + shared
    check("profattach ", options)
    for command, values in options.items():
        check(f"profattach {command} ", values)
        for option, value in values.items():
            if "|" in value:
                check(f"profattach {command} {option} ", value.split("|"))


def test_values_files_and_programs_are_completed_by_their_place(complete):
    Path("old trace.nettrace").touch()
    Path("debug files").mkdir()
    Path("debug.txt").touch()
    Path("qzmine.so").touch()
    for typed, expected in [
        ("help rep", "help report"),
        ("--json rep", "--json report"),
        ("report --format=spe", "report --format=speedscope"),
        ("report -f fo", "report -f folded"),
        ("top 1 --measure pe", "top 1 --measure peak"),
        ("record -e wa", "record -e wall"),
        ("record --profilers=cpu,wa", "record --profilers=cpu,wall"),
        ("record -e cpu,./qzm", "record -e cpu,./qzmine.so"),
        ("report ol", r"report old\ trace.nettrace"),
        ("report --limit 5 --by-total ol", r"report --limit 5 --by-total old\ trace.nettrace"),
        ("report --limit ol", "report --limit ol"),
        ("report a.nettrace ol", "report a.nettrace ol"),
        ("report --diff=ol", r"report --diff=old\ trace.nettrace"),
        ("report --debug-dir deb", r"report --debug-dir debug\ files"),
        ("attach --data a:b 1 qzm", "attach --data a:b 1 qzmine.so"),
        ("attach qzm", "attach qzm"),
        ("run -- sha256su", "run -- sha256sum"),
        ("run --wait sha256su", "run --wait sha256sum"),
        ("run sha256sum qzm", "run sha256sum qzmine.so"),
        ("record --providers=A:1 -- sha256su", "record --providers=A:1 -- sha256sum"),
        ("record -- sha256sum ol", r"record -- sha256sum old\ trace.nettrace"),
        ("record -- sha256sum --dura", "record -- sha256sum --dura"),
    ]:
        assert complete(f"profattach {typed}").rstrip(" ,/") == f"profattach {expected}"


def test_a_process_is_completed_by_pid_and_by_a_name_that_stays_text(spawn, complete):
    name = "zq $(touch x)"
    target = start_plain(spawn, shutil.copy(program("attach_busy"), Path(name).resolve()))
    os.remove(name)
    # Only a match is followed by a space, unless a longer PID begins with the same digits.
    line = complete(f"profattach record -d 1s {target.pid}")
    assert line.endswith(f" {target.pid} ") or any(Path("/proc").glob(f"{target.pid}?*"))
    assert complete("profattach status 4194305").endswith("4194305")
    line = complete("profattach status zq")
    assert shlex.split(line) == ["profattach", "status", name] and not Path("x").exists()
