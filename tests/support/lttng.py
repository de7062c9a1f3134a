"""A private LTTng session daemon, for tests and benchmarks that compare with LTTng."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from support import Process, as_user, wait_until

NOBODY = 65534


class Lttng:
    """Root's session daemon would be the system's, so root runs all of this as another user."""

    def __init__(self, home):
        self.home = home
        self.trace = home / "trace"
        self.user = as_user(NOBODY) if os.geteuid() == 0 else []
        self.env = {"LTTNG_HOME": str(home), "HOME": str(home)}

    def command(self, *words, check=True):
        return subprocess.run([*self.user, "lttng", "--no-sessiond", *words], check=check,
                              env={**os.environ, **self.env}, capture_output=True).returncode == 0

    def run(self, path, *arguments):
        """A Process that this daemon can trace."""
        return Process(*self.user, shutil.copy(path, self.home), *arguments, env=self.env)

    @contextlib.contextmanager
    def recording(self, events):
        """Records into self.trace, with room for a burst that the defaults would mostly drop."""
        self.command("create", "test", f"--output={self.trace}")
        self.command("enable-channel", "--userspace", "--subbuf-size=4M", "--num-subbuf=32", "main")
        self.command("enable-event", "--userspace", "--channel=main", events)
        self.command("start")
        yield
        self.command("destroy")


@contextlib.contextmanager
def lttng_daemon(scratch):
    """Gives an Lttng. Every user must be able to reach the folder above `scratch`."""
    lttng = Lttng(Path(scratch) / "lttng")
    lttng.home.mkdir()
    lttng.home.chmod(0o777)
    Path(scratch).chmod(0o755)
    with Process(*lttng.user, "lttng-sessiond", "--no-kernel", "--quiet", env=lttng.env) as daemon:
        wait_until(lambda: lttng.command("list", check=False), "lttng-sessiond")
        yield lttng
        daemon.terminate()
        daemon.wait()
    shutil.rmtree(lttng.home)
