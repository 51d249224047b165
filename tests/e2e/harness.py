"""A test case with a project, a store and a home of its own, that drives the real binary."""

import contextlib
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import textwrap
import time
import unittest
from pathlib import Path

from postgres import Postgres, psql

BUILD = Path(os.environ["PLUGRUN_BUILD"])
PLUGRUN = str(BUILD / "plugrun")
REPO = Path(__file__).resolve().parents[2]
PATIENCE = int(os.environ.get("PLUGRUN_PATIENCE", 60))
SANITIZER_EXIT = 99
STORE_SERVER = os.environ.get("PLUGRUN_STORE_SERVER")  # set by run.py --postgres

only_on_sqlite = unittest.skipIf(STORE_SERVER, "it counts on the SQLite store")


def lua(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{lua(key)}] = {lua(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "{" + ", ".join(map(lua, value)) + "}"
    return json.dumps(str(value) if isinstance(value, Path) else value, ensure_ascii=False)


def use(plug, id=None, timeout=None, optional=None, **inputs):
    link = {"use": plug, "id": id, "timeout": timeout, "optional": optional, "with": inputs}
    return {key: value for key, value in link.items() if value is not None}


def descendants():
    """The living processes under this one: {pid: command line}."""
    parents, living = {}, {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            state, parent = (folder / "stat").read_bytes().rsplit(b")", 1)[1].split()[:2]
            line = (folder / "cmdline").read_bytes().replace(b"\0", b" ").strip()
        except (OSError, IndexError):
            continue
        parents[int(folder.name)] = int(parent)
        if state != b"Z":
            living[int(folder.name)] = line.decode(errors="replace")

    def is_ours(pid):
        return pid in parents and (parents[pid] == os.getpid() or is_ours(parents[pid]))

    return {pid: line for pid, line in living.items() if is_ours(pid)}


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.top = Path(tempfile.mkdtemp(prefix="plugrun-test.")).resolve()
        self.project, self.home = self.top / "project", self.top / "store"
        self.root = self.top / "root"
        self.project.mkdir()
        (self.top / "user").mkdir()
        self.started = []
        self.env = {
            "PATH": f"{BUILD}:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.top / "user"),
            "PLUGRUN_HOME": str(self.home),
            "TOP": str(self.top),
            "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:verify_asan_link_order=0",
            "UBSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:print_stacktrace=1",
        }
        if STORE_SERVER:
            self.env["PLUGRUN_STORE"] = self.new_database(STORE_SERVER)
        self.addCleanup(self.clean_up)

    def new_database(self, server):
        name = f"t{os.urandom(6).hex()}"
        psql(server, f"CREATE DATABASE {name} STRATEGY file_copy")
        return f"{server.rsplit('/', 1)[0]}/{name}"

    def sql(self, statement):
        """Runs it on the store, and gives the first column."""
        if "://" in self.env.get("PLUGRUN_STORE", ""):
            url = self.env["PLUGRUN_STORE"]
            return psql(url, f"SET search_path = plugrun; {statement}").stdout.splitlines()
        with contextlib.closing(
            sqlite3.connect(self.home / "store.db", isolation_level=None)
        ) as store:
            return [str(row[0]) for row in store.execute(statement)]

    def start_postgres(self, password=None, **options):
        server = Postgres(password, **options)
        self.addCleanup(server.close)
        return server

    def clean_up(self):
        try:
            self.wait_for(lambda: not descendants(), seconds=10, what=descendants)
        finally:
            for pid in descendants():
                os.kill(pid, signal.SIGKILL)
            for process in self.started:
                process.communicate()
            subprocess.run(["chmod", "-R", "u+rwx", self.top], stderr=subprocess.DEVNULL)
            subprocess.run(["rm", "-rf", self.top], check=True)

    def write(self, name, text):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def config(self, *links, **settings):
        self.write("plugrun.lua", "return " + lua({"plugs": links, **settings}))

    def plug(self, name, session=None, teardown=None, inputs="", top="", outputs=None):
        """Writes a Lua plug from the bodies of its hooks, in which trace(...) notes a line."""
        hooks = "".join(
            f"{hook} = function(ctx, next) local fs = ctx.host.fs; local function trace(...) "
            "fs.writeFile('trace', table.concat({...}, ' ') .. '\\n', { append = true }) end\n"
            f"{body}\nend,\n"
            for hook, body in (("onSession", session), ("onTeardown", teardown))
            if body is not None
        )
        declared = f"outputs = s.object({{ {outputs} }})," if outputs else ""
        self.write(
            f"{name}.lua",
            f"local plugrun = require('plugrun'); local s = plugrun.schema; {top} "
            f"return plugrun.definePlug({{ name = '{name}', inputs = s.object({{ {inputs} }}), "
            f"{declared}{hooks}}})",
        )
        return f"./{name}.lua"

    def tracer(self, name):
        body = f"trace('{name} in'); next(); trace('{name} out')"
        return use(self.plug(name, body, body))

    def scratch(self):
        shutil.copy(REPO / "examples/scratch/scratch.lua", self.project)
        return "./scratch.lua"

    def fixture(self, name):
        shutil.copy(BUILD / f"fixtures/{name}.so", self.project)
        return f"./{name}.so"

    def trace(self):
        """The lines traced since the last call."""
        path = self.project / "trace"
        lines = path.read_text().splitlines() if path.exists() else []
        if lines:
            path.unlink()
        return lines

    def spawn(self, *words, env=None, program=PLUGRUN, **options):
        options = {
            "cwd": self.project,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "start_new_session": True,
            **options,
        }
        process = subprocess.Popen([program, *words], env={**self.env, **(env or {})}, **options)
        self.started.append(process)
        return process

    def finish(self, process, status=0, input=None):
        out, err = process.communicate(input, timeout=PATIENCE)
        self.started.remove(process)
        told = f"{process.args}\n{out and out[-3000:]}\n{err and err[-6000:]}"
        self.assertNotEqual(process.returncode, SANITIZER_EXIT, told)
        if status is not None:
            self.assertEqual(process.returncode, status, told)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def plugrun(self, *words, status=0, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.spawn(*words, **options), status, input)

    def shell(self, script, **options):
        return self.plugrun("-ec", textwrap.dedent(script), program="bash", **options)

    def refused(self, *words, says, **options):
        """Runs a command that must fail, with a message that has every one of these parts."""
        options.setdefault("status", 125 if words[0] in ("start", "resume") else 1)
        message = self.plugrun(*words, **options).stderr
        for part in [says] if isinstance(says, str) else says:
            self.assertIn(part, message)
        return message

    def running(self, *words, script="sleep 1000", **options):
        """Starts or resumes a session, and returns once its agent is at work."""
        ready = self.top / f"ready-{words[1]}"
        process = self.spawn(*words, "--", "sh", "-c", f": > {ready}; {script}", **options)
        self.wait_for(ready.exists, what=process.poll)
        ready.unlink()
        return process

    def kill(self, process):
        process.kill()
        self.finish(process, -signal.SIGKILL)

    def json(self, command, *words, **options):
        return json.loads(self.plugrun(command, "--json", *words, **options).stdout)

    def show(self, id):
        return self.json("show", id)

    def status(self, id):
        return self.show(id)["status"]

    def events(self, id):
        lines = self.plugrun("events", id, "--json").stdout.splitlines()
        events = [json.loads(line) for line in lines]
        self.assertEqual([event["seq"] for event in events], list(range(1, len(events) + 1)))
        return events

    def wait_for(self, condition, seconds=PATIENCE, what=lambda: ""):
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                self.fail(f"gave up waiting: {what()}")
            time.sleep(0.005)

    def alive(self, part):
        return [pid for pid, line in descendants().items() if line.startswith(part)]

    def left(self):
        return sorted(path.name for path in self.root.glob("*"))

    def faults(self, **settings):
        named = {f"FAULT_{name.upper()}": str(value) for name, value in settings.items()}
        return {"LD_PRELOAD": str(BUILD / "fixtures/faults.so"), **named}

    def maybe_killed(self, chance, command, calls, seconds):
        """Runs a command, usually with a kill at a counted call or after a random time."""
        way = chance.choice(["call", "call", "time", "group", "none"])
        env = self.faults(kill_at=chance.randint(1, calls)) if way == "call" else {}
        runner = self.spawn(*command, env=env)
        if way in ("time", "group"):
            time.sleep(chance.random() * seconds)
            (os.kill if way == "time" else os.killpg)(runner.pid, signal.SIGKILL)
        result = self.finish(runner, None)
        killed = result.returncode == -signal.SIGKILL
        self.assertTrue(killed or result.returncode == 0 or "no session" in result.stderr, result)
        return killed

    def for_foreign_programs(self):
        """A program can only load a sanitized library if the sanitizer's runtime comes first."""
        needs = subprocess.run(["ldd", PLUGRUN], capture_output=True, text=True).stdout
        runtime = re.search(r"/\S*libasan\S*", needs)
        return {"LD_PRELOAD": runtime[0], "ASAN_OPTIONS": "detect_leaks=0"} if runtime else {}

    def in_namespace(self, script, **options):
        """Runs a script as the root of new mount and PID namespaces."""
        unshare = ["--mount", "--pid", "--fork", "--mount-proc"]
        unshare += ["--map-root-user"] if os.geteuid() else []
        if subprocess.run(["unshare", *unshare, "true"], capture_output=True).returncode:
            self.skipTest("this user cannot make namespaces")
        script = textwrap.dedent(script)
        return self.plugrun(*unshare, "bash", "-ec", script, program="unshare", **options)
