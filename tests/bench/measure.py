"""Timing whole processes, and counting their memory and syncs."""

import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import time
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
PLUGRUN = str(REPO / "build/plugrun")
PEERS = REPO / "build/peers"

# A CA bundle would add tens of milliseconds to each start of Node.
ENV = {name: value for name, value in os.environ.items() if name != "NODE_EXTRA_CA_CERTS"}
QUIET = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]


class Command:
    """A shell line, or a list of words, to run in a folder that holds its own store."""

    def __init__(self, folder, line):
        self.folder = folder
        self.argv = ["sh", "-c", line] if isinstance(line, str) else list(line)
        self.argv[0] = shutil.which(self.argv[0])
        self.env = {**ENV, "PLUGRUN_HOME": str(folder / "home")}

    def time(self):
        os.chdir(self.folder)
        began = time.perf_counter()
        pid = os.posix_spawn(self.argv[0], self.argv, self.env, file_actions=QUIET)
        status = os.waitpid(pid, 0)[1]
        elapsed = time.perf_counter() - began
        if status:
            raise SystemExit(f"{self.argv} failed with wait status {status}")
        return elapsed * 1000

    def under(self, *tool):
        report = self.folder / "report"
        subprocess.run(
            [*tool, "-o", report, *self.argv],
            cwd=self.folder,
            env=self.env,
            check=True,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        return report.read_text()

    def peak_mib(self):
        return int(self.under(shutil.which("time"), "-f", "%M")) / 1024

    def syncs(self):
        trace = self.under("strace", "-f", "-e", "trace=fsync,fdatasync,sync,syncfs")
        return len(re.findall(r"sync\w*\(", trace))


def medians(commands, rounds, burst=1):
    """Milliseconds for each. They take turns, so that the machine's moods hit them all alike."""
    samples = [[] for _ in commands]
    for command in commands:
        command.time()
    for _ in range(rounds):
        for command, times in zip(commands, samples):
            times.extend(command.time() for _ in range(burst))
    return [statistics.median(times) for times in samples]


def project(folder, plugs=3):
    """Each plug is a Lua file of its own that makes root/PLUG/ID, and removes it at teardown."""
    folder.mkdir(exist_ok=True)
    names = "abc"[:plugs] if plugs <= 3 else [f"p{n}" for n in range(plugs)]
    for name in names:
        shutil.copy(REPO / "examples/scratch/scratch.lua", folder / f"{name}.lua")
    links = [f'{{ use = "./{n}.lua", id = "{n}", with = {{ root = "root/{n}" }} }},' for n in names]
    (folder / "plugrun.lua").write_text("return { plugs = {\n" + "\n".join(links) + "\n} }\n")
    return folder


def multiply_session(store, count):
    """Copies the store's one ended session, with its events and records."""
    database = sqlite3.connect(store)
    database.executescript(
        f"""
        CREATE TEMP TABLE copies AS WITH RECURSIVE n(n) AS
            (SELECT 2 UNION ALL SELECT n + 1 FROM n WHERE n < {count}) SELECT n FROM n;
        INSERT INTO sessions SELECT n, hex(randomblob(12)), hex(randomblob(5)), project, code,
            status, run, runner, pid, created, updated, ended, parent, node, nomad
            FROM copies, sessions WHERE key = 1;
        INSERT INTO events SELECT n, seq, time, run, type, data FROM copies CROSS JOIN events
            WHERE session = 1;
        INSERT INTO records SELECT n, kind, name, value FROM copies CROSS JOIN records
            WHERE session = 1;
        """
    )
    database.close()
    os.sync()


class Report:
    def __init__(self):
        self.missed = 0

    def row(self, what, *values):
        print(f"  {what:<42}" + "".join(f"{value:10.1f}" for value in values), flush=True)

    def figure(self, what, value, unit, at_least=None, at_most=None):
        verdict = ""
        if at_least is not None or at_most is not None:
            met = value >= at_least if at_most is None else value <= at_most
            goal = f"at least {at_least}" if at_most is None else f"at most {at_most}"
            verdict = f"  ({goal}: {'met' if met else 'MISSED'})"
            self.missed += not met
        print(f"  {what:<52}{value:10.2f} {unit}{verdict}", flush=True)
