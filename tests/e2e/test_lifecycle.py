"""The chain, and the rules for starting, resuming and tearing down."""

import shutil
import signal
import time

from harness import Case, use

FAIL_IF_TOLD = "if fs.exists('broken') then plugrun.fail('BROKEN', 'as told') end "


class Chain(Case):
    def test_lua_and_c_plugs_nest_in_any_order(self):
        probe = self.fixture("probe")
        self.config(use(probe, id="a"), self.tracer("b"), use(probe, id="c"), self.tracer("d"))
        onion = ["a in", "b in", "c in", "d in", "d out", "c out", "b out", "a out"]
        for command in ("start", "resume", "teardown"):
            self.plugrun(command, "s")
            self.assertEqual(self.trace(), onion)
        runs = [(run["number"], run["kind"], run["pause"]) for run in self.show("s")["runs"]]
        idle = {"reason": "idle", "mayResume": True}
        self.assertEqual(runs, [(1, "start", idle), (2, "resume", idle), (3, "teardown", None)])

    def test_a_chain_of_a_thousand_plugs(self):
        plug = self.plug("p", "next()", "next()")
        self.config(*(use(plug, id=f"p{n}") for n in range(1000)))
        self.plugrun("start", "s", "--rm")
        self.config(*(use(plug, id=f"p{n}") for n in range(1001)))
        self.refused("check", says="at most 1000")

    def test_next_returns_the_pause_and_a_plug_may_change_it(self):
        outer = self.plug("outer", "local p = next(); trace(p.reason, tostring(p.mayResume))")
        inner = self.plug("inner", "trace(next().reason); return ctx.pause({ reason = 'closed' })")
        self.config(use(outer), use(inner))
        self.plugrun("start", "s", "--", "sh", "-c", "exit 7", status=7)
        self.plugrun("resume", "s", "--rm", status=7)
        self.assertEqual(self.trace(), ["exited", "closed true", "exited", "closed false"])

    def test_only_plugs_that_were_entered_are_torn_down(self):
        gate = use(self.fixture("probe"), act="pause")
        self.config(self.tracer("a"), gate, self.tracer("b"))
        self.plugrun("start", "s", "--", "false")
        self.assertEqual(self.show("s")["runs"][0]["pause"]["reason"], "waiting")
        self.trace()
        self.plugrun("teardown", "s")
        self.assertEqual(self.trace(), ["a in", "probe in", "probe out", "a out"])

    def test_misusing_next_names_the_plug_even_if_it_is_caught(self):
        for body, cause in (
            ("next(); pcall(next)", "twice"),
            ("pcall(next, {}); next()", "with arguments"),
            ("", "without calling next()"),
            ("ctx.pause({})", "without returning"),
            ("return ctx.pause({ reason = 'waitng' })", 'did you mean "waiting"'),
        ):
            self.config(use(self.plug("p", body), id="culprit"))
            self.refused("start", says=["plug culprit", cause, "MISUSE"])
        self.config(use(self.fixture("probe"), act="forget"))
        self.refused("start", says=["plug probe", "without calling next()"])

    def test_deferred_calls_run_last_first_however_the_hook_ends(self):
        body = """
            ctx.defer(function() trace('first') end)
            ctx.defer(function() error('and this') end)
            ctx.defer(function() trace('last') end)
            error('the hook failed')"""
        self.config(use(self.plug("p", body)))
        self.refused("start", says=["p.lua:6: the hook failed", "and this"])
        self.assertEqual(self.trace(), ["last", "first"])


class Failures(Case):
    def setUp(self):
        super().setUp()
        self.flaky = self.plug("flaky", FAIL_IF_TOLD + "next()", "next() " + FAIL_IF_TOLD)

    def test_catching_a_failure_does_not_make_the_run_a_success(self):
        catcher = "local _, e = pcall(next); trace(tostring(e)); return ctx.pause({})"
        self.config(use(self.plug("catcher", catcher)), use(self.fixture("probe"), act="fail"))
        self.refused("start", "s", "--keep", says="plug probe: it failed in C [NO_LUCK]")
        self.assertEqual(self.trace(), ["NO_LUCK: plug probe: it failed in C"])
        run = self.show("s")["runs"][0]
        self.assertEqual((run["pause"]["reason"], run["error"]["code"]), ("failed", "NO_LUCK"))

    def test_a_start_that_fails_early_is_torn_down_unless_kept(self):
        self.config(use("dir", root=self.root), use("shell", setup="echo oh no; exit 3"))
        self.refused("start", "gone", says="the setup script exited with status 3: oh no")
        self.refused("start", "kept", "--keep", says="paused")
        self.assertEqual((self.status("gone"), self.status("kept")), ("ended", "paused"))
        self.assertEqual(self.left(), ["kept"])

    def test_a_start_that_fails_after_the_agent_ran_keeps_its_work(self):
        self.config(use("dir", root=self.root), use(self.plug("late", "next(); error('late')")))
        self.refused("start", "s", "--", "touch", "work", says="late")
        self.assertTrue((self.root / "s/work").exists())

    def test_a_failed_resume_destroys_nothing_and_can_be_got_past(self):
        self.config(use("dir", root=self.root), use(self.flaky))
        self.plugrun("start", "s")
        self.write("broken", "")
        self.refused("resume", "s", "--rm", says="as told")
        self.assertEqual((self.status("s"), self.left()), ("paused", ["s"]))
        self.refused("resume", "s", "--skip", "flakey", says='did you mean "flaky"')
        result = self.plugrun("resume", "s", "--skip", "flaky", "--skip", "dir", "--", "pwd")
        self.assertEqual(result.stdout, f"{self.root}/s\n")

    def test_an_optional_plug_may_fail_but_hides_no_other_failure(self):
        self.write("broken", "")
        self.config(use(self.flaky, optional=True), self.tracer("inner"))
        self.assertIn("as told", self.plugrun("start", "s", "--", "true").stderr)
        self.assertEqual(self.trace(), ["inner in", "inner out"])
        self.refused("teardown", "s", says="as told")
        self.config({**self.tracer("outer"), "optional": True}, use("shell", setup="false"))
        self.refused("start", says="status 1")

    def test_a_failed_teardown_leaves_outer_resources_and_passes_over_finished_plugs(self):
        self.config(use("dir", root=self.root), use(self.flaky), self.tracer("inner"))
        self.plugrun("start", "s")
        self.write("broken", "")
        self.refused("teardown", "s", says=["as told", "--force"])
        self.assertEqual((self.status("s"), self.left()), ("ending", ["s"]))
        self.refused("resume", "s", says="is ending")
        self.refused("gc", says="as told")
        self.trace()
        (self.project / "broken").unlink()
        self.plugrun("teardown", "s")
        self.assertEqual((self.trace(), self.left()), ([], []))

    def test_force_goes_on_past_failures_and_lists_what_may_be_left(self):
        early = self.plug("early", teardown="error('before next')")
        self.config(use("dir", root=self.root), use(early), self.tracer("inner"))
        self.plugrun("start", "s")
        self.trace()
        told = self.plugrun("teardown", "s", "--force").stderr
        self.assertIn("may be left:\n  what plug early made", told)
        self.assertEqual((self.trace(), self.left()), (["inner in", "inner out"], []))

    def test_only_discard_overrides_unsaved_work(self):
        guard = self.plug("guard", teardown="next(); plugrun.fail('UNSAVED_WORK', 'notes.txt')")
        self.config(use("dir", root=self.root), use(guard))
        self.plugrun("start", "s")
        self.refused("teardown", "s", "--force", says=["notes.txt", "--discard"])
        self.assertEqual(self.left(), ["s"])
        self.plugrun("teardown", "s", "--discard")
        self.assertEqual(self.left(), [])

    def test_a_crashing_c_plug_spoils_only_its_own_run(self):
        probe = self.fixture("probe")
        self.config(use("dir", root=self.root), use(probe, act="crash", on="teardown"))
        self.plugrun("start", "a")
        self.config(use("dir", root=self.root))
        self.plugrun("start", "b")
        self.refused("teardown", "a", "b", says="plug probe crashed")
        self.assertEqual((self.status("a"), self.left()), ("ending", ["a"]))
        self.assertIn("what plug probe made", self.plugrun("teardown", "a", "--force").stderr)
        self.assertEqual(self.left() + list(self.home.glob("blame*")), [])


class Timeouts(Case):
    def test_a_loop_ends_whatever_it_catches(self):
        for body in (
            "while true do end",
            "while true do pcall(function() while true do end end) end",
            "while true do pcall(ctx.host.clock.sleep, '1h') end",
            "while true do coroutine.resume(coroutine.create(function() while 1 do end end)) end",
            "ctx.exec({ 'sleep', '1000' })",
        ):
            cleans = "ctx.defer(function() ctx.exec({ 'true' }); trace('cleaned') end) "
            self.config(
                use("dir", root=self.root), use(self.plug("p", cleans + body), timeout="1s")
            )
            self.refused("start", says=["plug p: p.lua:2", "timeout of 1s"])
            self.assertEqual((self.trace(), self.left()), (["cleaned"], []))

    def test_a_loop_ends_without_a_timeout_in_the_config(self):
        self.config(use(self.plug("p", "while true do end")))
        self.refused("start", says=["p.lua:2", "loop for ever"])

    def test_a_loop_while_loading_ends(self):
        self.config(use(self.plug("p", top="while true do end")))
        self.refused("start", says=["p.lua:1", "loop for ever"])

    def test_time_inside_next_does_not_count(self):
        self.config(use(self.plug("p", "next(); ctx.host.clock.sleep(10)"), timeout="1s"))
        self.plugrun("start", "--", "sleep", "1.2")

    def test_time_spent_suspended_does_not_count(self):
        waits = "trace('in'); ctx.poll(function() return fs.exists('go') end); next()"
        self.config(use(self.plug("p", waits), timeout="2s"), grace="0s")
        runner = self.spawn("start")
        self.wait_for(self.trace)
        runner.send_signal(signal.SIGSTOP)
        time.sleep(4)
        self.write("go", "")
        runner.send_signal(signal.SIGCONT)
        self.finish(runner)

    def test_a_watchdog_ends_the_runner_of_a_c_plug_that_never_returns(self):
        hanging = use(self.fixture("probe"), act="hang", timeout="100ms")
        self.config(use("dir", root=self.root), hanging, grace="0s")
        self.refused("start", "s", says="plug probe ran past its timeout")
        self.assertEqual(self.status("s"), "crashed")
        self.plugrun("teardown", "s")
        self.assertEqual(self.left(), [])


class Stopping(Case):
    def test_signals_and_stop_unwind_the_chain(self):
        self.config(use(self.plug("p", "trace(next().reason); ctx.exec({ 'true' })")))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, None):
            runner = self.running("start", f"s{number}")
            if number:
                runner.send_signal(number)
            else:
                self.assertEqual(self.json("stop", "sNone")["status"], "paused")
            self.finish(runner, 128 + signal.SIGTERM)
            self.assertEqual(self.trace(), ["interrupted"])

    def test_the_agent_is_asked_before_it_is_killed(self):
        self.config(grace="30s")
        script = "trap 'echo saved; exit 5' TERM; sleep 1000 & wait"
        runner = self.running("start", "s", script=script)
        self.wait_for(lambda: self.alive("sleep"))
        stops = [self.spawn("stop", "s") for _ in range(3)]
        self.assertEqual(self.finish(runner, 5).stdout, "saved\n")
        for stop in stops:
            self.finish(stop)

    def test_an_interrupted_set_up_pauses_and_enters_no_more_plugs(self):
        self.config(self.tracer("outer"), use("shell", setup="sleep 1000"), self.tracer("inner"))
        runner = self.spawn("start", "s")
        self.wait_for(lambda: self.alive("sleep"))
        runner.send_signal(signal.SIGINT)
        self.finish(runner, 128 + signal.SIGINT)
        self.assertEqual(self.trace(), ["outer in", "outer out"])
        self.assertEqual(self.show("s")["runs"][0]["pause"]["reason"], "interrupted")

    def test_a_resume_that_is_interrupted_before_its_agent_removes_nothing(self):
        self.config(use("shell", session="[ $PLUGRUN_RUN_KIND = start ] || sleep 1000"))
        self.plugrun("start", "s")
        runner = self.spawn("resume", "s", "--rm")
        self.wait_for(lambda: self.alive("sleep"))
        self.assertEqual(self.json("stop", "s")["status"], "paused")
        self.finish(runner, 128 + signal.SIGTERM)

    def test_a_second_signal_leaves_at_once(self):
        self.config(use(self.plug("p", "next(); trace('slow'); ctx.host.clock.sleep('1h')")))
        runner = self.running("start", "s")
        runner.terminate()
        self.wait_for(self.trace)
        time.sleep(0.1)
        runner.terminate()
        self.finish(runner, 128 + signal.SIGTERM)
        self.assertEqual(self.status("s"), "crashed")

    def test_a_live_session_is_not_taken_over(self):
        self.config(use(self.plug("p", "trace(tostring(ctx.run.recovered)); next()")))
        runner = self.running("start", "s")
        self.refused("resume", "s", says=f"running (pid {runner.pid})")
        self.refused("teardown", "s", says="--stop")
        self.kill(runner)
        self.assertEqual(self.show("s")["runs"][0]["error"]["code"], "CRASHED")
        for _ in range(2):
            self.plugrun("resume", "s", "--", "true")
        self.assertEqual(self.trace(), ["false", "true", "false"])


class Freezing(Case):
    def test_later_runs_use_the_frozen_code_from_any_folder(self):
        body = "trace(word, ctx.inputs.text); next()"
        top = "local word = require('lib.word')"
        self.write("lib/word.lua", "return 'old'")
        plug = self.plug("p", body, body, "text = s.string()", top)
        self.config(use(plug, text="frozen"), use(self.fixture("probe")))
        self.plugrun("start", "s")
        self.write("lib/word.lua", "return 'new'")
        self.config(use(plug, text="edited"))
        self.plugrun("resume", "s", cwd="/")
        self.plugrun("resume", "s", "--reload", cwd="/")
        for file in ("p.lua", "probe.so", "plugrun.lua", "lib/word.lua"):
            (self.project / file).unlink()
        self.refused("teardown", "s", "--reload", says="p.lua")
        self.plugrun("teardown", "s", cwd="/")
        words = [line for line in self.trace() if not line.startswith("probe")]
        self.assertEqual(words, ["old frozen"] * 2 + ["new frozen"] * 2)

    def test_a_session_can_end_after_its_project_is_gone(self):
        self.config(use(self.scratch(), root=self.root), use("shell", teardown="touch $TOP/ran"))
        self.plugrun("start", "s")
        shutil.rmtree(self.project)
        self.plugrun("teardown", "s", cwd="/")
        self.assertTrue((self.top / "ran").exists() and not self.left())

    def test_modules_that_the_config_also_requires_are_frozen_whole(self):
        self.write("helper.lua", "return 1")
        self.write("common.lua", "return require('helper')")
        plug = self.plug("p", "next()", top="require('common')")
        self.write(
            "plugrun.lua", f"require('common'); return {{ plugs = {{ {{ use = '{plug}' }} }} }}"
        )
        self.plugrun("start", "s")
        self.plugrun("resume", "s")

    def test_code_that_does_not_take_the_frozen_inputs_does_not_replace_the_frozen_copy(self):
        self.config(use(self.plug("p", inputs="old = s.string()"), old="x"))
        self.plugrun("start", "s")
        self.plug("p", inputs="new = s.string()")
        self.refused("resume", "s", "--reload", says="p.old: unknown key")
        self.plugrun("resume", "s")

    def test_a_resume_that_pauses_early_keeps_the_last_outputs(self):
        body = "if ctx.run.number > 1 then return ctx.pause() end ctx.setOutput('vm', 7); next()"
        self.config(use(self.plug("p", body, "next(); trace(ctx.outputs.p.vm)")))
        for command in ("start", "resume", "teardown"):
            self.plugrun(command, "s")
        self.assertEqual(self.trace(), ["7"])

    def test_require_works_only_while_loading(self):
        self.write("helper.lua", "return {}")
        self.config(use(self.plug("p", "require('helper'); next()")))
        self.refused("start", says=["p.lua:2", "top of the file"])

    def test_a_command_given_to_resume_lasts_one_run(self):
        self.config(agent={"command": ["echo", "configured"]})
        said = [
            self.plugrun(*words).stdout
            for words in (
                ["start", "s", "--", "echo", "{{ session.id }}"],
                ["resume", "s", "--", "echo", "once"],
                ["resume", "s"],
            )
        ]
        self.assertEqual(said, ["{{ session.id }}\n", "once\n", "{{ session.id }}\n"])

    def test_teardown_has_the_inputs_cwd_wrappers_and_environment_that_it_last_had(self):
        outer = """
            ctx.agent.env.CHOSEN = 'run' .. ctx.run.number
            ctx.agent.wrap({ 'env', 'WRAPPED=run' .. ctx.run.number })
            ctx.setOutput('n', ctx.run.number)
            next()"""
        script = "printf '%s ' $CHOSEN $WRAPPED $PWD $PLUGRUN_OUTER_N $INHERITED $PLUGRUN_RUN_KIND"
        inner = f"""
            next()
            trace(ctx.exec({{ 'sh', '-c', [[{script}]] }}).stdout, ctx.inputs.n, ctx.outputs.outer.n)
        """
        self.config(
            use("dir", root=self.root),
            use(self.plug("outer", outer)),
            use(self.plug("inner", None, inner, "n = s.integer()"), n="{{ outer.n }}"),
        )
        self.plugrun("start", "s", env={"INHERITED": "then"})
        self.plugrun("resume", "s", env={"INHERITED": "then"})
        self.plugrun("teardown", "s", env={"INHERITED": "now"})
        self.assertEqual(self.trace(), [f"run2 run2 {self.root}/s 2 now teardown  2 2"])

    def test_an_id_can_be_used_again_with_nothing_of_the_old_session(self):
        body = (
            "trace(tostring(ctx.state.get('k')), ctx.resourceName()); ctx.state.set('k', 1); next()"
        )
        self.config(use(self.plug("p", body)))
        for word in ("first", "second"):
            self.plugrun("start", "s", "--rm", "--", "echo", word)
        first, second = (line.split() for line in self.trace())
        self.assertEqual((first[0], second[0]), ("nil", "nil"))
        self.assertNotEqual(first[1], second[1])
        self.assertEqual(self.plugrun("logs", "s").stdout, "second\n")
        self.assertEqual([each["id"] for each in self.json("list", "--all")], ["s", "s"])
        self.refused("resume", "s", says="has ended")
