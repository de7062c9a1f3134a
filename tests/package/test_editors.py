"""The commands in the editor configurations, run as the editors run them."""

import json
import os
import re
import shlex
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import DEADLINE, program, wait_until
from support.agent import await_cpu, await_recording
from support.package import await_launched, on_path, run, start_plain

TARGET, PROCESS = "Profile the current target", "Profile a running process"


def vs_code(folder, label, project, target, pid):
    """VS Code fills in each argument of a process task, and uses no shell."""
    file = json.loads((folder / "tasks.json").read_text())
    commands = {"cmake.launchTargetPath": target, "extension.pickNativeProcess": pid}
    values = {"workspaceFolder": project, **{f"command:{k}": v for k, v in commands.items()},
              **{f"input:{row['id']}": commands[row["command"]] for row in file["inputs"]}}

    def fill(text):
        return re.sub(r"\$\{(.*?)\}", lambda found: str(values[found[1]]), text)
    task, = (task for task in file["tasks"] if task["label"] == label)
    assert task["type"] == "process"
    return [fill(word) for word in (task["command"], *task["args"])], fill(task["options"]["cwd"])


def clion(folder, label, project, target, pid):
    """CLion fills in the macros first, and then splits the parameters at unquoted spaces."""
    values = {"ProjectFileDir": project, "CMakeCurrentProductFile": target, "Prompt": pid}
    options = ElementTree.parse(folder / "profattach.xml").findall(f"tool[@name='{label}']/exec/*")
    tool = {option.get("name"): re.sub(r"\$(\w+)\$", lambda found: str(values[found[1]]),
                                       option.get("value")) for option in options}
    return [tool["COMMAND"], *shlex.split(tool["PARAMETERS"])], tool["WORKING_DIRECTORY"]


@pytest.fixture(params=[vs_code, clion])
def start_task(request, spawn, tree, examples, tmp_path):
    project, tools = tmp_path / "my project", tmp_path / "my tools"
    project.mkdir()
    tools.mkdir()
    # The target is given no arguments, so a wrapper names the number of threads.
    scripts = {project / "my target": f"exec {shlex.quote(str(program('attach_busy')))} 1",
               tools / "xdg-open": f'ln -s "$@" {shlex.quote(str(tmp_path / "opened"))}'}
    for path, line in scripts.items():
        path.write_text(f"#!/bin/sh\n{line}\n")
        path.chmod(0o755)
    run("install", examples / "editors" / "profattach-flame", tools)

    def start(label, pid=None):
        command, folder = request.param(examples / "editors", label, project,
                                        project / "my target", pid)
        return spawn(*command, cwd=folder, env=on_path(tools, tree / "bin"))
    return start


def check_opened():
    page = Path("opened")
    wait_until(page.exists, "the page to be opened")
    assert page.resolve().parent.name == "my project" and "squares_sum" in page.read_text()


def test_the_current_target_is_profiled_and_shown_though_its_status_is_not_zero(start_task):
    task = start_task(TARGET)
    await_launched(task)
    task.stdin.close()
    assert task.wait(DEADLINE) == 42
    check_opened()


def test_a_picked_process_is_profiled_until_ctrl_c_and_shown(spawn, start_task):
    target = start_plain(spawn)
    task = start_task(PROCESS, target.pid)
    await_recording(target.pid)
    await_cpu(target.pid, 0.3)
    os.killpg(task.pid, signal.SIGINT)
    assert task.wait(DEADLINE) == 0 and target.ask() == "wrong=0"
    check_opened()


def test_a_process_that_has_gone_leaves_no_page(start_task):
    assert start_task(PROCESS, 4194305).wait(DEADLINE) == 3
    assert os.listdir("my project") == ["my target"] and not os.path.lexists("opened")
