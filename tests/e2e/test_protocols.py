"""Agents that speak a protocol: their events, their mistakes, operators' actions and the probe."""

import json
import os
import resource

from agents import AgentCase, scripted
from harness import use


class Talking(AgentCase):
    def setUp(self):
        super().setUp()
        self.config(agent=scripted())

    def test_text_goes_to_standard_output_and_the_rest_to_standard_error(self):
        work = "say('a'); say('b'); emit('tool.started', name='sh', input={'x': 1}); say('c')"
        result = self.plugrun("start", "s", "--prompt", work)
        self.assertEqual((result.stdout, self.plugrun("logs", "s").stdout), ("ab\nc\n", "ab\nc\n"))
        self.assertIn('sh {"x":1}', result.stderr)
        self.assertEqual(self.plugrun("wait", "s").stdout, "c\n")
        self.assertEqual(self.plugrun("resume", "s").stdout, "c\n")
        self.assertEqual(self.plugrun("resume", "s", "--", "echo", "shell").stdout, "shell\n")
        self.assertEqual(self.show("s")["report"]["text"], "c")

    def test_what_a_tool_once_printed_does_not_fail_the_run(self):
        line = rb'\xef\xbb\xbf{"type":"agent.text","text":"\\u0000\\ud800\xff\\ud83d\\ude00"}\r\n\n'
        deep = "emit('tool.started', name='t', input=[2**70, json.loads('[' * 200 + ']' * 200)])"
        result = self.plugrun("start", "s", "--prompt", f"raw(b'{line.decode()}'); {deep}")
        self.assertEqual(result.stdout, "\ufffd\ufffd\ufffd😀\n")

    def test_a_secret_is_masked_however_it_is_cut_and_is_never_stored(self):
        secret = self.env["KEY"] = "hunter2hunter2"
        self.config(use("env", secrets={"TOKEN": {"env": "KEY"}}), agent=scripted())
        work = f"emit('tool.started', name='t', input='x' * 4090 + '{secret}'); [say(c) for c in '<{secret}>']"
        self.assertEqual(self.plugrun("start", "s", "--prompt", work).stdout, "<***>\n")
        texts = [event["text"] for event in self.events("s") if event["type"] == "agent.text"]
        self.assertEqual(("".join(texts), self.show("s")["report"]["text"]), ("<***>", "<***>"))
        for path in self.home.rglob("*"):
            self.assertNotIn(
                secret[:6].encode(), path.read_bytes() if path.is_file() else b"", path
            )

    def test_each_way_of_going_wrong_has_its_reason_and_bounded_memory(self):
        self.config(agent=scripted(silenceTimeout="3s"))
        for number, (work, code, reason) in enumerate(
            [
                ("print('Welcome!', flush=True)", "AGENT_PROTOCOL", 'no JSON object: "Welcome!"'),
                ("raw(b'[1]\\n')", "AGENT_PROTOCOL", "no JSON object"),
                ("[raw(b'x' * 10**6) for _ in range(100)]", "AGENT_PROTOCOL", "over 16 MiB"),
                ("raw(b'{\"a\":[' + b'0,' * 2**22 + b'0]}\\n')", "AGENT_PROTOCOL", "too large"),
                ("raw(b'{\"type\":'); sys.exit()", "AGENT_PROTOCOL", "half a message"),
                ("emit('agent.txt')", "AGENT_PROTOCOL", 'did you mean "agent.text"'),
                (
                    "sys.exit('out of luck')",
                    "AGENT_DIED",
                    "status 1 in the middle of a turn\nout of luck",
                ),
                ("os.system('sleep 999 &'); os.kill(os.getpid(), 9)", "AGENT_DIED", "signal 9"),
                ("time.sleep(999)", "AGENT_SILENT", "said nothing for 3s"),
            ]
        ):
            self.refused("start", f"s{number}", "--prompt", work, says=reason.split("\n"))
            error = self.show(f"s{number}")["runs"][0]["error"]
            self.assertEqual((error["code"], error["kind"]), (code, "agent"))

    def test_a_long_line_is_refused_within_little_memory(self):
        if self.for_foreign_programs():
            self.skipTest("the sanitizer needs unlimited address space")
        self.refused(
            *("start", "s", "--prompt", "[raw(b'x' * 10**6) for _ in range(1000)]"),
            says="over 16 MiB",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (90 << 20, 90 << 20)),
        )

    def test_a_stop_leaves_the_turn_for_the_next_run_and_a_new_prompt_replaces_it(self):
        self.at_work("s", "os.path.exists('go') or time.sleep(999); say(' and done')")
        self.plugrun("stop", "s")
        self.write("go", "")
        self.assertEqual(self.plugrun("resume", "s").stdout, "begun and done\n")
        self.at_work("t")
        self.plugrun("stop", "t")
        self.assertEqual(self.plugrun("resume", "t", "--prompt", "say('other')").stdout, "other\n")

    def test_a_prompt_replaces_earlier_ones_even_if_its_run_fails(self):
        self.config(use(self.plug("p", "assert(not fs.exists('no')); next()")), agent=scripted())
        self.at_work("s", "open('old', 'a').write('x'); hear()")
        self.plugrun("stop", "s")
        (self.project / "old").unlink(missing_ok=True)
        (self.project / "no").touch()
        for _ in range(2):
            self.plugrun("resume", "s", "--prompt", "say('new')", status=125)
        (self.project / "no").unlink()
        self.assertEqual(self.plugrun("resume", "s").stdout, "new\n")

    def test_garbage_is_masked_before_it_is_cut(self):
        secret = self.plug("p", "ctx.secret('hunter2' .. ('h'):rep(30)); next()")
        self.config(use(secret), agent=scripted())
        prompt = "print('x' * 100 + 'hunter' + '2' + 'h' * 30, flush=True); hear()"
        self.assertNotIn("hunter2", self.refused("start", "s", "--prompt", prompt, says="x***"))

    def test_idling_in_the_middle_of_a_turn_is_no_success(self):
        self.config(agent=scripted(idleTimeout="500ms"))
        self.plugrun("start", "s", "--detach", "--prompt", "hear()")
        self.plugrun("wait", "s", status=1)

    def test_an_agent_that_does_not_open_in_time_is_tried_again(self):
        slow = "os.path.exists('once') or (open('once', 'w'), time.sleep(1000))"
        retry = {"attempts": 20, "backoff": "1ms"}
        self.config(agent=scripted(slow, probe=False, startTimeout="1s", retry=retry))
        self.assertEqual(self.plugrun("start", "s", "--prompt", "say('hi')").stdout, "hi\n")
        self.assertIn("agent.retrying", self.types("s"))

    def test_a_user_s_own_adapter_is_frozen_with_the_session(self):
        self.write(
            "shout.lua",
            """
            return require("plugrun").defineAdapter({
              name = "shout", command = { "cat" },
              open = function(_, wire)
                wire.start()
                return {
                  prompt = function(text) wire.send({ said = text }) end,
                  receive = function(message)
                    wire.emit("agent.text", { text = message.said:upper() })
                    wire.emit("agent.idle")
                  end,
                }
              end,
            })""",
        )
        self.config(agent={"protocol": "./shout.lua"})
        self.assertEqual(self.plugrun("start", "s", "--prompt", "one").stdout, "ONE\n")
        (self.project / "shout.lua").unlink()
        self.assertEqual(self.plugrun("resume", "s", "--prompt", "two").stdout, "TWO\n")

    def test_mistakes_in_the_config_and_the_prompt_are_named(self):
        self.config(
            agent={"model": "m"},
            children={"c": {"agent": {"protocol": "acb"}, "plugs": [use("no")]}},
        )
        self.refused(
            "check",
            says=["agent.model: only", "children.c.agent.protocol", '"acp"', "children.c.plugs[1]"],
        )
        self.config()
        self.refused("start", "s", "--prompt", "hello", says="no agent")
        self.refused("start", "s", "--prompt", " ", "--", "true", says="empty")
        self.refused(
            "start", "s", "--prompt", "-", "--", "true", input="x" * 2**21, says="over 1 MiB"
        )


class Operator(AgentCase):
    def setUp(self):
        super().setUp()
        self.config(agent=scripted(), grace="200ms")

    def receipts(self):
        return [
            (e["type"], e["action"]) for e in self.events("s") if "request" in e and "action" in e
        ]

    def test_each_action_has_a_receipt(self):
        self.at_work("s", "say(' ' + hear()['text'])")
        self.refused("release", "s", says="not on hold")
        self.plugrun("message", "s", "say('second')")
        self.assertEqual(self.json("steer", "s", "--", "-left")["status"], "applied")
        self.wait_for(lambda: self.types("s").count("agent.idle") == 2)
        self.assertIn("running (held)", self.plugrun("list").stdout)
        self.refused("steer", "s", "late", says="no turn is running")
        self.assertNotIn("report", self.show("s"))
        self.plugrun("release", "s")
        self.assertEqual(self.plugrun("wait", "s").stdout, "second\n")
        self.refused("interrupt", "s", says="is paused")
        self.assertEqual(self.plugrun("logs", "s").stdout, "begun -left\nsecond\n")
        self.assertEqual(
            [(type.removeprefix("action."), action) for type, action in self.receipts()],
            [("rejected", "release"), ("applied", "message"), ("applied", "steer")]
            + [("rejected", "steer"), ("applied", "release"), ("rejected", "interrupt")],
        )

    def test_an_agent_that_ignores_an_interrupt_is_ended_and_opened_again(self):
        self.at_work("s", "time.sleep(999)")
        self.plugrun("interrupt", "s")
        self.event("s", "agent.exited")
        self.plugrun("steer", "s", "say('anew')")
        self.assertEqual(self.plugrun("wait", "s").stdout, "anew\n")

    def test_many_at_once_are_each_applied_once_and_in_order(self):
        self.at_work("s")
        senders = [self.spawn("message", "s", f"say('{n}')", "--json") for n in range(20)]
        numbers = [json.loads(self.finish(sender).stdout)["request"] for sender in senders]
        self.plugrun("steer", "s", "go on")
        self.plugrun("release", "s")
        self.plugrun("wait", "s")
        wanted = sorted(range(20), key=numbers.__getitem__)
        self.assertEqual(self.plugrun("logs", "s").stdout.split(), ["begun", *map(str, wanted)])

    def test_queued_input_and_the_report_survive_a_kill_at_any_point(self):
        self.config(use("dir", root=self.root), agent=scripted(probe=False))
        point, killed = 0, True
        while killed:
            point, id = point + 7, f"s{point}"
            self.plugrun("start", id)
            self.plugrun("message", id, "open('turns', 'a').write('x'); say('answer')")
            self.plugrun("release", id)
            killed = self.plugrun(
                "resume", id, env=self.faults(kill_at=point), status=None
            ).returncode
            self.assertEqual(self.plugrun("resume", id).stdout, "answer\n")
            types = self.types(id)
            self.assertEqual((types.count("action.applied"), types.count("agent.idle")), (2, 1))
        self.assertGreater(point, 50)

    def test_permissions_follow_the_policy(self):
        asks = "emit('permission.requested', id=1, tool='{}'); say(str(hear()['allowed']))".format
        self.config(agent=scripted(allow=["read"]))
        self.assertEqual(self.plugrun("start", "a", "--prompt", asks("read")).stdout, "True\n")
        self.assertEqual(self.plugrun("start", "b", "--prompt", asks("write")).stdout, "False\n")
        self.config(agent=scripted(permissions="ask"))
        self.at_work("s", "emit('permission.requested', id=2, tool='other');" + asks("write"))
        self.wait_for(lambda: len(self.show("s").get("asking", [])) == 2)
        self.assertRegex(self.plugrun("show", "s").stdout, "2 +write")
        self.refused("approve", "s", says="several requests")
        self.refused("approve", "s", "7", says="no request with that number")
        self.plugrun("deny", "s", "2")
        self.assertEqual(self.plugrun("wait", "s").stdout, "begunFalse\n")


class Probe(AgentCase):
    def failure(self, *links, **config):
        self.config(use("dir", root=self.root), *links, **config)
        error = self.json("check", status=1)["error"]
        self.refused(
            "start",
            "s",
            says=error["message"],
            status=127 if "program" in error["message"] else 125,
        )
        self.assertFalse(self.home.exists() or self.root.exists())
        return error["code"], error["kind"]

    def test_only_a_definite_answer_is_a_capability_failure(self):
        refusal = "emit('ready', error={'code': 'NOT_LOGGED_IN', 'message': 'log in'})"
        self.assertEqual(
            self.failure(agent={"command": ["nonesuch"]}), ("AGENT_NOT_FOUND", "capability")
        )
        self.assertEqual(self.failure(agent=scripted(refusal)), ("NOT_LOGGED_IN", "capability"))
        self.assertEqual(
            self.failure(children={"c": {"agent": scripted(refusal)}}),
            ("NOT_LOGGED_IN", "capability"),
        )
        slow = scripted("time.sleep(999)", startTimeout="300ms")
        self.assertEqual(self.failure(agent=slow), ("TIMEOUT", "infrastructure"))
        self.assertEqual(
            self.failure(agent=scripted("sys.exit(1)")), ("AGENT_DIED", "infrastructure")
        )

    def test_a_login_that_a_plug_will_give_is_not_missed(self):
        self.env["KEY"] = "the-real-key"
        agent = scripted("os.environ['API_KEY']")
        self.config(use("env", secrets={"API_KEY": {"env": "KEY"}}), agent=agent)
        self.assertEqual(self.plugrun("start", "s", "--prompt", "say('in')").stdout, "in\n")

    def test_a_plug_can_replace_it(self):
        plug = (
            "return require('plugrun').definePlug({ name = 'box', onProbe = function(ctx) %s end })"
        )
        self.write("box.lua", plug % "ctx.exec({ 'false' })")
        self.assertEqual(
            self.failure(use("./box.lua"), agent=scripted()), ("COMMAND_FAILED", "defect")
        )
        self.write("box.lua", plug % "ctx.privateDir()")
        self.assertEqual(self.failure(use("./box.lua"), agent=scripted()), ("MISUSE", "defect"))
        self.write("box.lua", plug % "return ctx.agent.command[1] == 'inside' and 'ready'")
        self.config(use("./box.lua"), agent={"command": ["inside"]})
        self.plugrun("check")
        self.assertFalse(os.path.exists(self.home))
