"""Stock servers on loopback, each with a client that checks every reply."""

import glob
import http.client
import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

from soak import leaks
from soak.targets import Target
from support import CLI, DEADLINE, Process, as_user, free_port, wait_until

NOBODY = 65534
REST = 0.01  # Seconds between a client's requests.


def tool(name):
    folders = [os.environ["PATH"], "/usr/sbin", *glob.glob("/usr/lib/postgresql/*/bin")]
    path = shutil.which(name, path=os.pathsep.join(reversed(folders)))
    assert path, f"{name} is not installed"
    return path


class Server(Target):
    """A subclass has launch(), and session(), which yields after each request of one connection."""

    stop_signal = signal.SIGTERM

    def __init__(self, folder, stack, agent):
        super().__init__(folder, stack)
        self.port, self.replies, self.error = free_port(), 0, None
        self.launch([CLI, "run", "--"] if agent == "preloaded" else [])
        wait_until(lambda: self.check_alive() or self.is_up(), "the server")
        self.stopping = threading.Event()
        self.client = threading.Thread(target=self.load)
        self.client.start()
        stack.callback(self.stop)

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def load(self):
        try:
            while True:
                for _ in itertools.islice(self.session(), 100):
                    self.replies += 1
                    if self.stopping.wait(REST):
                        return
        except Exception as error:
            self.error = error

    def check(self):
        before = self.replies
        wait_until(lambda: self.error or self.replies > before, "a reply")
        self.check_alive()
        assert not self.error, f"the client failed: {self.error!r}"
        self.growth = f"{self.replies} replies"

    def leaks(self):
        return super().leaks() + leaks.in_processes(leaks.children(self.pid))

    def stop(self):
        self.stopping.set()
        self.client.join()
        self.process.send_signal(self.stop_signal)
        return self.process.wait(DEADLINE)

    def finish(self):
        status = self.stop()
        assert status == 0 and not self.error, f"the server ended with {status}; {self.error!r}"
        assert not re.search(self.complaint, self.log.read_text()), "the server complained"


class Redis(Server):
    complaint = "crashed|terminated by signal|saving error"
    count = 0

    def launch(self, prefix):
        self.start(*prefix, tool("redis-server"), "--bind", "127.0.0.1", "--port", self.port,
                   "--dir", self.folder, "--save", "1 1", "--logfile", self.log)

    def session(self):
        with socket.create_connection(("127.0.0.1", self.port), DEADLINE) as link:
            replies = link.makefile("rb")
            while True:
                numbers = range(self.count + 1, self.count + 101)
                link.sendall(b"".join(b"INCR n\r\nSET k%d %d\r\n" % (n % 999, n) for n in numbers))
                expected = b"".join(b":%d\r\n+OK\r\n" % n for n in numbers)
                assert replies.read(len(expected)) == expected
                self.count = numbers[-1]
                yield


class Nginx(Server):
    complaint = r"\[(error|crit|alert|emerg)\]"
    page = b"".join(b"line %d\n" % n for n in range(20000))

    def launch(self, prefix):
        (self.folder / "index.html").write_bytes(self.page)
        paths = "".join(f"{kind}_temp_path {kind};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "nginx.conf").write_text(
            f"daemon off; worker_processes 2; pid pid; events {{}} http {{ access_log off; {paths}"
            f"server {{ listen 127.0.0.1:{self.port}; root .; }} }}")
        self.start(*prefix, tool("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", self.log)

    def session(self):
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        try:
            while True:
                link.request("GET", "/")
                assert link.getresponse().read() == self.page
                yield
        finally:
            link.close()


class PostgreSQL(Server):
    complaint = "ERROR|PANIC|WARNING|terminated by signal"
    stop_signal = signal.SIGINT

    def launch(self, prefix):
        user, data = as_user(NOBODY) if os.geteuid() == 0 else [], Path(self.folder, "data")
        self.folder.chmod(0o777)
        subprocess.run([*user, tool("initdb"), "-N", "-U", "soak", "--no-locale", data],
                       check=True, cwd="/", capture_output=True)
        self.start(*user, *prefix, tool("postgres"), "-D", data, "-p", self.port, "-h", "127.0.0.1",
                   "-k", "", "-F", cwd="/")

    def is_up(self):
        return "ready to accept" in self.log.read_text()

    def session(self):
        with Process(tool("psql"), "-XAtq", "-h", "127.0.0.1", "-p", self.port, "-U", "soak",
                     "postgres", stderr=subprocess.STDOUT) as psql:
            psql.tell("create temporary table t (n int);")
            for count in itertools.count(1):
                reply = psql.ask("insert into t select generate_series(1, 50);"
                                 "select sum(n) from t;")
                assert reply == str(1275 * count), reply
                yield
