"""Real agents from npm, each with a new home, a dummy key and the scripted model."""

import json
import os
import shutil
import socket
from pathlib import Path

from agents import AgentCase
from harness import use
from model import READ, WRITTEN, Model

AGENTS = Path(os.environ["PLUGRUN_AGENTS"])
BIN = AGENTS / "node_modules/.bin"
WAITS_FOR_GO = "run: touch $TOP/began; until test -e $TOP/go; do sleep 0.1; done; echo went"

CODEX_CONFIG = """
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
unbounded_connection_retries = false
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


class RealAgent:
    """What holds for every agent."""

    def setUp(self):
        super().setUp()
        self.assertEqual([name for _, name in socket.if_nameindex() if name.startswith("e")], [])
        self.model, self.user = Model(self), self.top / "user"
        self.env["PATH"] = f"{AGENTS}/node/bin:/usr/bin:/bin"
        self.log_in()
        self.configure()

    def configure(self, *links, **settings):
        agent = {**self.AGENT, "permissions": "allow", "startTimeout": "1m", **settings}
        self.config(use("dir", root=self.root), *links, agent=agent)

    def waiting_in_a_tool(self, prompt=WAITS_FOR_GO):
        self.plugrun("start", "s", "--detach", "--prompt", prompt)
        self.wait_for((self.top / "began").exists, what=lambda: self.events("s"))

    def tools_running(self):
        return [line for line in self.processes() if "TOP/go" in line and "--detach" not in line]

    def test_a_tool_call_its_events_and_tokens_and_a_second_turn(self):
        first = self.plugrun("start", "s", "--prompt", "run: echo answer-$((6 * 7))")
        self.assertIn("answer-42", first.stdout)
        self.assertInOrder(
            ["agent.started", "tool.started", "tool.finished", "agent.text", "agent.idle"]
            + ["agent.finished"],
            self.types("s"),
        )
        self.assertEqual(self.show("s")["tokens"], 2 * (READ + WRITTEN))
        self.assertEqual(self.show("s")["report"]["text"], first.stdout.strip())
        second = self.plugrun("resume", "s", "--prompt", "recall:")
        self.assertEqual(second.stdout, "run echo answer-$((6 * 7)) | recall \n")
        self.assertEqual(self.types("s").count("tool.started"), 1)
        self.assertIn("agent.resumed", self.types("s"))
        self.assertEqual(self.show("s")["tokens"], 3 * (READ + WRITTEN))

    def test_a_steer_joins_the_running_turn(self):
        self.waiting_in_a_tool()
        self.plugrun("steer", "s", "say: steered")
        (self.top / "go").touch()
        self.assertEqual(self.plugrun("wait", "s").stdout, "steered\n")
        self.assertEqual(self.types("s").count("agent.idle"), 1)

    def test_an_interrupt_ends_the_tool_too_and_the_conversation_goes_on(self):
        self.waiting_in_a_tool()
        self.plugrun("interrupt", "s")
        self.wait_for(lambda: not self.tools_running(), what=self.tools_running)
        self.plugrun("message", "s", "recall:")
        self.plugrun("release", "s")
        self.assertRegex(self.plugrun("wait", "s").stdout, "^run touch.* recall \n$")

    def test_a_delegated_child_is_a_real_session(self):
        self.configure(delegate=True, permissions="deny")
        result = self.plugrun("start", "s", "--prompt", "delegate: say: painted")
        self.assertRegex(result.stdout, "it said: (?s:.*)painted")
        self.assertEqual(self.show("s.1")["report"]["text"], "painted")
        self.assertIn("BLOCKED:", json.dumps(self.model.requests[1]))
        self.plugrun("teardown", "s")
        self.assertEqual((self.status("s.1"), self.left()), ("ended", []))

    def test_after_kill_9_the_turn_is_taken_up_in_the_same_conversation(self):
        self.plugrun("start", "s", "--prompt", "say: first")
        self.plugrun("resume", "s", "--detach", "--prompt", WAITS_FOR_GO)
        self.wait_for((self.top / "began").exists)
        self.kill_runner("s")
        self.wait_for(lambda: not self.processes(), what=self.processes)
        (self.top / "go").touch()
        self.assertIn("went", self.plugrun("resume", "s").stdout)
        self.assertIn("say: first", json.dumps(self.model.requests[-1]))
        self.assertEqual(self.types("s").count("agent.started"), 1)

    def test_a_conversation_that_is_gone_is_said_to_be(self):
        self.plugrun("start", "s", "--prompt", "say: first")
        shutil.rmtree(self.user / self.CONVERSATIONS)
        result = self.plugrun("resume", "s", "--prompt", "recall:")
        self.assertIn("cannot go on with its conversation", result.stderr)
        self.assertEqual(result.stdout, "recall \n")

    def test_a_conversation_with_no_turn_is_not_resumed_and_nothing_is_asked_of_the_model(self):
        self.plugrun("check")
        self.plugrun("start", "s")
        self.assertEqual(self.model.requests, [])
        result = self.plugrun("resume", "s", "--prompt", "say: hello")
        self.assertEqual(result.stdout, "hello\n")
        self.assertNotIn("cannot go on", result.stderr)

    def test_a_rate_limit_is_retried_and_is_never_a_success(self):
        self.configure(retry={"attempts": 2, "backoff": "10ms"})
        self.refused("start", "s", "--prompt", "status: 429 3", says="HTTP_429")
        self.assertEqual(self.show("s")["runs"][0]["error"]["kind"], "infrastructure")
        self.assertNotIn("report", self.show("s"))
        self.assertIn("agent.rateLimit", self.types("s"))
        self.assertEqual(self.plugrun("resume", "s").stdout, "mended\n")

    def test_no_login_is_found_before_anything_is_made(self):
        self.log_out()
        self.refused("start", "s", "--prompt", "say: hello", says="not logged in")
        self.assertEqual(self.json("check", status=1)["error"]["kind"], "capability")
        self.assertEqual((self.json("list", "--all"), self.left()), ([], []))

    def test_the_model_and_the_effort_are_passed_on(self):
        self.configure(model=self.OTHER_MODEL, effort="high")
        self.plugrun("start", "s", "--prompt", "say: hello")
        request = self.model.requests[-1]
        self.assertEqual(request.pop("model"), self.OTHER_MODEL.split("/")[-1])
        settings = {
            key: value for key, value in request.items() if "effort" in f"{key}{value}"[:60]
        }
        self.assertIn('"high"', json.dumps(settings))


class AsksPermission:
    ORDER = "run"

    def test_nothing_is_approved_unless_the_config_or_the_operator_says_so(self):
        self.configure(permissions="deny", **self.CAUTIOUS)
        self.plugrun("start", "denied", "--prompt", self.ORDER + ": touch $TOP/made", status=None)
        self.assertEqual(self.event("denied", "permission.decided")["allowed"], False)
        self.assertFalse((self.top / "made").exists())
        self.configure(permissions="ask", **self.CAUTIOUS)
        self.plugrun("start", "s", "--detach", "--prompt", self.ORDER + ": touch $TOP/made")
        self.wait_for(lambda: "asking" in self.show("s"))
        self.assertIn("touch", self.show("s")["asking"][0]["input"])
        self.plugrun("approve", "s")
        self.plugrun("wait", "s")
        self.assertTrue((self.top / "made").exists())


class Pi(RealAgent, AgentCase):
    AGENT = {"protocol": "pi", "command": [BIN / "pi"], "model": "scripted/scripted"}
    CONVERSATIONS, OTHER_MODEL = ".pi/agent/sessions", "scripted/other"

    def log_in(self, key={"apiKey": "dummy"}):
        models = [{"id": "scripted"}, {"id": "other", "reasoning": True}]
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions", **key}
        providers = {"scripted": {**provider, "models": models}}
        self.write(self.user / ".pi/agent/models.json", json.dumps({"providers": providers}))
        self.write(self.user / ".pi/agent/settings.json", '{ "retry": { "enabled": false } }')
        self.env.update(PI_OFFLINE="1", PI_SKIP_VERSION_CHECK="1")

    def log_out(self):
        self.log_in(key={})

    def test_a_delegated_call_is_given_more_than_its_usual_minute(self):
        self.configure(delegate=True)
        self.plugrun("start", "s")
        extension = next(self.home.glob("work/*/plugs/agent/tools.js")).read_text()
        self.assertRegex(extension, r'"timeout":\d{6,}')


class WithCodex(RealAgent, AsksPermission):
    CONVERSATIONS, OTHER_MODEL = ".codex/sessions", "gpt-6.2-sol"

    def log_in(self):
        self.write(self.user / ".codex/config.toml", CODEX_CONFIG.format(url=self.model.url))
        self.env.update(
            SCRIPTED_KEY="dummy", NO_BROWSER="1", INITIAL_AGENT_MODE="agent-full-access"
        )

    def log_out(self):
        config = self.user / ".codex/config.toml"
        config.write_text(config.read_text().replace('model_provider = "scripted"', ""))

    def test_rate_limits_are_told_and_warnings_are_no_part_of_the_answer(self):
        self.assertEqual(self.plugrun("start", "s", "--prompt", "say: hello").stdout, "hello\n")
        limit = self.event("s", "agent.rateLimit")
        self.assertEqual(
            (limit["usedPercent"], limit["resetsAt"]), (42, "2033-05-18T03:33:20.000Z")
        )


class Codex(WithCodex, AgentCase):
    AGENT = {"protocol": "codex", "command": [BIN / "codex"]}
    CAUTIOUS = {"options": {"approvalPolicy": "untrusted"}}

    def test_a_thread_that_another_process_has_open_is_not_given_up(self):
        self.plugrun("start", "s", "--prompt", "say: first")
        rival = self.spawn("app-server", program=BIN / "codex", stdin=-1)
        thread = {"threadId": self.event("s", "agent.started")["conversation"]}
        hello = {"clientInfo": {"name": "rival", "version": "1"}}
        for id, method, params in ((1, "initialize", hello), (2, "thread/resume", thread)):
            print(
                json.dumps({"id": id, "method": method, "params": params}),
                file=rival.stdin,
                flush=True,
            )
            while json.loads(rival.stdout.readline()).get("id") != id:
                pass
        self.refused("resume", "s", "--prompt", "recall:", says="active writer")
        self.finish(rival)
        self.assertEqual(self.plugrun("resume", "s").stdout, "say first | recall \n")


class Acp(WithCodex, AgentCase):
    AGENT = {"protocol": "acp", "command": [BIN / "codex-acp"]}
    CAUTIOUS, ORDER = {"options": {"mode": "read-only"}}, "insist"


class Claude(RealAgent, AsksPermission, AgentCase):
    program = next(AGENTS.glob("node_modules/@anthropic-ai/claude-code-linux-*/claude"))
    AGENT = {"protocol": "claude", "command": [program]}
    CONVERSATIONS, OTHER_MODEL, CAUTIOUS = ".claude/projects", "claude-opus-4-6", {}

    def log_in(self):
        self.env.update(
            ANTHROPIC_BASE_URL=self.model.url,
            ANTHROPIC_API_KEY="dummy",
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            CLAUDE_CODE_MAX_RETRIES="0",
            DISABLE_AUTOUPDATER="1",
        )

    def log_out(self):
        del self.env["ANTHROPIC_API_KEY"]
