"""Fixtures for the end-to-end tests."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import BUILD, SHARED, Process


def pytest_configure():
    """What nohup or a background shell ignores, the programs under test would ignore too. A
    handler has the same effect here, and is not inherited."""
    for number in signal.valid_signals():
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI every peer and privilege is there, so a skip is a failure."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def spawn():
    """Starts a support.Process, which is killed with its group when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *command, **options: stack.enter_context(Process(*command, **options))


@pytest.fixture(scope="session")
def need():
    """need("gdb") gives the tool's path, or skips the test."""
    def find(tool):
        path = shutil.which(tool, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
        return path or pytest.skip(f"{tool} is not installed")
    return find


@pytest.fixture(scope="session")
def root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip(f"the public test data is not in {SHARED / 'data'}")
    return SHARED / "data"


@contextlib.contextmanager
def folder_for_all(mode):
    with tempfile.TemporaryDirectory(prefix="profattach-test-") as folder:
        os.chmod(folder, mode)
        yield Path(folder)


@pytest.fixture
def open_folder():
    """A scratch folder that every user can write to."""
    with folder_for_all(0o1777) as folder:
        yield folder


@pytest.fixture(scope="session")
def installed():
    """An install tree that has been moved, and that every user can read."""
    with folder_for_all(0o755) as folder:
        subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True,
                       capture_output=True)
        yield (folder / "first").rename(folder / "moved")
