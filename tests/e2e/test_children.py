"""Child sessions as real processes, through the delegate tool and through plugs."""

import json

from agents import AgentCase, scripted
from harness import use
from workspace import GitCase

WAITS = "[time.sleep(0.01) for _ in iter(lambda: os.path.exists(os.environ['TOP'] + '/go'), True)]"


def delegating(task, **more):
    return f"say(delegate({task!r}, **{more!r}))"


class Children(AgentCase):
    def setUp(self):
        super().setUp()
        self.config(use("dir", root=self.root), agent=scripted(delegate=True))

    def with_child_at_work(self):
        self.plugrun("start", "s", "--detach", "--prompt", delegating(f"say('child'); {WAITS}"))
        self.event("s", "child.started")
        self.event("s.1", "agent.text")

    def test_a_child_outlives_its_parent_s_runner_and_is_found_again(self):
        self.with_child_at_work()
        self.plugrun("start", "s-other")
        self.assertRegex(
            self.plugrun("list").stdout, r"\ns +running.*\n└ s\.1 +running.*\ns-other "
        )
        self.kill_runner("s")
        self.plugrun("gc", "--idle", "0")
        self.plugrun("resume", "s", "--detach")
        (self.top / "go").touch()
        self.assertEqual(self.plugrun("wait", "s").stdout, "child\n")
        self.assertEqual((len(self.show("s.1")["runs"]), self.left()), (1, ["s", "s.1"]))
        self.assertTrue(self.event("s", "run.started")["recovered"])

    def test_a_child_whose_runner_is_killed_gets_another(self):
        self.with_child_at_work()
        first = self.show("s.1")["pid"]
        self.shell(f"kill -9 {first}")
        self.event("s.1", "agent.resumed")
        (self.top / "go").touch()
        self.assertEqual(self.plugrun("wait", "s").stdout, "child\n")

    def test_stop_and_teardown_take_children_first(self):
        def finished_at(id):
            return self.event(id, "run.finished")["time"]

        self.with_child_at_work()
        self.plugrun("stop", "s")
        self.assertEqual(self.status("s.1"), "paused")
        self.assertLessEqual(finished_at("s.1"), self.event("s", "agent.exited")["time"])
        self.plugrun("resume", "s", "--detach")
        self.event("s.1", "agent.resumed")
        self.kill_runner("s")
        self.plugrun("teardown", "s")
        self.assertEqual((self.status("s.1"), self.left()), ("ended", []))
        self.assertLessEqual(finished_at("s.1"), self.event("s", "plug.entered")["time"])

    def test_a_blocked_child_fails_its_parent_until_it_has_been_helped(self):
        self.refused(
            "start",
            "s",
            "--prompt",
            delegating("say('**BLOCKED:** no key')"),
            says="s.1 is blocked: no key",
        )
        self.assertEqual(self.plugrun("wait", "s.1", status=1).stdout, "no key\n")
        self.plugrun("resume", "s.1", "--prompt", "say('found it')")
        self.assertEqual(self.plugrun("resume", "s").stdout, "found it\n")

    def test_a_named_chain_is_frozen_when_the_parent_starts_and_may_be_a_command(self):
        plug = self.plug("mark", "ctx.agent.env.MARK = 'old'; next()")
        echo = {"command": ["sh", "-c", "echo $MARK $PLUGRUN_PROMPT; test $PLUGRUN_PROMPT = fine"]}
        chain = {"plugs": [use(plug)], "agent": echo, "description": "It echoes."}
        self.config(agent=scripted(delegate=True, onBlocked="tell"), children={"echo": chain})
        listed = self.plugrun(
            "start", "s", "--prompt", "say(json.dumps(tool('tools/list')))"
        ).stdout
        about = json.loads(listed)["tools"][0]["inputSchema"]["properties"]["chain"]
        self.assertEqual(
            (about["enum"], about["description"][-16:]), (["echo"], "echo: It echoes.")
        )
        (self.project / "mark.lua").unlink()
        for task, chain, answer in (
            ("fine", "echo", "old fine"),
            ("bad", "echo", "child s.2 is blocked: the agent exited with status 1"),
            ("fine", "eko", 'the config\'s `children` has no chain "eko"'),
        ):
            self.assertIn(
                answer,
                self.plugrun("resume", "s", "--prompt", delegating(task, chain=chain)).stdout,
            )

    def test_a_long_id_and_a_clash_are_dealt_with(self):
        self.plugrun("start", "p" * 64, "--rm", "--prompt", delegating("say('x')"))
        self.plugrun("start", "s.1")
        said = self.plugrun("start", "s", "--rm", "--prompt", delegating("say('x')")).stdout
        self.assertEqual((said, self.status("s.1"), self.left()), ("x\n", "paused", ["s.1"]))

    def test_a_parent_killed_at_any_point_starts_one_child_and_leaks_none(self):
        parent = "if not ctx.session.parent then trace(ctx.children.wait((ctx.children.start('c')):sub(-1)).status) end next()"
        self.config(use("dir", root=self.root), use(self.plug("parent", parent)))
        point, killed = 0, True
        while killed:
            point, id = point + 5, f"s{point}"
            killed = self.plugrun(
                "start", id, env=self.faults(kill_at=point), status=None
            ).returncode
            if id not in [each["id"] for each in self.json("list")]:
                continue
            if point % 2:
                self.plugrun("resume", id)
                self.assertEqual(
                    (self.trace()[-1], self.types(id).count("child.started")), ("done", 1)
                )
            self.plugrun("teardown", id)
            self.assertEqual((self.json("list"), self.left()), ([], []))
        self.assertGreater(point, 50)


class InCheckouts(AgentCase, GitCase):
    COMMITS = "os.system('echo x > new; git add .; git commit -qm added; echo y > a; : > loose'); say('done')"

    def test_a_report_has_commits_and_files_and_a_child_s_work_is_saved(self):
        self.config(use("worktree"), agent=scripted(delegate=True))
        said = self.plugrun("start", "s", "--prompt", delegating(self.COMMITS)).stdout
        self.assertRegex(
            said, r"commits:\n  \w+ added\nworktree.changedFiles:\n  a\n  new\n  loose\n"
        )
        self.assertIn(
            "s.1: worktree: saved its work as refs/plugrun/s.1/1",
            self.plugrun("teardown", "s").stderr,
        )
        self.assertEqual(self.out("git show refs/plugrun/s.1/1:a"), "y")

    def test_a_child_s_unsaved_work_stops_its_parent_s_teardown(self):
        self.config(use("worktree"), agent=scripted(delegate=True))
        nests = "os.system('git init -q inner; cd inner; : > f; git add f; git commit -qm f')"
        self.plugrun("start", "s", "--prompt", delegating(nests))
        self.refused("teardown", "s", "--force", says=["child s.1", "--discard"])
        self.assertEqual(len(list(self.checkouts.glob("s*"))), 2)
        self.plugrun("teardown", "s", "--discard")
        self.assertEqual(list(self.checkouts.glob("*")), [])
