"""Times whole commands."""

import json
import shlex
import subprocess


def median_ms(scratch, *commands, runs=300):
    """Each command's median, from rounds that alternate so that drift falls on all alike."""
    rounds = 5
    times = [[] for _ in commands]
    for _ in range(rounds):
        subprocess.run(["hyperfine", "-N", "--warmup=3", f"--runs={runs // rounds}", "--style=none",
                        f"--export-json={scratch}/times.json",
                        *(shlex.join(map(str, command)) for command in commands)],
                       check=True, capture_output=True)
        for kept, result in zip(times, json.loads((scratch / "times.json").read_text())["results"]):
            kept += result["times"]
    return [sorted(each)[len(each) // 2] * 1000 for each in times]


def once_ms(scratch, command):
    subprocess.run(["hyperfine", "-N", "--runs=1", "--style=none", shlex.join(map(str, command)),
                    f"--export-json={scratch}/times.json"], check=True, capture_output=True)
    return json.loads((scratch / "times.json").read_text())["results"][0]["times"][0] * 1000
