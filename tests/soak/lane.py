"""The cycles of one target: triggers at once, perhaps a fault, and then every check."""

import contextlib
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

from soak.targets import SelfChecking
from soak.triggers import Trigger, instant
from support import DEADLINE, profattach, profattach_json

TRIGGERS_MAX = 4
QUIET = 3  # Seconds until an agent closes its pipe, and a loaded one ends its threads.
# An agent that is starved may never answer, and that need not take long to find out.
STARVED_TIMEOUT, TIMEOUT = "500ms", f"{DEADLINE // 2}s"


class Lane:
    def __init__(self, name, folder, make_target):
        self.name, self.folder, self.make_target = name, folder, make_target
        self.outcomes, self.counts = Counter(), Counter()
        self.target, self.story, self.growth = None, ["starting"], ""
        self.stack, self.last_use = contextlib.ExitStack(), 0

    def run(self, seed, cycles, go_on):
        with self.stack, ThreadPoolExecutor(TRIGGERS_MAX) as pool:
            for number in range(cycles):
                if not go_on():
                    break
                self.target = self.target or self.make_target(self.folder, self.stack)
                self.story = [f"cycle {number} on process {self.target.pid}"]
                self.cycle(Random(f"{seed} {self.name} {number}"), pool)
                self.counts["cycles"] += 1
            if self.target:
                self.story = ["ending"]
                self.target.finish()

    def cycle(self, random, pool):
        target = self.target
        starved = bool(target.faults) and random.random() < 0.3
        ends = target.can_end and random.random() < 0.3
        confines = isinstance(target, SelfChecking) and random.random() < 0.15
        triggers = [Trigger(random, target, f"trace{i}", STARVED_TIMEOUT if starved else TIMEOUT)
                    for i in range(random.choice([1, 1, 1, 1, 2, 2, 3, TRIGGERS_MAX]))]
        self.story += map(str, triggers)
        if random.random() < 0.01:
            self.story.append("they come just as the agent goes quiet")
            time.sleep(max(0, self.last_use + QUIET + random.uniform(-0.1, 0.1) - time.monotonic()))
        with contextlib.ExitStack() as faults:
            if starved:
                self.story.append(faults.enter_context(random.choice(target.faults)(random)))
            runs = [pool.submit(trigger.run) for trigger in triggers]
            if confines:
                self.story.append("the target sets no_new_privs")
                time.sleep(instant(random))
                target.ask("confine")
            if ends:
                self.story.append("the target exits")
                time.sleep(instant(random))
                faults.close()
                target.finish()
                self.target = None
                self.stack.close()  # While its PID cannot yet be another's.
            for run in runs:
                run.result()
        self.last_use = time.monotonic()

        if not ends:
            target.check_alive()
            self.await_release(any(trigger.kind == "attach" for trigger in triggers))
            target.check()
            self.growth = target.growth
        for trigger in triggers:
            self.outcomes[trigger.outcome(len(triggers) > 1, starved, ends)] += 1
            events = trigger.check_trace()
            self.counts.update(triggers=1, traces=events > 0, events=events)
        self.counts["faults"] += starved
        for path in self.folder.glob("trace*"):
            path.unlink()

    def await_release(self, attached):
        """Recordings go by themselves, however their trigger ended. Only `attach` needs undoing."""
        deadline = time.monotonic() + DEADLINE / 2
        while True:
            if attached:
                profattach("detach", self.target.pid, "--timeout", TIMEOUT)
            if not (leaks := self.target.leaks()):
                return
            self.target.check_alive()
            assert time.monotonic() < deadline, \
                f"leaked: {leaks}\n{profattach_json('status', self.target.pid, status=None)}"
            time.sleep(0.02)
