#!/usr/bin/env python3
"""A "Profile" button on the JSON interface: launcher.py PAGE.html COMMAND..."""

import json
import os
import signal
import subprocess
import sys


def profile(page: str, command: list[str]) -> int:
    # The stream has a pipe of its own, so the program keeps its standard streams.
    reading, writing = os.pipe()
    recorder = subprocess.Popen(
        ["profattach", "record", f"--progress-fd={writing}", f"--output={page}", "--", *command],
        pass_fds=[writing])
    os.close(writing)
    # Ctrl+C reaches the recorder too, which then completes the file. Read on until it has.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    with open(reading, encoding="utf-8") as stream:
        for update in map(json.loads, stream):
            if update["event"] == "started":
                print(f"recording process {update['pid']}; Ctrl+C stops", file=sys.stderr)
            elif update["event"] == "progress":
                print(f"{update['elapsed_ns'] / 1e9:.1f} s, {update['events']} events",
                      end="\r", file=sys.stderr)
            elif update["event"] == "finished":
                print(f"{update['events']} events are in {update['file']}", file=sys.stderr)
            elif update["event"] == "failed":
                print(f"no profile ({update['error']['cause']})", file=sys.stderr)
    return recorder.wait()


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("usage: launcher.py PAGE.html COMMAND...")
    sys.exit(profile(sys.argv[1], sys.argv[2:]))
