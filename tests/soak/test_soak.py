"""A short soak."""

import os
import re
import subprocess
import sys

from support import DEADLINE, ROOT


def test_random_triggers_and_faults_harm_no_target_and_leak_nothing():
    done = subprocess.run([sys.executable, "-m", "soak", "--seed=1", "--cycles=180",
                           "--seconds=15"],
                          env={**os.environ, "PYTHONPATH": str(ROOT / "tests")}, text=True,
                          capture_output=True, timeout=5 * DEADLINE)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"\d+ cycles, \d+ events, \d+ faults, \d+ traces", done.stdout)
