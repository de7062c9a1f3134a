"""Runs the generator, the compilers and both tracers."""

import ast
import contextlib
import json
import re
import signal
import subprocess

from support import AGENT, BUILD, CLI, DEADLINE, ROOT, Process, profattach, program
from support.agent import await_recording

GENERATOR = BUILD / "bin" / "profattach-gen"
KINDS = ROOT / "tests" / "gen" / "kinds.man"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{ROOT / 'agent' / 'include'}"]
LINK = [f"-L{AGENT.parent}", "-lprofattach-agent", f"-Wl,-rpath,{AGENT.parent}"]


def generate(manifest, folder, *options, status=0, generator=GENERATOR):
    return profattach(manifest, "-o", folder, *options, status=status, cli=generator)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def run(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          timeout=5 * DEADLINE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@contextlib.contextmanager
def recording(target, providers="*", trace="events.nettrace"):
    """Gives a list, which holds the target's events afterwards."""
    events = []
    with Process(CLI, "record", target.pid, "--providers", providers, "-o", trace) as trigger:
        await_recording(target.pid)
        yield events
        trigger.send_signal(signal.SIGINT)
        assert trigger.wait(DEADLINE) == 0
    lines = profattach("report", trace, "--format", "jsonl").stdout.split("\n")[:-1]
    events += [event for event in map(json.loads, lines)
               if not event["provider"].startswith(("Universal.", "Profattach"))]


def lttng_events(trace):
    """The name and fields of each event that babeltrace2 prints, less the sequences' lengths."""
    def as_python(token):
        if token[1]:
            return f'"{token[1]}":'
        return "" if token[0].startswith("[") else token[0]

    events = []
    for line in run("babeltrace2", "--no-delta", trace).stdout.split("\n")[:-1]:
        name, text = re.fullmatch(r".* (\w+:\w+): \{ cpu_id = \d+ \}(?:, (.*))?", line).groups()
        fields = ast.literal_eval(re.sub(r'"(?:[^"\\]|\\.)*"|\[\d+\] =|(\w+) =', as_python,
                                         text or "{}"))
        events.append((name, {key: value for key, value in fields.items() if key[0] != "_"}))
    return events


def identities(trace):
    """The provider, id, version, level, keywords and opcode of each event in a trace."""
    lines = run(program("gen_identities"), trace).stdout.splitlines()
    return [(provider, *map(int, numbers)) for *numbers, provider in
            (line.split(" ", 5) for line in lines)]
