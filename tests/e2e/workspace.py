"""Test cases whose project is a git repository, or that have a PostgreSQL server."""

import glob
import os
import signal
import socket
import subprocess
import tempfile

from harness import Case, use

IDENTITY = {
    f"GIT_{who}_{what}": "test@example.invalid"
    for who in ("AUTHOR", "COMMITTER")
    for what in ("NAME", "EMAIL")
}
NOBODY = 65534


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class GitCase(Case):
    def setUp(self):
        super().setUp()
        self.env.update(IDENTITY, GIT_CONFIG_NOSYSTEM="1")
        self.checkouts = self.top / "project.worktrees"
        self.shell(
            """
            git init -q -b main
            echo one > a; echo two > b; mkdir src; echo three > src/c
            printf '.env*\\nbuild/\\nplugrun.lua\\ntrace\\n' > .gitignore
            git add .; git commit -qm first
            """
        )
        self.worktree()

    def worktree(self, *more, **inputs):
        self.config(use("worktree", **inputs), *more)

    def out(self, script, **options):
        return self.shell(script, **options).stdout.strip()

    def agent(self, script, *words, **options):
        """Starts session s, or does what the words say, with a script as its agent."""
        return self.plugrun(*(words or ("start", "s")), "--", "bash", "-ec", script, **options)

    def assert_nothing_left(self, branches="main"):
        self.assertEqual(list(self.checkouts.glob("*")), [])
        self.assertEqual(list(self.project.glob(".git/worktrees/*")), [])
        self.assertEqual(list(self.project.glob(".git/plugrun*")), [])
        self.assertEqual(
            self.out("git branch --format='%(refname:short)'").split(), branches.split()
        )


class Postgres:
    """A server of the test's own, on loopback. PostgreSQL refuses to run as root."""

    def __init__(self, case, password=None):
        self.case, self.port = case, free_port()
        self.url = f"postgres://admin@127.0.0.1:{self.port}/postgres"
        self.env = {"PGPASSWORD": password} if password else {}
        binaries = sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1]
        folder = tempfile.mkdtemp(prefix="plugrun-postgres.")
        case.addCleanup(subprocess.run, ["rm", "-rf", folder])
        user = {"user": NOBODY} if os.geteuid() == 0 else {}
        if user:
            os.chown(folder, NOBODY, NOBODY)
        with open(f"{folder}/password", "w") as file:
            file.write(password or "unused")
        method = "scram-sha-256" if password else "trust"
        options = f"-U admin -A {method} --pwfile=password --no-sync --no-locale -E UTF8 data"
        case.plugrun(*options.split(), program=f"{binaries}/initdb", cwd=folder, **user)
        options = f"-D data -p {self.port} -h 127.0.0.1 -k {folder} -F -c shared_buffers=16MB"
        self.server = case.spawn(
            *options.split(),
            program=f"{binaries}/postgres",
            cwd=folder,
            stderr=subprocess.DEVNULL,
            **user,
        )
        case.addCleanup(self.stop)
        case.wait_for(lambda: self.psql("SELECT 1", status=None).returncode == 0)

    def stop(self):
        self.server.send_signal(signal.SIGQUIT)
        self.server.wait()

    def psql(self, sql, url=None, **options):
        return self.case.plugrun(
            "-XqAtwc", sql, url or self.url, program="psql", env=self.env, **options
        )

    def databases(self):
        sql = "SELECT datname FROM pg_database WHERE NOT datistemplate AND datname <> 'postgres'"
        return sorted(self.psql(sql).stdout.split())
