"""Power loss, a failing write and a full disk, at each point of each command that writes."""

import itertools
import os
import shutil
import signal

from agents import scripted
from harness import Case, descendants, only_on_sqlite, use

DURABLE = """
    ctx.step('made', function() trace('made') end)
    ctx.state.set('runs', ctx.run.number)
    trace('stored', ctx.run.number)
    next()"""


@only_on_sqlite
class PowerLoss(Case):
    """The store falls back to what was synced, and what was removed from a folder under the root
    comes back unless that was synced. All else on the disk stays."""

    def lose_power_at(self, step, *command):
        synced = self.top / "synced"
        shutil.rmtree(synced, ignore_errors=True)
        synced.mkdir()
        for name in ("store.db", "store.db-wal"):
            if (self.home / name).exists():
                shutil.copy(self.home / name, synced)
        before = {folder: os.listdir(folder) for folder in self.root.glob("*")}
        env = self.faults(kill_at=step, synced=synced)
        result = self.plugrun(*command, env=env, status=None)
        self.assertIn(result.returncode, (0, -signal.SIGKILL), result.stderr)
        self.wait_for(lambda: not descendants())
        for file in self.home.glob("store.db-[sw]*"):
            file.unlink()
        shutil.copytree(synced, self.home, dirs_exist_ok=True)
        for folder, names in before.items():
            listed = synced / f"{folder.name}.list"
            for name in set(names) & set(listed.read_text().split() if listed.exists() else names):
                (folder / name).mkdir(exist_ok=True)
        self.sql("UPDATE sessions SET runner = 'another-boot.1.1.1'")
        return result.returncode == 0

    def test_no_resource_is_forgotten(self):
        chosen = "ctx.setOutput('name', ctx.host.random.hex(4)); next()"
        nested = "ctx.agent.cwd .. '/../' .. ctx.session.id .. '.beside'"
        self.config(
            use(self.scratch(), id="first", root=self.root / "first"),
            use(self.plug("chooser", chosen)),
            use(self.scratch(), id="named", root=f"{self.root}/{{{{ chooser.name }}}}"),
            use(
                self.plug(
                    "beside",
                    f"fs.writeFile({nested}, ''); next()",
                    f"next(); fs.rm({nested}, {{ force = true }})",
                )
            ),
            use(self.scratch(), id="last", root=self.root / "last"),
        )
        self.plugrun("start", "warm-up", "--rm")
        for step in range(1, 1000):
            finished = self.lose_power_at(step, "start", f"s{step}", "--", "touch", "work")
            if finished:
                self.assertEqual(self.status(f"s{step}"), "paused")
            teardown = self.plugrun("teardown", f"s{step}", status=None)
            self.assertTrue(teardown.returncode == 0 or "no session" in teardown.stderr, teardown)
            self.assertEqual(list(self.root.glob("*/*")), [], f"after a loss at step {step}")
            if finished:
                break
        self.assertTrue(finished and step > 50)

    def test_state_that_was_acknowledged_survives(self):
        kill = "ctx.exec({ 'sh', '-c', 'kill -9 $(ps -o ppid= -p $PPID)' })"
        self.config(
            use(
                self.plug(
                    "p",
                    "trace(tostring(ctx.state.get('id')))\n"
                    f"if ctx.run.number == 1 then ctx.state.set('id', 7); {kill} end next()",
                )
            )
        )
        self.plugrun("list")
        self.assertFalse(self.lose_power_at(0, "start", "s"))
        self.plugrun("resume", "s")
        self.assertEqual(self.trace(), ["nil", "7"])

    def test_a_teardown_that_has_finished_stays_so(self):
        self.config(*(use(self.scratch(), id=name, root=self.root / name) for name in "abc"))
        for step in range(1, 500):
            self.plugrun("start", "s")
            finished = self.lose_power_at(step, "teardown", "s")
            self.assertTrue(not finished or self.status("s") == "ended")
            self.plugrun("teardown", "s")
            self.assertEqual(list(self.root.glob("*/*")), [], f"after a loss at step {step}")
            if finished:
                break
        self.assertGreater(step, 20)

    def test_what_a_command_has_acknowledged_survives(self):
        self.config(
            use(self.plug("p", DURABLE)),
            agent=scripted(),
        )
        for command, type in (
            (("signal", "s", "go"), "signal.sent"),
            (("message", "s", "more"), "action.requested"),
            (("resume", "s", "--", "true"), "run.finished"),
        ):
            self.plugrun("start", "s")
            for step in range(1, 500):
                before = [event["type"] for event in self.events("s")].count(type)
                if self.lose_power_at(step, *command):
                    break
                stored = [int(line.split()[1]) for line in self.trace() if "stored" in line]
                kept = self.sql("SELECT value FROM records WHERE kind = 'state' ORDER BY session")
                self.assertGreaterEqual(int(kept[-1]), max(stored, default=0))
            self.assertEqual([event["type"] for event in self.events("s")].count(type), before + 1)
            self.assertEqual([event["type"] for event in self.events("s")].count("step.started"), 1)
            self.plugrun("teardown", "s")


@only_on_sqlite
class FailingWrites(Case):
    def setUp(self):
        super().setUp()
        self.config(
            use("dir", root=self.root),
            use("ports", names=["web"]),
            use(self.plug("p", DURABLE)),
            use(
                "shell",
                setup="touch ../$PLUGRUN_SESSION.db",
                teardown="rm -f ../$PLUGRUN_SESSION.db",
            ),
        )
        self.plugrun("start", "warm-up", "--rm")

    def at_each_point(self, fault, before, command, status_after):
        """Whatever fails, the command says so or has done its job, and the next ones finish it."""
        for point in range(1, 500):
            if before:
                self.plugrun("start", "s", "--", "touch", "work")
            result = self.plugrun(*command, env=self.faults(**{fault: point}), status=None)
            where = f"at write {point}: {result.stderr}"
            self.assertIn(result.returncode, (0, 1, 125), where)
            if result.returncode:
                self.assertRegex(
                    result.stderr, "No space|disk is full|Input/output|I/O error", where
                )
            else:
                self.assertEqual(self.status("s"), status_after, where)
            if command[0] == "resume":
                self.plugrun("resume", "s", "--", "test", "-e", "work")
            teardown = self.plugrun("teardown", "s", status=None)
            self.assertTrue(teardown.returncode == 0 or "no session" in teardown.stderr, where)
            self.assertEqual((self.left(), list(self.home.glob("work/*"))), ([], []), where)
            self.assertEqual(self.sql("SELECT name FROM records WHERE session < 0"), [], where)
            if "(fault)" not in result.stderr:
                break
        self.assertTrue(10 < point < 499)
        self.assertEqual(self.sql("PRAGMA integrity_check"), ["ok"])


for fault, (before, command, after) in itertools.product(
    ("fail_at", "full_at"),
    (
        (False, ("start", "s", "--", "echo", "hello"), "paused"),
        (True, ("resume", "s", "--", "echo", "hello"), "paused"),
        (True, ("teardown", "s"), "ended"),
    ),
):
    setattr(
        FailingWrites,
        f"test_{command[0]}_{fault}_each_write",
        lambda self, case=(fault, before, command, after): self.at_each_point(*case),
    )
