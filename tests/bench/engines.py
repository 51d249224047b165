"""The durable engines that plugrun is measured against. Each has its own server, on loopback."""

import contextlib
import glob
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from measure import ENV, PEERS, REPO

NOBODY = 65534
TOOLS = REPO / "build/peers/conda/bin"
POSTGRES = "^(postgres:|/usr/lib/postgresql)"
TOKEN = "bench-0123456789abcdef"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def server(words, port, **options):
    with subprocess.Popen(words, **QUIET, **options) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield process
        finally:
            process.terminate()


def memory_of(*pids):
    """In MiB, with shared pages counted once."""
    total = 0
    for pid in pids:
        with contextlib.suppress(OSError):
            lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
            total += next(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return total / 1024


def processes_named(part):
    found = subprocess.run(["pgrep", "-f", part], capture_output=True, text=True)
    return found.stdout.split()


def node(folder, script, *words):
    if not (folder / "package.json").exists():
        shutil.copytree(REPO / "tests/bench/peers", folder, dirs_exist_ok=True)
        (folder / "node_modules").symlink_to(PEERS / "node_modules")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    words = [TOOLS / "node", "--no-deprecation", script, *map(str, words)]
    env = {**ENV, "TOKEN": TOKEN, "NODE_ENV": "production", "RESTATE_LOGGING": "ERROR"}
    return subprocess.Popen(words, cwd=folder, env=env, **pipes)


def under_load(client, servers, runs_plugs=True):
    """Lifecycles a second, alone and 64 at once, and the memory of all that does the work."""
    with client:
        rates = json.loads(client.stdout.readline())
        return (*rates, memory_of(*processes_named(servers), *[client.pid] * runs_plugs))


@contextlib.contextmanager
def postgres(settings="", database="bench"):
    """With its default durability. It refuses to be root, so its data is where anybody can go."""
    binaries, port = sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1], free_port()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as data:
        options = {"cwd": data, "check": True, **QUIET}
        if os.geteuid() == 0:
            os.chown(data, NOBODY, NOBODY)
            options["user"] = NOBODY
        subprocess.run([f"{binaries}/initdb", "-U", "admin", "-A", "trust", "d"], **options)
        control = [f"{binaries}/pg_ctl", "-D", "d", "-l", "log"]
        subprocess.run(
            [*control, "-o", f"-h 127.0.0.1 -p {port} -k '' {settings}", "start"], **options
        )
        try:
            yield f"postgresql://admin@127.0.0.1:{port}/{database}"
        finally:
            subprocess.run([*control, "-m", "immediate", "stop"], **options)


def dbos(folder):
    with postgres() as url:
        return under_load(node(folder, "dbos.js", url), POSTGRES)


def dbos_step(folder, count):
    with postgres() as url, node(folder, "dbos.js", url, count) as client:
        return float(client.stdout.readline()) / count


def restate(folder):
    own, admin, ingress = (free_port() for _ in range(3))
    (folder / "restate.toml").write_text(
        f"""
        disable-telemetry = true
        disable-prometheus = true
        default-num-partitions = 1
        listen-mode = "tcp"
        bind-ip = "127.0.0.1"
        bind-address = "127.0.0.1:{own}"
        advertised-host = "127.0.0.1"
        advertised-address = "http://127.0.0.1:{own}/"
        admin = {{ bind-address = "127.0.0.1:{admin}", disable-web-ui = true }}
        ingress = {{ bind-address = "127.0.0.1:{ingress}" }}
        """
    )
    [program] = PEERS.glob("node_modules/@restatedev/restate-server-linux-*/bin/restate-server")
    with server([program, "-c", "restate.toml"], ingress, cwd=folder):
        time.sleep(3)  # it listens before its partition has a leader
        return under_load(node(folder, "restate.js", ingress, admin), "bin/restate-server")


def temporal(folder):
    port = free_port()
    words = [TOOLS / "temporal", "server", "start-dev", "--headless", "--db-filename", "t.db"]
    words += ["--ip", "127.0.0.1", "--port", str(port)]
    words += ["--sqlite-pragma=journal_mode=WAL", "--sqlite-pragma=synchronous=FULL"]
    limits = [f"{name}=100000" for name in ("frontend.rps", "frontend.namespaceRPS", "history.rps")]
    for value in (
        "system.enableEagerWorkflowStart=true",
        "frontend.enableServerVersionCheck=false",
        *limits,
    ):
        words += ["--dynamic-config-value", value]
    with server(words, port, cwd=folder, env={**ENV, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}):
        time.sleep(2)  # for its namespace
        return under_load(node(folder, "temporal.js", port), "temporal server")
