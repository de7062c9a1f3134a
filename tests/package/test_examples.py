"""The examples, built and run against an installed tree that was moved."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import DEADLINE, folded, profattach, program, total, wait_until
from support.package import (CONSUMER, await_launched, check_consumer, on_path,
                             record_until_the_end, run)


def pkg_config(tree, *arguments):
    return shlex.split(run("pkg-config", *arguments,
                           env={"PKG_CONFIG_PATH": tree / "lib" / "pkgconfig"}))


@pytest.fixture(scope="module")
def launcher(tree, examples, tmp_path_factory):
    """Built by the example's own CMakeLists.txt."""
    folder = tmp_path_factory.mktemp("launcher")
    run("cmake", "-S", examples / "launcher", "-B", folder, "-G", "Ninja",
        f"-DCMAKE_PREFIX_PATH={tree}")
    run("cmake", "--build", folder)
    return folder / "launcher"


def test_programs_built_with_pkg_config_work(spawn, tree, examples):
    def cc(source, output, package, *flags):
        run("cc", "-Wl,--as-needed", source, "-o", output, *flags,
            *pkg_config(tree, "--cflags", *([] if flags else ["--libs"]), package))
    cc(examples / "launcher" / "launcher.c", "launcher", "profattach")
    cc(examples / "events" / "shop.c", "shop", "profattach-agent")
    cc(CONSUMER / "quiet.c", "quiet", "profattach-agent")
    cc(examples / "profilers" / "busy_threads.c", "busy_threads.so", "profattach-agent", "-shared",
       "-fPIC")
    os.symlink(tree / "bin" / "profattach", "command")
    check_consumer(spawn, Path.cwd(), {"LD_LIBRARY_PATH": tree / "lib"})
    assert pkg_config(tree, "--modversion", "profattach", "profattach-agent") == (
        profattach("--version").stdout.split()[1:] * 2)


def test_programs_built_with_find_package_work(spawn, tree, examples):
    run("cmake", "-S", CONSUMER, "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tree}",
        f"-DEXAMPLES={examples}")
    run("cmake", "--build", "build", "--target", "own")
    assert Path("build/command").resolve() == tree / "bin" / "profattach"
    assert list(Path("build").glob("shop-events-*/*_events.h"))
    check_consumer(spawn, Path("build").resolve())


def test_the_c_launcher_shows_progress_and_writes_the_trace_and_the_page(spawn, launcher):
    _, progress = record_until_the_end(spawn, launcher, "a trace.nettrace", "a page.html")
    assert "recording process" in progress and progress.count(" events") > 1
    assert total(folded("a trace.nettrace"), "busy_work")
    assert "squares_sum" in Path("a page.html").read_text()


def test_an_interrupted_c_launcher_reports_and_leaves_the_program_running(spawn, launcher):
    running = spawn(launcher, "a.nettrace", "a.html", program("attach_busy"), 1)
    await_launched(running)
    running.send_signal(signal.SIGINT)
    wait_until(lambda: "squares_sum" in running.line(), "the table")
    assert "squares_sum" in Path("a.html").read_text()
    assert b"wrong=0" in running.communicate(b"\n", timeout=DEADLINE)[0]
    assert running.returncode == 42


def test_the_python_launcher_shows_progress_and_writes_the_page(spawn, tree, examples):
    _, progress = record_until_the_end(spawn, sys.executable, examples / "launcher" / "launcher.py",
                                       "a page.html", env=on_path(tree / "bin"))
    assert " s, " in progress and "events are in a page.html" in progress
    assert "squares_sum" in Path("a page.html").read_text()


@pytest.mark.parametrize("language", ["c", "python"])
def test_ctrl_c_at_a_launchers_terminal_still_gives_the_page(spawn, tree, examples, launcher,
                                                             language):
    command = {"c": [launcher, "a.nettrace"],
               "python": [sys.executable, examples / "launcher" / "launcher.py"]}[language]
    running = spawn(*command, "a.html", program("attach_busy"), 1, env=on_path(tree / "bin"))
    await_launched(running)
    os.killpg(running.pid, signal.SIGINT)
    assert running.wait(DEADLINE) == 128 + signal.SIGINT
    assert "squares_sum" in Path("a.html").read_text()


def test_the_launchers_name_a_program_that_is_missing(tree, examples, launcher):
    for command in [launcher, "a.nettrace"], [sys.executable, examples / "launcher/launcher.py"]:
        done = subprocess.run([*command, "a.html", "./absent"], capture_output=True, text=True,
                              env={**os.environ, **on_path(tree / "bin")}, timeout=DEADLINE)
        assert done.returncode and "./absent" in done.stderr and "remedy" in done.stderr
        assert os.listdir() == []
