"""Random commands, the mishaps that befall them, and what each may then say and leave."""

import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import time

from soak.leaks import GONE
from soak.targets import EXIT_STATUS, PLUGIN
from support import CLI, DEADLINE, Process, profattach, program

PROFILER = program("soak_profiler.so")
FAILURE = re.compile(r"^profattach: (.+)\n  remedy: .+\n\Z", re.MULTILINE)
# What a trigger may be told because of another one.
RIVALRY = re.compile("already active|recording has ended|nothing called|detaching|no such profiler")
# What it may be told by a process that is on its way out.
ENDING = re.compile("recording has ended|no such profiler")
FAILED, NO_PROCESS, UNSUPPORTED, TIMED_OUT, PROFILER_FAILED = 1, 3, 5, 6, 7


def instant(random):
    """Seconds, as often within a trigger's first milliseconds as in the rest of its life."""
    return 0.001 * 200 ** random.random()


def record_options(random, has_events):
    names = random.sample(["cpu", "wall", "heap", "own"], random.choice([1, 1, 1, 2, 3]))
    words = ["-e", ",".join(names).replace("own", str(PROFILER))]
    if has_events and random.random() < 0.7:
        names = names * random.randrange(2)
        words = words * bool(names) + ["--providers", "Soak-*"]
    for chance, option, values in [(0.5, "-F", [19, 99, 1000, 4000, 10000]),
                                   (0.6 * ("heap" in names), "--heap-sample", [1, 1, 4096]),
                                   (0.8, "--buffer-size", ["1M", "4M"]), (0.1, "--last", ["50ms"])]:
        if random.random() < chance:
            words += [option, random.choice(values)]
    return words


class Trigger:
    """One run of the command. All its choices are made here, so that timing cannot change them."""

    def __init__(self, random, target, name, timeout):
        self.kind = random.choices(["record", "launch", "attach", "detach", "status", "version"],
                                   [12, target.can_end, 3, 2, 1, 1])[0]
        self.mishap = random.choices([None, "SIGINT", "SIGTERM", "SIGKILL", "limit", "full"],
                                     [9, 3, 1, 4, 2, 1])[0]
        self.folder, self.tmp, self.trace = target.folder, target.tmp, None
        self.target_starves = bool(target.faults)
        self.delay, self.mishap_delay = instant(random) * random.randrange(2), instant(random)
        self.limit = random.choice([("NOFILE", random.randrange(3, 20)),
                                    ("AS", int(2 ** random.uniform(23, 30))),
                                    ("FSIZE", random.randrange(6000))])
        self.words = [self.kind, target.pid]
        if self.kind in ("record", "launch"):
            output = random.choice(["nettrace"] * 8 + ["html", "folded"])
            output = "/dev/full" if self.mishap == "full" else self.folder / f"{name}.{output}"
            self.trace = output if str(output).endswith(".nettrace") else None
            self.words = ["record", "-o", output, *record_options(random, target.has_events)]
        if self.kind == "record":
            self.words += [target.pid, "-d", f"{random.choice([1, 10, 30, 60, 150])}ms"]
            self.words += ["--children"] * (random.random() < 0.3)
        elif self.kind == "attach":
            self.words += [PROFILER, "--protocol", random.choice(["v1", "v2"]),
                           "--data", "text"]
        elif self.kind == "detach":
            self.words += random.choice([[], [], ["cpu"], ["heap"], ["strict"]])
        self.words += ["--timeout", timeout]
        if self.kind == "launch":
            self.words += ["--", program("soak_target"), PLUGIN, random.randrange(1, 6)]
        # A limit would pass to a launched command, which would then fail by itself.
        if (self.mishap == "full" and self.words[0] != "record"
                or self.mishap == "limit" and self.kind == "launch"):
            self.mishap = None
        self.prefix = []
        if self.mishap == "limit" and (self.limit[0] == "AS" or random.random() < 0.3):
            self.prefix = ["prlimit", f"--{self.limit[0].lower()}={self.limit[1]}"]
            self.mishap_delay = 0

    def __str__(self):
        mishap = "{} limit of {}".format(*self.limit) if self.mishap == "limit" else self.mishap
        after = f", with {mishap} after {self.mishap_delay * 1000:.1f} ms" if mishap else ""
        return f"profattach {' '.join(map(str, self.words))}{after}"

    def befall(self, process):
        if self.mishap == "limit":
            name, value = self.limit
            resource.prlimit(process.pid, getattr(resource, f"RLIMIT_{name}"), (value, value))
        elif self.mishap == "SIGINT":
            os.killpg(process.pid, signal.SIGINT)  # As a terminal sends it.
        elif self.mishap != "full":
            process.send_signal(getattr(signal, self.mishap))

    def run(self):
        time.sleep(self.delay)
        with Process(*self.prefix, CLI, *self.words, env={"TMPDIR": self.tmp}, cwd=self.folder,
                     stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            if self.mishap and not self.prefix:
                time.sleep(self.mishap_delay)
                with contextlib.suppress(*GONE):
                    self.befall(process)
            self.errors = process.communicate(timeout=DEADLINE)[1].decode(errors="replace")
            self.status = process.returncode

    def outcome(self, rivals, starved, ended):
        """Checks the status and the message against the circumstances, and sums them up."""
        said = f"{self} gave {self.status}: {self.errors}"
        number = getattr(signal, self.mishap or "", None)
        assert "wrong in" not in self.errors, said
        self.succeeded = self.status == (EXIT_STATUS if self.kind == "launch" else 0)
        if self.succeeded:
            return "done"
        if number and self.status in (-number, 128 + number):
            return f"ended by {self.mishap}"
        if self.mishap == "limit" and self.status == 127:
            return "the dynamic loader could not start it"
        assert (failure := FAILURE.search(self.errors)), said
        message, allowed = failure[1], set()
        if rivals and RIVALRY.search(message) or self.kind == "detach" and "nothing" in message:
            allowed |= {FAILED, PROFILER_FAILED}
        if self.mishap:
            allowed |= {FAILED}
        if self.kind == "launch" and number:
            allowed |= {NO_PROCESS, UNSUPPORTED}
        if starved:
            allowed |= {FAILED, UNSUPPORTED, TIMED_OUT, PROFILER_FAILED}
        if "left half an agent" in message and self.target_starves:
            allowed |= {UNSUPPORTED}
        if ended:
            allowed |= {FAILED if ENDING.search(message) else NO_PROCESS}
        assert self.status in allowed, said
        return f"{self.status}: " + re.sub(r"(?<![\w/])/[^\s':]+|\d+", "_", message)

    def check_trace(self):
        """Returns how many events it has. One that was cut short must be readable too."""
        if not self.trace or not self.succeeded and not (self.trace.exists()
                                                         and self.trace.stat().st_size):
            return 0
        done = profattach("report", self.trace, "--format", "summary", "--json", status=None)
        # A limit can cut a file inside its first block.
        if done.returncode == FAILED and self.mishap == "limit" and self.limit[0] == "FSIZE":
            return 0
        assert done.returncode == 0, f"the trace of {self} cannot be read: {done.stderr}"
        summary = json.loads(done.stdout)
        assert summary["complete"] or not self.succeeded, f"the trace of {self} is incomplete"
        return summary["events"]
