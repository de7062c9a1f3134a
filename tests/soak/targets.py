"""The self-checking targets, and the shortages that they can be put through."""

import contextlib
import mmap
import resource
import struct

from soak import leaks
from support import AGENT, CLI, DEADLINE, Process, program

EXIT_STATUS = 42
PLUGIN = program("soak_plugin.so")
# Above what stays by design: tables, and the stacks and arenas that glibc keeps for later threads.
HEAP_GROWTH_MAX = 128 << 10
MAPPINGS_GROWTH_MAX = 120


class Target:
    """A running program, with a folder of its own. It is killed when `stack` is closed."""

    can_end = has_events = False
    faults = ()

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.tmp, self.log = folder / "tmp", folder / "log"
        self.tmp.mkdir(parents=True, exist_ok=True)
        self.tmp.chmod(0o1777)

    def start(self, *command, env=None, **options):
        with open(self.log, "w") as log:
            self.process = self.stack.enter_context(Process(
                *command, env={"TMPDIR": self.tmp, **(env or {})}, stderr=log, **options))
        self.pid = self.process.pid

    def check_alive(self):
        assert self.process.poll() is None, f"the target ended with {self.process.returncode}"

    def leaks(self):
        return leaks.in_processes([self.pid]) + leaks.in_folder(self.tmp)


class SelfChecking(Target):
    """target.c with the agent "preloaded", "linked" or "loaded" by a trigger."""

    def __init__(self, folder, stack, agent, can_end=False, shim=False):
        super().__init__(folder, stack)
        self.can_end, self.has_events = can_end, agent == "linked"
        self.faults = [self.agent_shortage] if shim else [self.limit]
        # Without its per-thread caches, malloc's own count of bytes in use is exact.
        env = {} if can_end else {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
        prefix = [CLI, "run", "--"] if agent == "preloaded" and not shim else []
        if shim:
            loaded = agent == "loaded"
            with open(folder / "control", "w+b") as file:
                file.truncate(mmap.PAGESIZE)
                self.control = stack.enter_context(mmap.mmap(file.fileno(), 0))
            env["SOAK_SHORTAGE"] = file.name
            env["LD_PRELOAD"] = f"{program('soak_shortage.so')} {'' if loaded else AGENT}"
        self.start(*prefix, program("soak_target_linked" if self.has_events else "soak_target"),
                   PLUGIN, env=env)
        assert self.process.line() == "ready"
        self.first = self.measure()

    def ask(self, line):
        self.check_alive()
        reply = self.process.ask(line)
        assert reply, f"the target ended with {self.process.wait(DEADLINE)}"
        return reply

    def measure(self):
        heap, descriptors = map(int, self.ask("check").split())
        return heap, descriptors, leaks.read(self.pid, "maps").count("\n")

    def check(self):
        heap, descriptors, mappings = (now - then for now, then in zip(self.measure(), self.first))
        self.growth = f"{heap:+} bytes of heap, {mappings:+} mappings"
        assert descriptors == 0, f"{descriptors} more descriptors"
        assert self.can_end or heap < HEAP_GROWTH_MAX, self.growth
        assert mappings < MAPPINGS_GROWTH_MAX, self.growth

    def finish(self):
        self.process.stdin.close()
        status = self.process.wait(DEADLINE)
        assert status == EXIT_STATUS, f"the target ended with {status}"
        assert not self.log.read_text(), "the target printed something"

    @contextlib.contextmanager
    def limit(self, random):
        used = int(leaks.read(self.pid, "statm").split()[0]) * mmap.PAGESIZE
        name, value = random.choice([
            ("NOFILE", random.randrange(12)), ("AS", used + (1 << random.randrange(12, 29))),
            ("FSIZE", random.choice([0, 4096, 20000])), ("SIGPENDING", random.randrange(8))])
        which = getattr(resource, f"RLIMIT_{name}")
        before = resource.prlimit(self.pid, which)
        self.ask("lean")
        resource.prlimit(self.pid, which, (value, before[1]))
        yield f"the target's {name} limit is {value}"
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(self.pid, which, before)

    @contextlib.contextmanager
    def agent_shortage(self, random):
        memory, threads = random.choice([0, 1, 3, 10, 30]), random.choice([0, 30, 60])
        struct.pack_into("3Q", self.control, 0, memory, threads, random.getrandbits(32))
        yield f"{memory}% of the agent's allocations and {threads}% of its thread starts fail"
        struct.pack_into("2Q", self.control, 0, 0, 0)
