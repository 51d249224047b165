"""Steps, waits and signals in real sessions."""

import json

from harness import Case, use

UNDO = "next(); ctx.undo('a', function(key, result) trace('undo', key, tostring(result)) end)"


class Durable(Case):
    def test_a_step_that_is_killed_runs_again_with_its_key_or_is_undone(self):
        body = """ctx.step('a', function(key)
            trace(key)
            ctx.exec({ 'sh', '-c', 'test -e go || { : > slow; sleep 1000; }' })
            return 5
        end, { retry = { attempts = 1 } }); next()"""
        self.config(use(self.plug("p", body, UNDO)))
        keys = {}
        for id in ("s", "t"):
            runner = self.spawn("start", id)
            self.wait_for((self.project / "slow").exists)
            self.kill(runner)
            (self.project / "slow").unlink()
            [keys[id]] = self.trace()
        (self.project / "go").touch()
        for verb, id in (("resume", "s"), ("resume", "s"), ("teardown", "s"), ("teardown", "t")):
            self.plugrun(verb, id)
        self.assertNotEqual(keys["s"], keys["t"])
        self.assertEqual(self.trace(), [keys["s"], f"undo {keys['s']} 5", f"undo {keys['t']} nil"])

    def test_a_timeout_ends_the_attempt_s_command(self):
        body = """ctx.step('a', function() trace('try'); ctx.exec({ 'sleep', '1000' }) end,
            { timeout = '50ms', retry = { attempts = 2, backoff = '1ms' } })"""
        self.config(use(self.plug("p", body)))
        self.refused("start", "s", says=["step a", "did not finish within 50ms"])
        self.assertEqual(self.trace(), ["try", "try"])

    def test_a_parked_session_holds_no_process_and_a_signal_resumes_it(self):
        body = "trace(ctx.awaitSignal('go', { park = true }).word); next()"
        self.config(use(self.plug("p", body)), agent={"command": ["touch", "worked"]})
        self.assertIn("go", self.plugrun("start", "s", "--rm").stderr)
        shown = self.show("s")
        self.assertEqual((shown["status"], shown["waiting"]["name"]), ("paused", "go"))
        self.refused("signal", "s", "go", "{word}", says="JSON", status=2)
        self.assertEqual(self.json("signal", "s", "other"), {"resumed": False})
        self.assertEqual(self.json("signal", "s", "go", '{"word": "é"}'), {"resumed": True})
        self.assertEqual(self.json("wait", "s")["status"], "ended")
        self.assertEqual((self.trace(), (self.project / "worked").exists()), (["é"], True))
        self.refused("signal", "s", "go", says="ended")

    def test_gc_resumes_only_what_is_due(self):
        body = "ctx.sleep('nap', ctx.inputs.nap, { park = true }); trace(ctx.session.id); next()"
        self.config(use(self.plug("p", body, inputs="nap = s.string()"), nap="1d"))
        self.plugrun("start", "later")
        self.plugrun("start", "soon", "--set", "p.nap=300ms")
        self.wait_for(lambda: self.plugrun("gc") and "waiting" not in self.json("wait", "soon"))
        self.plugrun("gc", "--idle", "0")
        self.assertEqual((self.trace(), len(self.show("later")["runs"])), (["soon"], 1))

    def test_signals_from_many_senders_are_each_handled_once_across_a_kill(self):
        body = """ctx.onSignal('n', function(n) ctx.step('s', function() return n end) end)
            next()"""
        self.config(use(self.plug("p", body)))
        runner = self.running("start", "s")
        senders = [self.spawn("signal", "s", "n", str(n)) for n in range(20)]
        self.finish(senders.pop(0))
        self.kill(runner)
        for sender in senders:
            self.finish(sender)
        self.plugrun("resume", "s", "--", "true")
        events = self.events("s")
        sent = [event["seq"] for event in events if event["type"] == "signal.sent"]
        got = [event["number"] for event in events if event["type"] == "signal.received"]
        self.assertEqual((got, len(got)), (sent, 20))
        self.assertEqual(sum(event["type"] == "step.finished" for event in events), 20)

    def test_a_task_is_in_the_queue_until_its_session_ends(self):
        def queue():
            rows = self.sql("SELECT value FROM records WHERE kind = 'task' AND session < 0")
            return [json.loads(value) for value in rows]

        body = "ctx.task('build', { ref = 'main' }, { runtime = 'linux', park = true })"
        self.config(use(self.plug("p", body)))
        self.plugrun("start", "s")
        self.plugrun("resume", "s")
        [task] = queue()
        self.assertEqual(
            (task["input"], task["runtime"], task["attempt"]), ({"ref": "main"}, "linux", 1)
        )
        self.plugrun("teardown", "s")
        self.assertEqual(queue(), [])

    def test_the_deadline_stops_the_agent_and_destroys_nothing(self):
        self.config(use("dir", root=self.root), deadline="2s")
        self.refused("start", "s", "--", "sleep", "1000", says="deadline")
        self.assertEqual((self.status("s"), self.left()), ("paused", ["s"]))

    def test_a_plug_in_c(self):
        self.config(use(self.fixture("durable")), agent={"command": ["true"]})
        self.plugrun("start", "s")
        for name in ("note", "note", "go"):
            self.plugrun("signal", "s", name)
        self.plugrun("wait", "s")
        self.plugrun("teardown", "s")
        self.assertEqual(self.trace(), ["made", "noted", "noted", "undone"])
