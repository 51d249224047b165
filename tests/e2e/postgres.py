"""A PostgreSQL server of a test's own, on loopback."""

import glob
import os
import signal
import socket
import subprocess
import tempfile
import time

NOBODY = 65534
BINARIES = sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def psql(url, sql, check=True, env=None):
    words = [f"{BINARIES}/psql", "-XqAtwc", sql, url]
    result = subprocess.run(words, capture_output=True, text=True, env=env or {})
    assert not (check and result.returncode), result.stderr
    return result


class Postgres:
    """It refuses to run as root. It does not sync, which only a power loss would show."""

    def __init__(self, password=None, settings=()):
        self.port, self.settings = free_port(), settings
        self.url = f"postgres://admin@127.0.0.1:{self.port}/postgres"
        self.env = {"PGPASSWORD": password} if password else {}
        self.folder = tempfile.mkdtemp(prefix="plugrun-postgres.")
        self.options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "env": {}}
        if os.geteuid() == 0:
            os.chown(self.folder, NOBODY, NOBODY)
            self.options["user"] = NOBODY
        with open(f"{self.folder}/password", "w") as file:
            file.write(password or "unused")
        method = "scram-sha-256" if password else "trust"
        words = f"-U admin -A {method} --pwfile=password --no-sync --no-locale -E UTF8 data"
        subprocess.run([f"{BINARIES}/initdb", *words.split()], check=True, **self.options)
        self.start()

    def start(self):
        words = f"-D data -p {self.port} -h 127.0.0.1 -k {self.folder} -F -c shared_buffers=32MB"
        words = words.split() + [f"--{setting}" for setting in self.settings]
        self.server = subprocess.Popen(
            [f"{BINARIES}/postgres", *words], stderr=subprocess.DEVNULL, **self.options
        )
        while self.psql("SELECT 1", check=False).returncode:
            assert self.server.poll() is None
            time.sleep(0.02)

    def stop(self, how=signal.SIGQUIT):
        """SIGQUIT is as good as a crash, and SIGINT an orderly shutdown."""
        self.server.send_signal(how)
        self.server.wait()

    def close(self):
        self.stop()
        subprocess.run(["rm", "-rf", self.folder], check=True)

    def psql(self, sql, url=None, check=True):
        return psql(url or self.url, sql, check, self.env)

    def databases(self):
        sql = "SELECT datname FROM pg_database WHERE NOT datistemplate AND datname <> 'postgres'"
        return sorted(self.psql(sql).stdout.split())
