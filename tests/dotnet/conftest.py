"""Fixtures that run the .NET program in app/."""

import shutil
import tempfile
from pathlib import Path

import pytest
from support.dotnet import dotnet_env, dotnet_project


@pytest.fixture(autouse=True)
def runtime_can_be_found(monkeypatch):
    monkeypatch.setenv("DOTNET_ROOT", dotnet_env()["DOTNET_ROOT"])


@pytest.fixture(scope="session")
def app():
    """The program's application host, in a folder that every user can read."""
    built = dotnet_project(Path(__file__).parent / "app")
    with tempfile.TemporaryDirectory(prefix="profattach-test-") as folder:
        Path(folder).chmod(0o755)
        yield shutil.copytree(built.parent, Path(folder) / "app") / "DotnetTarget"


@pytest.fixture
def start(app, spawn, open_folder):
    """Starts the program, and waits until it is ready. `inner` is its PID behind any prefix."""
    def run(*prefix, env=None, **options):
        # A runtime that is killed leaves its socket behind.
        process = spawn(*prefix, app, env={"TMPDIR": open_folder, **(env or {})}, **options)
        process.version = process.line()
        assert process.version, "the program did not start"
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        process.inner = int(children or process.pid)
        return process
    return run
