"""Finds Node.js, which the tests profile and whose npm fetches speedscope."""

import shutil
import subprocess

import pytest

MAJOR = 26


def node():
    """The path of the node command. Skips the test when there is none, or it is too old."""
    path = shutil.which("node")
    version = subprocess.check_output([path, "--version"], text=True) if path else "v0"
    if int(version[1:].split(".")[0]) < MAJOR:
        pytest.skip(f"Node.js {MAJOR} or later is not installed")
    return path
