"""Real Redis and PostgreSQL servers on loopback, started for the tests and ended with them."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {condition}"
        time.sleep(0.05)
    return value


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: _listens(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()


@contextmanager
def postgres():
    """Yields a function that makes an empty database and returns its URL."""
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    port = free_port()
    server = f"postgresql://edusift@127.0.0.1:{port}"

    def connect():
        try:
            return psycopg.connect(f"{server}/postgres", autocommit=True)
        except psycopg.OperationalError:
            return None

    def new_database():
        name = f"test_{time.time_ns()}"
        with wait_until(connect) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        initdb = [programs / "initdb", "-D", folder, "-U", "edusift", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-sync", "--locale=C"], check=True, **quiet)
        command = [programs / "postgres", "-D", folder, "-F", "-k", "", "-h", "127.0.0.1"]
        process = subprocess.Popen([*command, "-p", str(port)], stderr=subprocess.DEVNULL, **quiet)
        try:
            yield new_database
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()
