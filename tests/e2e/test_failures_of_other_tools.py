"""What users of other worktree managers and agent runners have reported, and must not meet here."""

import json
import os
import shutil
import signal

from harness import Case, use
from terminal import Terminal


class Folders(Case):
    def test_an_edited_config_does_not_redirect_clean_up(self):
        for plug in ("dir", self.scratch()):
            self.config(use(plug, root="a"))
            self.plugrun("start", "s", "--", "touch", "work")
            theirs = self.write("b/s/theirs", "keep")
            self.config(use(plug, root="b"))
            self.plugrun("teardown", "s")
            self.assertFalse((self.project / "a/s").exists())
            self.assertEqual(theirs.read_text(), "keep")

    def test_targets_of_links_survive(self):
        precious = self.write("precious/file", "keep")
        self.config(use("dir", root=self.root), use("shell", teardown="rm -f ./file"))
        links = f"ln -s {precious.parent} folder; mkdir deep; ln -s {precious} deep/file"
        self.plugrun("start", "inside", "--", "sh", "-c", links)
        self.plugrun("start", "instead")
        (self.root / "instead").rmdir()
        (self.root / "instead").symlink_to(precious.parent)
        self.refused("resume", "instead", says="not this session's")
        self.plugrun("teardown", "inside", "instead")
        self.assertEqual(precious.read_text(), "keep")
        self.assertEqual(self.left(), [])

    def test_ids_that_reach_outside_are_refused_before_anything_is_made(self):
        self.config(use("dir", root=self.root))
        for id in (
            "..",
            "../x",
            "a/b",
            "/abs",
            ".hidden",
            "a..b",
            "x.lock",
            "x.",
            "",
            "é",
            "a" * 65,
        ):
            self.refused("start", id, says=["cannot be a session's id", "try"])
        self.assertIn('try "fix-login-page"', self.refused("start", "Fix login/page", says=[]))
        self.assertFalse(self.root.exists() or self.home.exists())
        self.plugrun("start", "A.b_c-" + "9" * 58)

    def test_a_slow_inner_teardown_keeps_its_folder(self):
        script = "sleep 0.3; cat database > $TOP/dropped"
        self.config(use("dir", root=self.root), use("shell", teardown=script))
        self.plugrun("start", "s", "--", "sh", "-c", "echo db1 > database")
        self.plugrun("teardown", "s")
        self.assertEqual((self.top / "dropped").read_text(), "db1\n")
        self.assertEqual(self.left(), [])

    def test_teardown_succeeds_twice_and_after_removal_by_hand(self):
        self.config(use("dir", root=self.root), use("shell", teardown="rm -rf ./*; pwd > $TOP/cwd"))
        self.plugrun("start", "s")
        shutil.rmtree(self.root)
        self.assertIn("is gone", self.plugrun("teardown", "s").stderr)
        self.plugrun("teardown", "s")
        self.assertEqual(self.status("s"), "ended")
        self.assertTrue((self.project / "plugrun.lua").exists())
        self.assertNotIn(str(self.project), (self.top / "cwd").read_text())

    def test_half_finished_set_up_is_completed_before_the_agent_starts(self):
        setup = "touch half; [ -e $TOP/go ] || sleep 1000; touch whole"
        self.config(use("dir", root=self.root), use("shell", setup=setup))
        runner = self.spawn("start", "s", "--", "true")
        self.wait_for(lambda: self.alive("sleep 1000"))
        self.kill(runner)
        (self.top / "go").touch()
        self.plugrun("resume", "s", "--", "test", "-e", "whole")

    def test_of_many_starts_with_one_name_exactly_one_runs(self):
        self.config(use("dir", root=self.root))
        agent = ("--", "sh", "-c", "echo ran >> $TOP/ran")
        starts = [self.spawn("start", id, *agent) for id in ("same", "SAME") * 6]
        results = [self.finish(start, None) for start in starts]
        self.assertEqual(sorted(result.returncode for result in results), [0] + [125] * 11)
        self.assertEqual((self.top / "ran").read_text(), "ran\n")
        for result in results:
            self.assertTrue(result.returncode == 0 or str(self.project) in result.stderr)


class Endings(Case):
    def test_every_way_of_ending_runs_the_same_chain(self):
        closer = "if ctx.session.id == 'closed' then return ctx.pause({ mayResume = false }) end"
        self.config(self.tracer("a"), self.tracer("b"), use(self.plug("c", closer + " next()")))

        def stopped_by(stop):
            def end(id):
                runner = self.running("start", id, "--rm")
                stop(runner, id)
                self.finish(runner, None)

            return end

        def paused_then(*command):
            return lambda id: (self.plugrun("start", id), self.plugrun(*command))

        ways = {
            "asked": paused_then("teardown", "asked"),
            "idle": paused_then("gc", "--idle", "0s"),
            "resumed": paused_then("resume", "resumed", "--rm"),
            "removed": lambda id: self.plugrun("start", id, "--rm", "--", "false", status=1),
            "failed": lambda id: self.plugrun("start", id, "--", "no-such-agent", status=127),
            "closed": lambda id: self.plugrun("start", id),
            "killed": lambda id: (
                self.kill(self.running("start", id)),
                self.plugrun("teardown", id),
            ),
            "stopped": stopped_by(lambda runner, id: self.plugrun("teardown", "--stop", id)),
            "hung-up": stopped_by(lambda runner, id: runner.send_signal(signal.SIGHUP)),
            "terminated": stopped_by(lambda runner, id: runner.terminate()),
        }
        for id, end in ways.items():
            with self.subTest(id):
                end(id)
                self.assertEqual(self.trace()[-4:], ["a in", "b in", "b out", "a out"])
                session = self.show(id)
                self.assertEqual(session["status"], "ended")
                self.assertEqual(session["runs"][-1]["kind"], "teardown")

    def interrupted_teardown(self):
        script = "touch $TOP/began; until [ -e $TOP/go ]; do sleep 0.02; done"
        self.config(use("dir", root=self.root), use("shell", teardown=script))
        self.plugrun("start", "s")
        teardown = self.spawn("teardown", "s")
        self.wait_for((self.top / "began").exists)
        os.killpg(teardown.pid, signal.SIGINT)
        self.assertIn("finishing the teardown", teardown.stderr.readline())
        return teardown

    def test_ctrl_c_lets_clean_up_finish(self):
        teardown = self.interrupted_teardown()
        (self.top / "go").touch()
        self.finish(teardown)
        self.assertEqual((self.status("s"), self.left()), ("ended", []))

    def test_a_second_ctrl_c_leaves_clean_up_on_record(self):
        teardown = self.interrupted_teardown()
        teardown.terminate()
        self.finish(teardown, 128 + signal.SIGTERM)
        self.assertEqual((self.status("s"), self.left()), ("ending", ["s"]))
        (self.top / "go").touch()
        self.plugrun("gc")
        self.assertEqual((self.status("s"), self.left()), ("ended", []))

    def test_a_command_that_ignores_term_uses_up_nobody_s_time(self):
        stubborn = """
            local p = ctx.host.process.spawn({ 'sh', '-c', 'trap "" TERM; echo up; sleep 1000' })
            ctx.poll(function() return p.output() ~= '' end)
            next()"""
        patient = "next(); ctx.host.clock.sleep(100); trace('had time')"
        self.config(
            use(self.plug("patient", patient, patient), timeout="2s"),
            use(self.plug("stubborn", stubborn, stubborn)),
            grace="2100ms",
        )
        runner = self.running("start", "s", "--rm", script="trap '' TERM; sleep 1001")
        self.wait_for(lambda: self.alive("sleep 1001"))
        runner.terminate()
        self.finish(runner, 128 + signal.SIGKILL)
        self.assertEqual(self.trace(), ["had time"] * 2)
        self.assertEqual((self.status("s"), self.alive("sleep")), ("ended", []))

    def test_teardown_leaves_nothing_after_a_kill_at_any_step(self):
        setup = f"touch {self.root}/$PLUGRUN_SESSION.db"
        self.config(
            use("dir", root=self.root),
            use("shell", setup=setup, teardown=f"rm -f {self.root}/$PLUGRUN_SESSION.db"),
        )
        self.plugrun("start", "warm-up", "--rm")
        for step in range(1, 1000):
            command = ("start", f"s{step}", "--rm", "--", "touch", "work")
            result = self.plugrun(*command, env=self.faults(kill_at=step), status=None)
            teardown = self.plugrun("teardown", f"s{step}", status=None)
            self.assertTrue(teardown.returncode == 0 or "no session" in teardown.stderr, teardown)
            self.assertEqual(self.left(), [], f"after a kill at step {step}")
            if result.returncode == 0:
                break
        self.assertGreater(step, 100)
        self.assertEqual(result.returncode, 0)
        self.assertEqual(list(self.home.glob("work/*")), [])


ESCAPES = """
    sleep 1001 &
    (setsid sleep 1002 &)
    (env -i setsid sh -c 'trap "" TERM HUP; (exec sleep 1003) &' &) </dev/null >/dev/null 2>&1
    until [ $(pgrep -cxf 'sleep 100[123]' -P $PPID,$$) = 3 ]; do sleep 0.01; done
"""


class Processes(Case):
    def test_no_descendant_survives_the_run(self):
        self.config(use("shell", session=ESCAPES), grace="100ms")
        self.plugrun("start", "s", "--", "sh", "-c", ESCAPES)
        self.assertEqual(self.alive("sleep"), [])

    def test_no_descendant_survives_a_killed_runner(self):
        self.config(use("shell", session=ESCAPES), grace="100ms")
        for id, kill in (("one", os.kill), ("group", os.killpg)):
            runner = self.running("start", id, script=ESCAPES + "sleep 1004")
            self.wait_for(lambda: len(self.alive("sleep 100")) == 7)
            kill(runner.pid, signal.SIGKILL)
            self.wait_for(lambda: not self.alive("sleep"))

    def test_gc_finds_descendants_even_if_their_keeper_was_killed_too(self):
        self.config(grace="100ms")
        runner = self.running("start", "s", script="(setsid sleep 1001 &); exec sleep 1002")
        self.wait_for(lambda: len(self.alive("sleep")) == 2)
        runner.send_signal(signal.SIGSTOP)
        os.kill(*self.alive("plug-keeper"), signal.SIGKILL)
        self.kill(runner)
        self.assertTrue(self.alive("sleep 1001"))
        self.plugrun("gc")
        self.assertEqual(self.alive("sleep"), [])

    def test_a_stranger_with_a_reused_pid_is_never_signalled(self):
        self.config()
        result = self.in_namespace(
            """
            plugrun start s -- sh -c 'echo $$ $PPID > pids; exec sleep 1000' & runner=$!
            until [ -s pids ]; do sleep 0.01; done
            read agent keeper < pids
            environment=$(tr '\\0' '\\n' < /proc/$agent/environ | grep PLUGRUN_)
            kill -9 $runner
            while [ -e /proc/$keeper ] || [ -e /proc/$runner ]; do sleep 0.02; done
            sleep 0.02
            for pid in $runner $keeper $agent; do
              echo $((pid - 1)) > /proc/sys/kernel/ns_last_pid
              env $environment sleep 1000 &
              [ $! = $pid ]
            done
            plugrun list --json
            plugrun stop s; plugrun gc; plugrun teardown --stop s
            for pid in $runner $keeper $agent; do grep -q 'State:.[SRD]' /proc/$pid/status; done
            """
        )
        self.assertEqual(json.loads(result.stdout.splitlines()[0])[0]["status"], "crashed")

    def test_list_tells_the_truth_and_gc_touches_no_live_session(self):
        self.config(use("dir", root=self.root))
        live = {f"s{n:02}": self.running("start", f"s{n:02}") for n in range(20)}
        self.kill(self.running("start", "dead"))
        listed = {each["id"]: (each["status"], each["pid"]) for each in self.json("list")}
        expected = {id: ("running", runner.pid) for id, runner in live.items()}
        self.assertEqual(listed, {"dead": ("crashed", None), **expected})
        for _ in range(20):
            self.plugrun("gc", "--idle", "0s", "--forget", "0s")
        self.assertEqual(self.left(), sorted(live))
        self.assertEqual(len(self.alive("sleep 1000")), 20)
        self.assertEqual([runner.poll() for runner in live.values()], [None] * 20)
        self.plugrun("teardown", "--stop", *live)

    def test_the_terminal_is_put_back_after_a_crashed_agent(self):
        self.config()
        self.write("agent", "stty raw -echo; printf '\\033[?1000h\\033[?25l'; kill -9 $$")
        terminal = Terminal(self)
        before = terminal.modes()
        shown = terminal.command("plugrun start s -- sh agent").split("\033[?1000h")[1]
        self.assertIn("\033[?1000l", shown)
        self.assertIn("\033[?25h", shown)
        self.assertEqual(terminal.modes(), before)
        self.assertEqual(terminal.last_status(), 128 + signal.SIGKILL)
