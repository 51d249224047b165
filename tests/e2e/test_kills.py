"""Seeded kills of many sessions at once. $PLUGRUN_KILLS sets how many kills."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

from harness import Case, descendants, use

KILLS = int(os.environ.get("PLUGRUN_KILLS", 160))
SEED = int(os.environ.get("PLUGRUN_SEED", 1))
AT_ONCE = 16

SERVICE = """
    ctx.host.process.spawn({ 'sleep', '1000' }, { lifetime = 'session', name = 'server' })
    ctx.state.set('runs', (ctx.state.get('runs') or 0) + 1)
    next()"""
AGENT = "echo $PLUGRUN_RUN_NUMBER >> work; (setsid sleep 1001 &); sleep 0.01"


class Kills(Case):
    def attempt(self, chance, *command):
        return self.maybe_killed(chance, command, calls=150, seconds=0.15)

    def live_through_kills(self, worker):
        chance, kills, made = random.Random(SEED * 1000 + worker), 0, []
        while kills < KILLS / AT_ONCE:
            id = f"w{worker}-{len(made)}"
            kills += self.attempt(chance, "start", id)
            for _ in range(chance.randint(0, 2)):
                work = self.root / id / "work"
                before = work.read_text() if work.exists() else ""
                kills += self.attempt(chance, "resume", id)
                self.assertTrue(not before or work.read_text().startswith(before))
            made.append((id, (self.root / id).exists()))
            for _ in range(chance.randint(0, 2)):
                kills += self.attempt(chance, "teardown", id)
        return made

    def test_nothing_is_left_or_forgotten(self):
        database = f"{self.root}/$PLUGRUN_SESSION.db"
        self.config(
            use("dir", root=self.root),
            use(self.scratch(), root=self.top / "scratch"),
            use("shell", setup=f"touch {database}; sleep 1002 &", teardown=f"rm -f {database}"),
            use(self.plug("service", SERVICE)),
            agent={"command": ["sh", "-c", f"cd $PLUGRUN_DIR_PATH; {AGENT}"]},
        )
        with ThreadPoolExecutor(AT_ONCE) as pool:
            made = sum(pool.map(self.live_through_kills, range(AT_ONCE)), [])

        self.plugrun("gc")
        statuses = {session["id"]: session["status"] for session in self.json("list", "--all")}
        self.assertLessEqual(set(statuses.values()), {"paused", "crashed", "ended"})
        self.assertLessEqual({id for id, had_folder in made if had_folder}, set(statuses))
        self.plugrun("teardown", *statuses)
        self.assertEqual(descendants(), {})
        self.assertEqual(self.left() + list(self.top.glob("scratch/*")), [])
        self.assertEqual(list(self.home.glob("work/*")), [])
        for id in statuses:
            types = [event["type"] for event in self.events(id)]
            closed = types.count("run.finished") + types.count("run.crashed")
            self.assertEqual((types.count("run.started"), types[-1]), (closed, "session.ended"))
