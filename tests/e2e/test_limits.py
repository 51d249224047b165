"""The limits in docs/, from both sides. The slow ones need PLUGRUN_ALL_LIMITS=1."""

import functools
import http.server
import json
import os
import subprocess
import threading
import unittest

from agents import AgentCase, scripted
from harness import PLUGRUN, only_on_sqlite, use
from terminal import PROMPT, Terminal

KIB, MIB = 1 << 10, 1 << 20
HELPERS = """
    local KiB, MiB = 1 << 10, 1 << 20
    local function x(size) return ('x'):rep(size) end
    local function asJson(size) return x(size - 2) end
    local function spin(millions) for _ = 1, millions * 1000000 do end end
    local function refused(says, ...)
      local ok, failure = pcall(...)
      if ok or not tostring(failure):find(says, 1, true) then
        error(ok and 'it was not refused' or tostring(failure):sub(-500), 2)
      end
    end
"""

slow = unittest.skipUnless(os.environ.get("PLUGRUN_ALL_LIMITS"), "it needs PLUGRUN_ALL_LIMITS=1")


def as_json(size):
    """A string that has this size as JSON."""
    return "x" * (size - 2)


def nested(depth):
    return "[" * depth + "]" * depth


class Capped(AgentCase):
    """Each process has only so much address space and CPU time."""

    memory = 128 * MIB
    cpu_seconds = 60

    @functools.cached_property
    def is_sanitized(self):
        return bool(self.for_foreign_programs())

    def spawn(self, *words, program=PLUGRUN, **options):
        caps = [f"--cpu={self.cpu_seconds}"]
        caps += [] if self.is_sanitized else [f"--as={self.memory}"]
        return super().spawn(*caps, program, *words, program="prlimit", **options)

    def chain(self, body, *outer, timeout=None, **settings):
        plug = self.plug("p", f"{body}\ntrace('done'); next()", top=HELPERS)
        self.config(*outer, use(plug, timeout=timeout), **settings)

    def passes(self, *words, **options):
        self.plugrun(*words, **options)
        self.assertEqual(self.trace(), ["done"])

    def all_of(self, id, type, field):
        return [event[field] for event in self.events(id) if event["type"] == type]

    def assertSame(self, found, wanted):
        """A diff of megabytes would take minutes."""
        self.assertTrue(found == wanted, f"{len(found)} for {len(wanted)}: ...{found[-40:]!r}")


class Config(Capped):
    def test_bounds(self):
        def ports(count):
            return [use("ports", names=[f"p{n}" for n in range(count)])]

        for settings, inside, past, says in (
            (lambda n: {"plugs": [use("shell", id="x" * n)]}, 64, 65, "64"),
            (lambda n: {"plugs": ports(n)}, 100, 101, "at most 100"),
            (lambda n: {"plugs": [use("worktree", spares=n)]}, 100, 101, "at most 100"),
            (lambda text: {"deadline": text}, "36500d", "36526d", "100 years"),
            (lambda text: {"grace": text}, "1h", "1h1ms", "at most 1h"),
        ):
            self.config(**settings(inside))
            self.assertTrue(self.json("check")["ok"])
            self.config(**settings(past))
            self.refused("check", says=says)

    def test_a_session_runs_with_all_at_their_most(self):
        id, names = "x" * 64, [f"{n:064}" for n in range(100)]
        ports = use("ports", id=id, timeout="36500d", names=names)
        self.config(ports, deadline="36500d", grace="1h")
        self.plugrun("start", id, "--", "true")
        self.assertEqual(len(set(self.show(id)["outputs"][id].values())), 100)

    def test_nesting_and_integers_of_an_input(self):
        plug = self.plug(
            "p", "trace(plugrun.json.encode(ctx.inputs.v)); next()", None, "v = s.any()"
        )
        self.config(use(plug))
        for inside, past, says in (
            (nested(100), nested(101), "100 deep"),
            (2**53, 2**53 + 1, "2^53"),
            (-(2**53), -(2**53) - 1, "2^53"),
        ):
            self.write("past.json", '{"p": {"v": %s}}' % past)
            self.plugrun("start", "s", "--set", f"p.v={inside}")
            self.plugrun("resume", "s", "--rm")
            self.assertEqual(self.trace(), [str(inside)] * 2)
            self.refused("start", "--inputs", "past.json", says=says)
            self.refused("start", "--set", f"p.v={past}", says=["--set: p.v", says])
        for deeper in (f"p.v={nested(200)}", f"p{'.v' * 105}=1"):
            self.refused("start", "--set", deeper, says="100 deep")

    def test_standard_input_and_a_command_s_prompt(self):
        self.config()
        prompted = ("start", "--prompt", "-", "--", "sh", "-c", "echo ${#PLUGRUN_PROMPT}")
        self.assertEqual(self.plugrun(*prompted, input="x" * 131056).stdout, "131056\n")
        self.refused(*prompted, input="x" * 131057, says="128 KiB for a prompt")
        self.refused("signal", "s", "go", "-", input=f'"{as_json(2 * MIB)}"', says="over 1 MiB")

    def test_a_secret(self):
        sources = ({"env": "KEY"}, {"file": "key"}, {"command": ["cat", "key"]})
        secret = self.env["KEY"] = os.urandom(32 * KIB).hex()
        for source in sources:
            self.config(use("env", secrets={"TOKEN": source}))
            self.write("key", f"{secret}\n")
            shown = self.plugrun("start", "--", "sh", "-c", "echo ${#TOKEN} $TOKEN").stdout
            self.assertSame(shown, "65536 ***\n")
            self.write("key", f"{secret}x\n")
            self.refused("start", says=["TOKEN", "over 64 KiB"], env={"KEY": f"{secret}x"})

    def test_the_shortest_values_of_a_file_that_are_masked(self):
        self.write(".env", f"A_KEY={'a' * 5}\nB_KEY={'b' * 6}\nC={'c' * 15}\nD={'d' * 16}\n")
        self.config(use("env", files=[".env"]))
        self.plugrun("start", "s", "--", "sh", "-c", "echo $A_KEY $B_KEY $C $D")
        self.assertEqual(self.plugrun("logs", "s").stdout, f"aaaaa *** {'c' * 15} ***\n")


class Plugs(Capped):
    def test_names_and_numbers(self):
        self.chain(
            """
            ctx.setOutput(x(64), 1); refused('1 to 64', ctx.setOutput, x(65), 1)
            ctx.state.set(x(256), 1 << 53); refused('256 bytes', ctx.state.set, x(257), 1)
            assert(ctx.state.get(x(256)) == 1 << 53 and not ctx.state.get(x(255)))
            refused('256 bytes', ctx.state.set, ('é'):rep(129), 1)
            refused('2^53', ctx.state.set, 'k', (1 << 53) + 1)
            assert(ctx.reserve(x(256))); refused('256 bytes', ctx.reserve, x(257))
            assert(ctx.step(x(256), function() return ctx.run.number end) == 1)
            refused('256 bytes', ctx.step, x(257), function() end)
            local century = 36500 * 24 * 3600 * 1000
            ctx.exec({ 'true' }, { timeout = century })
            refused('100 years', ctx.exec, { 'true' }, { timeout = century * 1.001 })
            """
        )
        self.passes("start", "s")
        self.passes("resume", "s")
        self.assertEqual(self.show("s")["outputs"], {"p": {"x" * 64: 1}})

    def test_a_table_that_repeats_a_string(self):
        self.chain(
            """
            local all, one = {}, x(MiB)
            for n = 1, 1000 do all[n] = one end
            refused('64 MiB of text', ctx.state.set, 'k', all)"""
        )
        self.passes("start")

    def test_a_loop_in_c_that_has_a_scope(self):
        self.config(use(self.fixture("probe"), act="loop"))
        self.plugrun("start")
        self.assertEqual(self.trace(), ["probe in", "probe out"])

    def test_an_output(self):
        self.chain(
            "ctx.setOutput('o', asJson(64 * KiB))\n"
            "refused('over 64 KiB', ctx.setOutput, 'o', asJson(64 * KiB + 1))"
        )
        given = self.plugrun("start", "s", "--", "printenv", "PLUGRUN_P_O").stdout
        self.assertSame(given, as_json(64 * KIB) + "\n")
        self.assertSame(self.show("s")["outputs"]["p"]["o"], as_json(64 * KIB))

    def test_a_state_value(self):
        self.memory = 256 * MIB
        self.chain(
            """
            if ctx.run.number == 1 then
              ctx.state.set('k', asJson(16 * MiB))
              refused('over 16', ctx.state.set, 'k', asJson(16 * MiB + 1))
            else
              assert(ctx.state.get('k') == asJson(16 * MiB))
            end"""
        )
        self.passes("start", "s")
        self.passes("resume", "s")

    def test_a_step_s_result(self):
        self.memory = 320 * MIB
        self.chain(
            """
            local first = ctx.run.number == 1
            assert(ctx.step('a', function() return first and asJson(16 * MiB) end) == asJson(16 * MiB))
            refused('over 16', ctx.step, 'b', function() return asJson(16 * MiB + 1) end)"""
        )
        self.passes("start", "s")
        self.passes("resume", "s")

    def test_a_signal_s_payload(self):
        self.chain("if ctx.run.number == 2 then assert(ctx.awaitSignal('go') == asJson(MiB)) end")
        self.passes("start", "s")
        for size, status in ((MIB + 1, 1), (MIB, 0)):
            sent = self.plugrun("signal", "s", "go", "-", input=f'"{as_json(size)}"', status=status)
            self.assertEqual("over 1024 KiB" in sent.stderr, size > MIB)
        self.passes("resume", "s")

    def test_a_log_message(self):
        self.chain("ctx.log.debug(x(64 * KiB - 1) .. 'y'); ctx.log.debug(x(64 * KiB) .. 'y')")
        self.passes("start", "s")
        whole, cut = self.all_of("s", "log", "message")
        self.assertSame(whole, "x" * (64 * KIB - 1) + "y")
        self.assertSame(cut, "x" * (64 * KIB) + "…")

    def test_a_command_s_output(self):
        self.memory = 640 * MIB
        self.chain(
            """
            local both = ('head -c %d /dev/zero; head -c %d /dev/zero >&2')
            local result = ctx.exec({ 'sh', '-c', both:format(64 * MiB, 64 * MiB) })
            assert(#result.stdout == 64 * MiB and #result.stderr == 64 * MiB)
            refused('over 64 MiB', ctx.exec, { 'sh', '-c', both:format(64 * MiB + 1, 0) })
            refused('over 64 MiB', ctx.host.process.run, { 'sh', '-c', both:format(0, 64 * MiB + 1) })
            """
        )
        self.passes("start")

    def test_an_http_response(self):
        class Sized(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + bytes(int(self.path[1:])))

        server = http.server.HTTPServer(("127.0.0.1", 0), Sized)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.memory = 448 * MIB
        self.chain(
            f"""
            local request, url = ctx.host.http.request, 'http://127.0.0.1:{server.server_port}/'
            refused('over 64 MiB', request, 'GET', url .. 64 * MiB + 1)
            assert(#request('GET', url .. 64 * MiB).body == 64 * MiB)"""
        )
        self.passes("start")

    def test_a_file_that_is_read_whole(self):
        self.memory = 896 * MIB
        for name, size in (("inside", 256 * MIB), ("past", 256 * MIB + 1)):
            os.truncate(self.write(name, ""), size)
        self.chain(
            "refused('over 256 MiB', fs.readFile, 'past'); assert(#fs.readFile('inside') == 256 * MiB)"
        )
        self.passes("start")

    def test_kept_output(self):
        self.memory = 256 * MIB
        prints = "printf begin; head -c $SIZE /dev/zero; printf end"
        self.config(use("shell", session=prints))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.plugrun("start", "a", "--", "sh", "-c", prints, env={"SIZE": str(16 * MIB)}, **quiet)
        for log in ([], ["shell"]):
            kept = self.plugrun("logs", "a", *log, text=False)
            self.assertSame(kept.stdout + kept.stderr, b"begin" + bytes(16 * MIB) + b"end")
        self.plugrun("start", "b", env={"SIZE": str(33 * MIB)}, **quiet)
        kept = self.plugrun("logs", "b", "shell", text=False)
        self.assertTrue(16 * MIB <= len(kept.stdout) <= 32 * MIB, len(kept.stdout))
        self.assertEqual(kept.stdout.lstrip(b"\0"), b"end")
        self.assertIn(b"only the last", kept.stderr)


class Lua(Capped):
    @slow
    def test_memory(self):
        self.memory = 1200 * MIB
        fills = "local piece, all = x(MiB), {}; for n = 1, %d do all[n] = piece .. n end"
        self.chain(fills % 1020)
        self.passes("start")
        self.chain(fills % 1024)
        self.refused("start", says=["plug p", "memory"])

    @slow
    def test_instructions_while_loading(self):
        self.config(use(self.plug("p", "trace('done'); next()", top=f"{HELPERS} spin(299)")))
        self.passes("start")
        self.write("plugrun.lua", f"{HELPERS} spin(299); return {{}}")
        self.plugrun("check")
        self.write("plugrun.lua", f"{HELPERS} spin(301); return {{}}")
        self.refused("check", says=["plugrun.lua", "loop for ever"])

    @slow
    def test_time_while_loading(self):
        busy = "local over = os.time() + %d; while ('x'):rep(1 << 20) and os.time() < over do end"
        self.write("plugrun.lua", f"{busy % 24}; return {{}}")
        self.plugrun("check")
        self.write("plugrun.lua", f"{busy % 36}; return {{}}")
        self.refused("check", says="plugrun.lua", status=125)

    @slow
    def test_instructions_in_a_hook(self):
        self.cpu_seconds = 300
        self.chain("spin(999); ctx.host.clock.sleep(1); spin(2)")
        self.passes("start")
        self.chain("spin(1001)")
        self.refused("start", says=["loop for ever", "`timeout`"])
        self.chain("spin(1001)", timeout="10m")
        self.passes("start")


class OnTheMemoryHost(Capped):
    def spec(self, body):
        self.write(
            "limit_spec.lua",
            f"""{HELPERS}
            local plugrun, testing = require('plugrun'), require('plugrun.testing')
            local function plug(hook)
              return plugrun.definePlug({{ name = 'p', onSession = function(ctx, next) hook(ctx); next() end }})
            end
            local function session(hook) testing.createPlugHarness(plug(hook)).session() end
            local function simulate(hook)
              return testing.simulate({{ plugs = {{ {{ use = plug(hook) }} }} }})
            end
            it('holds', function() {body} end)""",
        )
        self.assertIn("1 passed, 0 failed", self.plugrun("test").stdout)

    def test_a_hook_s_usual_timeout(self):
        self.spec(
            """
            session(function(ctx) ctx.host.clock.sleep('9m59s') end)
            refused('timeout of 10m', session, function(ctx) ctx.host.clock.sleep('10m1s') end)"""
        )

    def test_instructions(self):
        self.spec(
            """
            session(function(ctx) spin(49); ctx.host.clock.sleep(1); spin(2) end)
            refused('loop for ever', session, function() spin(51) end)"""
        )

    def test_simulated_years(self):
        self.spec(
            """
            simulate(function(ctx) ctx.sleep('nap', '3651d') end).expect({ status = 'ended' })
            refused('ten simulated years', simulate, function(ctx) ctx.sleep('nap', '3653d') end)"""
        )

    def test_a_backoff_stops_doubling(self):
        self.spec(
            """
            local times = {}
            simulate(function(ctx)
              ctx.step('a', function()
                times[#times + 1] = ctx.host.clock.now()
                return #times == 11 or plugrun.fail({ code = 'BUSY', message = 'busy', retryable = true })
              end, { retry = { attempts = 11, backoff = 1 } })
            end)
            assert.same({ 128, 256, 256 }, { times[9] - times[8], times[10] - times[9], times[11] - times[10] })
            """
        )

    @slow
    def test_rounds(self):
        self.memory = 1024 * MIB
        self.spec(
            """
            local function steps(count)
              return simulate(function(ctx)
                for n = 1, count do
                  ctx.step('s' .. n, function() end)
                  if n % 25000 == 0 then ctx.host.clock.sleep(1) end -- or it counts as a loop
                end
              end)
            end
            steps(99900).expect({ status = 'ended', runs = 2 })
            refused('100000 rounds', steps, 100000)"""
        )

    CRASH_TEST = """
        local function crashTest(calls)
          return testing.crashTest(plug(function(ctx)
            for _ = 1, ctx.run.number == 1 and calls or 0 do ctx.host.fs.exists('f') end
          end))
        end
        local _, failure = pcall(crashTest, 5000)
        local room = 5000 - (tostring(failure):match('has (%d+) crash points') - 5000)
    """

    def test_too_many_crash_points(self):
        self.spec(
            f"{self.CRASH_TEST} refused('5001 crash points, and the most is 5000', crashTest, room + 1)"
        )

    @slow
    def test_the_most_crash_points(self):
        self.cpu_seconds = 300
        self.spec(f"{self.CRASH_TEST} assert(crashTest(room).trials >= 5000)")


class Agents(Capped):
    def setUp(self):
        super().setUp()
        self.config(agent=scripted())

    def test_a_prompt_a_steer_and_a_message(self):
        def padded(work):
            return f"{work} #".ljust(MIB, "x")

        measures = "say(f\"{len(message['text'])} {len(hear()['text'])}\")"
        start = ("start", "s", "--detach", "--prompt", "-")
        self.refused(*start, input=padded("pass") + "x", says="over 1 MiB")
        self.plugrun(*start, input=padded(f"say('begun '); {measures}") + "\n")
        self.event("s", "agent.text")
        for verb, text in (("message", "say(str(len(message['text'])))"), ("steer", "")):
            self.refused(verb, "s", "-", input=padded(text) + "x", says="over 1 MiB", status=None)
            self.plugrun(verb, "s", "-", input=padded(text))
        self.plugrun("release", "s")
        self.plugrun("wait", "s")
        self.assertEqual(self.plugrun("logs", "s").stdout.split(), ["begun"] + [str(MIB)] * 3)

    def test_the_size_of_a_line(self):
        self.memory = 256 * MIB
        line = """raw(b'{"type":"agent.text","text":"whole"'.ljust(%d - 1) + b'}\\n')"""
        self.assertEqual(self.plugrun("start", "--prompt", line % (16 * MIB)).stdout, "whole\n")
        self.refused("start", "--prompt", line % (16 * MIB + 1), says="over 16 MiB")

    def test_the_values_in_a_line(self):
        self.memory = 384 * MIB
        line = "emit('tool.started', name='t', input=[0] * %d)"
        self.plugrun("start", "s", "--prompt", line % 10**6)
        self.assertEqual(self.all_of("s", "tool.started", "name"), ["t"])
        self.refused("start", "--prompt", line % 2**20, says=["too large", "values"])

    def test_a_report_s_text(self):
        for size, ending in ((MIB, ""), (MIB + 1, "…")):
            self.plugrun("start", f"s{size}", "--prompt", f"say('x' * {size})")
            self.assertSame(self.show(f"s{size}")["report"]["text"], "x" * MIB + ending)
            self.assertSame(self.plugrun("logs", f"s{size}").stdout, "x" * size + "\n")

    def test_a_tool_s_input_and_output(self):
        most = "x" * (4 * KIB)
        texts = [most, most + "x", most[1:] + "é"]
        calls = "emit('tool.started', name='t', input=t), emit('tool.finished', output=t)"
        self.plugrun("start", "s", "--prompt", f"[({calls}) for t in {json.dumps(texts)}]")
        for type, field in (("tool.started", "input"), ("tool.finished", "output")):
            self.assertEqual(self.all_of("s", type, field), [most, most + "…", most[1:] + "…"])

    def test_a_command_s_report(self):
        self.config(
            use(self.plug("p", "next(); ctx.report.addFact('a', 1)")), agent={"terminal": False}
        )
        for size in (MIB, MIB + 1):
            escapes = f"head -c {size} /dev/zero | tr '\\0' '\\33'"
            self.plugrun("start", f"s{size}", "--detach", "--", "sh", "-c", escapes)
            self.assertSame(self.json("wait", f"s{size}")["report"]["text"], "\33" * MIB)

    def test_terminals(self):
        self.plugrun("start", "s", "--detach", "--", "sh", "-c", "echo begun; exec cat")
        *attached, extra = [Terminal(self) for _ in range(17)]
        for terminal in attached:
            terminal.type("plugrun attach s\n")
            terminal.expect("begun")
        self.assertIn("it has 16 already", extra.command("plugrun attach s"))
        attached[-1].type("to all\n")
        for terminal in attached:
            terminal.expect("to all")
            terminal.type("\x1d")
            terminal.expect(PROMPT)

    @only_on_sqlite
    def test_followers(self):
        self.at_work("s", "say('\\n'); say(hear()['text'])")
        followers = [self.spawn("logs", "s", "--follow") for _ in range(205)]
        for follower in followers:
            self.assertEqual(follower.stdout.readline(), "begun\n")
        self.plugrun("steer", "s", "to all")
        self.assertEqual({self.finish(follower).stdout for follower in followers}, {"to all\n"})


class Children(Capped):
    @slow
    def test_their_number(self):
        self.chain(
            """
            for n = 1, 1000 do
              ctx.children.start('c' .. n, { chain = 'empty' })
              assert(ctx.children.wait('c' .. n).status == 'done')
            end
            refused('1000 children', ctx.children.start, 'more', { chain = 'empty' })""",
            children={"empty": {"plugs": [], "agent": {"command": ["true"]}}},
        )
        self.passes("start", "s")
        self.assertEqual(len(self.json("list")), 1001)

    def test_their_revivals(self):
        dies = "test $PLUGRUN_RUN_NUMBER -gt $PLUGRUN_PROMPT || kill -9 $(cut -d' ' -f4 /proc/$PPID/stat)"
        self.chain(
            """
            for crashes, status in pairs({ ['3'] = 'done', ['4'] = 'blocked' }) do
              ctx.children.start(crashes, { chain = 'dies', prompt = crashes })
              assert(ctx.children.wait(crashes, { allowBlocked = true }).status == status, status)
            end""",
            children={"dies": {"plugs": [], "agent": {"command": ["sh", "-c", dies]}}},
        )
        self.passes("start", "s")
