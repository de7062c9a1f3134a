"""Stock servers that are already running are recorded under load, and no client notices."""

import glob
import subprocess
import threading
import urllib.request
from pathlib import Path

import pytest
from support.loading import children, has_agent, record
from support.node import node
from support import DEADLINE, as_user, folded, free_port, total, wait_until

USER = 61003


def record_under_load(pid, request, *arguments):
    """Calls request() again and again, from before the recording until after it."""
    errors, stop = [], threading.Event()

    def is_up():
        try:
            return request() or True
        except (OSError, subprocess.CalledProcessError):
            return False

    def client():
        try:
            while not stop.is_set():
                request()
        except Exception as error:
            errors.append(error)

    wait_until(is_up, "the server")
    thread = threading.Thread(target=client)
    thread.start()
    try:
        wait_until(lambda: record(pid(), *arguments, duration="700ms")
                   and total(folded("t.nettrace")) or errors, "samples")
    finally:
        stop.set()
        thread.join()
    request()
    assert not errors and has_agent(pid())


def web(port):
    def request():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{port}/", timeout=DEADLINE) as reply:
            assert reply.status == 200 and reply.read()
    return request


def test_redis_as_another_user_in_its_own_namespaces(spawn, need, root):
    outer = spawn("unshare", "--pid", "--mount", "--net", "--fork", "--mount-proc", "sh", "-c",
                  'ip link set lo up && mount -t tmpfs none /tmp && cd /tmp && exec "$@"', "-",
                  *as_user(USER), need("redis-server"), "--bind", "127.0.0.1", "--save", "")
    pid = wait_until(lambda: children(outer.pid), "the container")[0]
    wait_until(lambda: "Ready to accept" in outer.line(), "redis")

    def request():
        done = subprocess.run(["nsenter", "-t", str(pid), "-n", "redis-cli", "-r", "2000", "incr",
                               "n"], check=True, capture_output=True, timeout=DEADLINE)
        first, *_, last = map(int, done.stdout.split())
        assert last - first == 1999 and not done.stderr
    record_under_load(lambda: pid, request)


def test_nginx_with_its_workers(spawn, need, open_folder):
    port = free_port()
    temporary = "".join(f"{kind}_temp_path {kind};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (open_folder / "n.conf").write_text(
        f"daemon off; worker_processes 2; pid pid; events {{}} http {{ access_log off; {temporary}"
        f"server {{ listen 127.0.0.1:{port}; return 200 hello; }} }}")
    server = spawn(need("nginx"), "-p", open_folder, "-c", "n.conf", "-e", "errors")
    workers = wait_until(lambda: len(found := children(server.pid)) == 2 and found, "workers")
    record_under_load(lambda: server.pid, web(port), "--children")
    assert children(server.pid) == workers and all(map(has_agent, workers))
    assert "failed" not in (open_folder / "errors").read_text()


def test_postgresql_with_its_backends(spawn, root, open_folder):
    tools = Path(max(glob.glob("/usr/lib/postgresql/*/bin"), default="")
                 or pytest.skip("PostgreSQL is not installed"))
    nobody, port, data = as_user(65534), free_port(), open_folder / "data"
    subprocess.run([*nobody, tools / "initdb", "-N", "-U", "u", data], check=True, cwd="/",
                   capture_output=True)
    server = spawn(*nobody, tools / "postgres", "-D", data, "-p", port, "-h", "127.0.0.1", "-k",
                   open_folder, cwd="/")

    def request():
        assert subprocess.check_output(
            [tools / "psql", "-h", "127.0.0.1", "-p", str(port), "-U", "u", "postgres", "-Atc",
             "select count(*) from generate_series(1, 1000000)"]) == b"1000000\n"
    try:
        record_under_load(lambda: server.pid, request, "--children")
    finally:
        server.terminate()
    assert server.wait(DEADLINE) == 0


def test_python(spawn):
    port = free_port()
    server = spawn("/usr/bin/python3", "-m", "http.server", "-b", "127.0.0.1", port,
                   stderr=subprocess.DEVNULL)
    record_under_load(lambda: server.pid, web(port))


def test_node(spawn):
    port = free_port()
    server = spawn(node(), "-e", "require('http').createServer((q, r) => r.end('hello'))"
                   f".listen({port}, '127.0.0.1')")
    record_under_load(lambda: server.pid, web(port))
