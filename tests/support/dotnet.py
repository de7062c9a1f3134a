"""Builds .NET programs and installs .NET tools into the build folder, and runs TraceEvent."""

import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import BUILD, ROOT

HOME = BUILD / "dotnet"
SDK = "11.0"
TOOL_VERSIONS = {"dotnet-trace": "10.0.750501"}
BUILD_DEADLINE = 600
QUIET = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
    "DOTNET_NOLOGO": "1",
    "MSBUILDDISABLENODEREUSE": "1",
}


@functools.cache
def dotnet():
    """The path of the dotnet command. Skips the test when the projects' SDK is missing."""
    path = shutil.which("dotnet")
    sdks = subprocess.check_output([path, "--list-sdks"], text=True).splitlines() if path else []
    if not any(sdk.startswith(f"{SDK}.") for sdk in sdks):
        pytest.skip(f"the .NET {SDK} SDK is not installed")
    return path


def dotnet_env():
    """What dotnet, and a tool from dotnet_tool, need in their environment."""
    return {**os.environ, **QUIET, "DOTNET_ROOT": str(Path(dotnet()).resolve().parent)}


def run_dotnet(*arguments, **options):
    done = subprocess.run([dotnet(), *map(str, arguments)], env=dotnet_env(), text=True,
                          capture_output=True, timeout=BUILD_DEADLINE, **options)
    assert done.returncode == 0, f"dotnet {arguments} failed: {done.stdout[-4000:]}{done.stderr}"
    return done.stdout


@contextlib.contextmanager
def locked(name):
    """Keeps test runs that share the build folder from making the same thing at once."""
    HOME.mkdir(parents=True, exist_ok=True)
    with open(HOME / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield HOME / name


def dotnet_project(folder):
    """Builds the one project in `folder` unless it is up to date, and gives the path of its dll."""
    folder = Path(folder)
    (project,) = folder.glob("*.csproj")
    sources = sorted(path for path in folder.rglob("*") if path.is_file())
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    with locked(project.stem) as home:
        if not (home / digest).exists():
            shutil.rmtree(home, ignore_errors=True)
            shutil.copytree(folder, home / "source")
            run_dotnet("build", "--configuration", "Release", "--output", home / "bin",
                       "--disable-build-servers", "-p:NuGetAudit=false", cwd=home / "source")
            (home / digest).touch()
        return home / "bin" / f"{project.stem}.dll"


def dotnet_tool(name):
    """Installs a tool unless it is there, and gives its path. Run it with dotnet_env()."""
    version = TOOL_VERSIONS[name]
    with locked(f"{name}-{version}") as home:
        if not (home / name).exists():
            run_dotnet("tool", "install", name, "--version", version, "--tool-path", home, cwd=HOME)
        return home / name


@dataclass
class TraceEventDump:
    count: int
    lost: int
    events: list


def traceevent(trace, *, events=True, stacks=False):
    """What Microsoft's TraceEvent reads in a trace.

    An event is a dict of provider, event, id, version, level, keywords, pid, tid, time_ms, size,
    activity, related_activity and fields. With `stacks` they come through TraceLog, which leaves
    out its bookkeeping events, and have stack (names), modules and addresses, from the leaf.
    """
    dll = dotnet_project(ROOT / "tests" / "nettrace" / "traceevent_dump")
    mode = ["--stacks"] if stacks else [] if events else ["--totals"]
    *rows, totals = map(json.loads, run_dotnet(dll, trace, *mode).splitlines())
    return TraceEventDump(totals["events"], totals["lost"], rows)
