"""A trace's start and end are those of the recording, without the waits around it."""

import signal
import socket
import subprocess
import time
from pathlib import Path

from nettrace.tools import dump
from support import CLI, DEADLINE, profattach_json, wait_until
from symbols.probing import RED, Host, stripped

TRACE = "out.nettrace"

# Being static, it gets no agent until it execs.
STARTER = """
#include <unistd.h>
int main(int argc, char **argv)
{
    char byte;
    return write(1, "\\n", 1) + read(0, &byte, 1) + execvp(argv[1], argv + 1);
}
"""


def test_the_wait_for_the_agent_is_left_out(spawn):
    subprocess.run(["cc", "-static", "-xc", "-", "-o", "starter"], input=STARTER, text=True,
                   check=True)
    recorder = spawn(CLI, "record", "-o", TRACE, "--", "./starter", "true")
    recorder.line()
    wait_until(lambda: "profattach-name" in thread_names(recorder.pid), "the recorder")

    released_ns = time.monotonic_ns()
    recorder.tell()

    assert recorder.wait(DEADLINE) == 0
    assert dump(TRACE)[1]["start_ns"] > released_ns


def thread_names(pid):
    return [path.read_text().strip() for path in Path(f"/proc/{pid}/task").glob("*/comm")]


def test_the_wait_for_debuginfod_is_left_out(spawn):
    with Host(CLI, "run", "--") as host, socket.create_server(("127.0.0.1", 0)) as server:
        host.load(stripped(RED, "red.so"))
        host.tell(f"spin {DEADLINE * 1000}")
        recorder = spawn(CLI, "record", host.pid, "-o", TRACE, env={
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": Path("cache").absolute(), "no_proxy": "127.0.0.1"})
        server.settimeout(DEADLINE)
        with server.accept()[0]:
            recorder.send_signal(signal.SIGINT)
            wait_until(lambda: not profattach_json("status", host.pid)["recordings"], "the end")
            wait_until(lambda: "futex" in Path(f"/proc/{recorder.pid}/wchan").read_text(),
                       "the recorder to wait for names")
            answered_ns = time.monotonic_ns()
            server.close()
        assert recorder.wait(DEADLINE) == 0

    assert dump(TRACE)[1]["end_ns"] < answered_ns
