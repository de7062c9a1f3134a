"""Places in which a .NET program may run, and dotnet-trace's view of a trace."""

import re
import subprocess

from support import DEADLINE, as_user
from support.dotnet import dotnet_env, dotnet_tool

STRANGER = 61006


def contained(app):
    """A command prefix for PID, mount and network namespaces, with a /tmp that has only `app`."""
    script = (f'exec 3<"{app.parent}" && mount -t tmpfs none /tmp && mkdir -p "{app.parent}" && '
              f'cp /proc/self/fd/3/* "{app.parent}" && unset TMPDIR && exec "$0" 3<&-')
    return ["unshare", "--pid", "--mount", "--net", "--fork", "--mount-proc", "sh", "-c", script]


def rootless(app):
    """The same, made by an ordinary user inside a user namespace."""
    unshare, *rest = contained(app)
    return [*stranger(), unshare, "--map-root-user", *rest]


def stranger(_app=None):
    return as_user(STRANGER)


def dotnet_trace(*arguments):
    done = subprocess.run([dotnet_tool("dotnet-trace"), *map(str, arguments)], env=dotnet_env(),
                          capture_output=True, text=True, timeout=DEADLINE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def top_methods(trace, count):
    """(bare name, exclusive percent) as `dotnet-trace report topN` lists them."""
    text = dotnet_trace("report", trace, "topN", "-n", count, "--verbose")
    rows = re.findall(r"^\s*\d+\. (.*?)\s+[\d.]+%\s+([\d.]+)%", text, re.MULTILINE)
    assert rows, text
    return [(name.split("!")[-1].split("(")[0], float(percent)) for name, percent in rows]
