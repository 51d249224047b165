"""examples/web: sessions that each have a checkout, a port, a database and a server."""

import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

from harness import REPO, descendants
from test_resources import get
from workspace import GitCase

KILLS = int(os.environ.get("PLUGRUN_KILLS", 160)) // 5
SEED = int(os.environ.get("PLUGRUN_SEED", 1))
AT_ONCE = 5

# Each line is told to the test only once it is written, committed or not.
AGENT = """
    line=$0; echo $line >> notes-$((RANDOM % 2)); echo $line >> $TOP/told-$PLUGRUN_SESSION
    if ((RANDOM % 2)); then git add -A && git commit -qm $line; fi 2>/dev/null || true"""


class Web(GitCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(REPO / "examples/web", self.project, dirs_exist_ok=True)
        self.shell("git add .; git commit -qm app; echo TITLE=Ours > .env")
        self.postgres = self.start_postgres()
        self.env["POSTGRES_URL"] = self.postgres.url

    def assert_all_gone(self):
        self.assertEqual(self.postgres.databases(), [])
        self.assertEqual(
            [line for line in descendants().values() if line and "postgres" not in line], []
        )
        self.assertEqual(
            list(self.checkouts.glob("*")) + list(self.project.glob(".git/worktrees/*")), []
        )
        self.assertEqual(
            list(self.home.glob("work/*")) + list(self.project.glob(".git/plugrun*")), []
        )

    def test_five_at_once_through_pause_resume_kill_and_teardown(self):
        ids = [f"s{n}" for n in range(5)]

        def each(action):
            with ThreadPoolExecutor(5) as pool:
                return list(pool.map(action, ids))

        each(lambda id: self.agent(f"echo {id} > mine", "start", id))
        ports = {id: self.show(id)["outputs"]["ports"]["web"] for id in ids}
        each(lambda id: get(ports[id], f"it's {id}".encode()))
        for runner in each(lambda id: self.running("resume", id)):
            self.kill(runner)
        fetch = "cat mine; curl -s --noproxy '*' http://127.0.0.1:$PORT/"
        pages = each(lambda id: self.agent(fetch, "resume", id).stdout)
        self.assertEqual(pages, [f"{id}\nOurs\nit's {id}\n" for id in ids])
        self.assertEqual(
            (len(self.postgres.databases()), len(self.alive("python3 -B app.py"))), (5, 5)
        )
        self.plugrun("teardown", *ids)
        self.assert_all_gone()
        self.assertEqual([self.out(f"git show refs/plugrun/{id}/1:mine") for id in ids], ids)

    def attempt(self, chance, *command):
        return self.maybe_killed(chance, command, calls=900, seconds=0.6)

    def live_through_kills(self, worker):
        """One id, used again and again, so that its work also has to survive being brought back."""
        chance, id, kills, turn = random.Random(SEED * 1000 + worker), f"w{worker}", 0, 0
        while kills < KILLS / AT_ONCE:
            for command in ["start"] + ["resume"] * chance.randint(0, 1):
                if command == "start" or id in [each["id"] for each in self.json("list")]:
                    turn += 1
                    kills += self.attempt(
                        chance, command, id, "--", "bash", "-c", AGENT, f"{id}-{turn}"
                    )
            kills += self.attempt(chance, "teardown", id)
            ending = self.plugrun("teardown", id, status=None)
            self.assertTrue(ending.returncode == 0 or "no session" in ending.stderr, ending)

    def test_seeded_kills_leak_nothing_and_lose_no_work(self):
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(self.live_through_kills, range(AT_ONCE)))
        self.plugrun("gc")
        self.assert_all_gone()
        self.assertEqual(self.json("list"), [])
        told = list(self.top.glob("told-*"))
        self.assertTrue(told)
        for file in told:
            kept = self.agent("cat notes-*", "start", file.name.removeprefix("told-"), "--rm")
            self.assertLessEqual(set(file.read_text().split()), set(kept.stdout.split()))
        self.shell("git fsck --no-dangling")
