"""Fixtures that start programs beside a private LTTng session daemon."""

import os
import shutil
from pathlib import Path

import pytest
from support import AGENT
from support.lttng import lttng_daemon

SYSTEM_RUN_FOLDER = Path("/var/run/lttng")


@pytest.fixture
def apart():
    """A command prefix that hides the system's daemon, which every traced program would join."""
    if not any(SYSTEM_RUN_FOLDER.glob("lttng-ust-sock-*")):
        return []
    if os.geteuid() != 0:
        pytest.skip("the system's LTTng daemon is running, and only root can hide it")
    return ["unshare", "--mount", "sh", "-c",
            f'mount -t tmpfs none {SYSTEM_RUN_FOLDER} && exec "$@"', "sh"]


@pytest.fixture
def lttng(need, open_folder):
    need("lttng-sessiond")
    need("babeltrace2")
    with lttng_daemon(open_folder) as daemon:
        yield daemon


@pytest.fixture
def traced(lttng, apart, spawn):
    """Starts a copy of a program as the daemon's user, who may be unable to reach the original."""
    def start(path, *arguments):
        shutil.copy(AGENT, lttng.home)
        env = {**lttng.env, "LD_LIBRARY_PATH": lttng.home, "LTTNG_UST_REGISTER_TIMEOUT": -1}
        target = spawn(*apart, *lttng.user, shutil.copy(path, lttng.home), *arguments, env=env)
        assert target.ask() == "done"
        return target
    return start
