"""A version query beside jattach, and what the idle agent costs beside LTTng-UST."""

import re
import subprocess
import time
from pathlib import Path
from statistics import median

from support import AGENT, CLI, Process, program

from bench import Row
from bench.timing import median_ms, once_ms

IDLE_JAVA = """class Idle { public static void main(String[] a) throws Exception {
    System.out.println("ready"); System.in.read(); } }"""


def first_and_warm(scratch, target, query):
    firsts = []
    for _ in range(7):
        with Process(*target) as process:
            assert process.line() == "ready"
            time.sleep(0.3)  # Idle, and past its start-up.
            command = [process.pid if word == "PID" else word for word in query]
            firsts.append(once_ms(scratch, command))
            if len(firsts) == 7:
                return median(firsts), median_ms(scratch, command)[0]


def private_kib(env):
    with Process(program("attach_busy"), env=env) as process:
        assert process.line() == "ready"
        time.sleep(0.3)
        rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
        return int(re.search(r"^Anonymous:\s+(\d+)", rollup, re.M)[1])


def rows(scratch):
    (scratch / "Idle.java").write_text(IDLE_JAVA)
    subprocess.run(["javac", scratch / "Idle.java"], check=True)
    ours = first_and_warm(scratch, [CLI, "run", program("attach_busy")], [CLI, "version", "PID"])
    theirs = first_and_warm(scratch, ["java", "-cp", scratch, "Idle"],
                            ["jattach", "PID", "jcmd", "VM.version"])
    yield Row("First version query, whole command", ours[0], "ms", "jattach", theirs[0], 0.1)
    yield Row("Warm version query, whole command", ours[1], "ms", "jattach", theirs[1], 1)

    start = [program("attach_churn"), 0]
    plain, agent, lttng = median_ms(
        scratch, *(["env", f"LTTNG_HOME={scratch}", f"LD_PRELOAD={library}", *start]
                   for library in ("", AGENT, "liblttng-ust.so.1")), runs=1500)
    yield Row("Start-up and exit added by the idle agent", agent - plain, "ms", "LTTng-UST",
              lttng - plain, 1 / 8)
    yield Row("Private memory of the idle agent",
              private_kib({"LD_PRELOAD": AGENT}) - private_kib({}), "KiB", goal=100)

    plain, agent = median_ms(scratch, *(["env", f"LD_PRELOAD={library}", program("attach_churn"),
                                         3_000_000] for library in ("", AGENT)), runs=10)
    yield Row("A one-thread loop of malloc, free and putc beside the idle agent", agent, "ms",
              "without it", plain, note="glibc takes its locks once a process has threads")
