"""What a plug can do with its ctx."""

import hashlib
import json

from harness import Case, use

HELPERS = """
    local function code(...) return select(2, pcall(...)).code end
    local function same(a, b)
      a, b = plugrun.json.encode(a), plugrun.json.encode(b)
      if a ~= b then error(a .. ' is not ' .. b, 2) end
    end
"""


class Api(Case):
    def hook(self, body, *words):
        self.config(use(self.plug("p", body + "\ntrace('done'); next()", top=HELPERS)))
        result = self.plugrun("start", *words)
        self.assertEqual(self.trace()[-1], "done")
        return result

    def test_files(self):
        self.hook(
            """
            same(fs.mkdir('a/b', { recursive = true, mode = '750' }), true)
            same({ code(fs.mkdir, 'a'), code(fs.mkdir, 'x/y'), code(fs.rm, 'a'), code(fs.rm, 'x') },
                 { 'EEXIST', 'ENOENT', 'ENOTEMPTY', 'ENOENT' })
            fs.writeFile('a/f', 'x\\0'); fs.writeFile('a/f', '\\xff', { append = true, durable = true })
            same(code(fs.writeFile, 'a/f', '', { exclusive = true }), 'EEXIST')
            fs.chmod('a/f', '500'); fs.symlink('f', 'a/l')
            fs.copy('a', 'c'); fs.copy('a', 'c'); fs.rename('c', 'd')
            assert(fs.readFile('d/l') == 'x\\0\\xff')
            same({ fs.readdir('d'), fs.readlink('d/l'), fs.stat('d/l').type, fs.stat('d/b').mode },
                 { { 'b', 'f', 'l' }, 'f', 'symlink', '750' })
            local stat = fs.stat('d/l', { follow = true })
            same({ stat.type, stat.size, stat.mode, fs.exists('c') }, { 'file', 3, '500', false })
            same({ code(fs.copy, 'a', 'a/b/in'), code(fs.chmod, 'a', 755), code(fs.rm, 'a\\0b') },
                 { 'EINVAL', 'MISUSE', 'MISUSE' })
            """
        )

    def test_processes(self):
        self.hook(
            """
            local process = ctx.host.process
            same(process.run({ 'sh', '-c', 'cat; echo $A$HOME >&2; exit 3' },
                             { input = 'in', env = { A = 1, HOME = false } }),
                 { code = 3, stdout = 'in', stderr = '1\\n' })
            same(process.run({ 'sh', '-c', 'kill $$' }), { signal = 15, stdout = '', stderr = '' })
            same(#process.run({ 'cat' }, { input = ('x'):rep(5000000) }).stdout, 5000000)
            same({ code(process.run, { 'nope' }), code(process.run, { 'yes' }), code(process.run, 'ls'),
                   code(process.run, { 'sleep', 1000 }, { timeout = 20 }) },
                 { 'ENOENT', 'LIMIT', 'MISUSE', 'TIMEOUT' })
            local _, missing = pcall(process.run, { 'true' }, { cwd = 'nowhere' })
            assert(missing.message:find('enter the folder'))
            local _, failed = pcall(ctx.exec, { 'sh', '-c', 'seq 100; exit 2' })
            assert(tostring(failed):find('^COMMAND_FAILED: .* status 2\\n91\\n.*100$'), tostring(failed))

            local server = process.spawn({ 'sh', '-c', 'echo up; exec sleep 1000' })
            same(ctx.poll(function() return server.output():match('up') end), 'up')
            same({ server.running(), code(server.wait, { timeout = 10 }) }, { true, 'TIMEOUT' })
            server.stop()
            same({ server.running(), server.wait().signal, fs.exists('/proc/' .. server.pid) },
                 { false, 15, false })
            same(code(ctx.poll, function() end, { timeout = '20ms' }), 'TIMEOUT')
            """
        )

    def test_json(self):
        self.hook(
            """
            local json = plugrun.json
            local text = '{"a":[],"b":{},"c":null,"d":5000000000000001,"e":0.30000000000000004}'
            assert(json.encode(json.decode(text)) == text)
            same({ math.type(json.decode('3.0')), json.encode(json.array()) }, { 'integer', '[]' })
            for _, bad in ipairs({ 0 / 0, 1 << 60, print, '\\xff', { 1, a = 2 } }) do
              same(code(json.encode, bad), 'BAD_INPUT')
            end
            """
        )

    def test_state_is_kept_for_each_plug_and_session(self):
        body = """
            trace(plugrun.json.encode(ctx.state.get('k')))
            if ctx.run.number == 1 then ctx.state.set('k', { ctx.inputs.n, '007', 6 / 2 }) end
            if ctx.run.number == 2 then ctx.state.delete('k') end
            next()"""
        plug = self.plug("p", body, body, "n = s.integer()")
        self.config(use(plug, id="a", n=1), use(plug, id="b", n=2))
        for command in (["start", "s"], ["start", "other"], ["resume", "s"], ["teardown", "s"]):
            self.plugrun(*command)
        self.assertEqual(
            self.trace(), ["null"] * 4 + ['[1,"007",3]', '[2,"007",3]', "null", "null"]
        )

    def test_limits(self):
        self.hook(
            """
            local deep = {}
            for _ = 2, 100 do deep = { deep } end
            ctx.state.set('deep', deep); ctx.setOutput('deep', deep)
            same(ctx.state.get('deep'), deep)
            ctx.state.set('large', ('x'):rep(1 << 20))
            same({ code(ctx.state.set, 'k', { deep }), code(ctx.state.set, 'k', ('x'):rep(17 << 20)),
                   code(ctx.setOutput, 'o', ('x'):rep(65 << 10)) }, { 'LIMIT', 'LIMIT', 'LIMIT' })
            """,
            "s",
        )
        self.assertIn("deep", self.show("s")["outputs"]["p"])

    def test_resource_names_are_stable_and_differ_however_short(self):
        body = "trace(ctx.resourceName({ max = 20, separator = '_' }), ctx.resourceName()); next()"
        self.config(use(self.plug("p", body, body)))
        ids = ["1." + "Long-" * 10 + last for last in "ab"]
        for command in ("start", "teardown"):
            for id in ids:
                self.plugrun(command, id)
        names = self.trace()
        self.assertEqual((names[:2], len(set(" ".join(names).split()))), (names[2:], 4))
        self.assertRegex(names[0], "^[a-z][a-z0-9_]{19} [a-z][a-z0-9-]{1,62}$")

    def test_mistakes_name_the_line_and_the_fix(self):
        for body, cause in (
            ("io.open('x')", "ctx.host.fs.readFile"),
            ("io.popen('x')", "ctx.exec"),
            ("os.execute('x')", "ctx.exec"),
            ("os.exit(1)", "plugrun.fail"),
            ("ctx:setOutput('a', 1)", "with a dot"),
            ("ctx.host.fs:mkdir('a')", "with a dot"),
            ("ctx.setOuptut('a', 1)", 'did you mean "setOutput"'),
            ("fs.mkdir('a', { recusive = true })", 'did you mean "recursive"'),
            ("ctx.inputs.a = 1", "read-only"),
            ("ctx.session.id = 'x'", "read-only"),
            ("ctx.state.id = 5", "get and set"),
            ("ctx.state:get('k')", "with a dot"),
            ("print(ctx.inputs.nope)", 'no input "nope"'),
            ("ctx.agent.cdw = 'x'", 'did you mean "cwd"'),
            ("ctx.setOutput('prot', 1)", 'did you mean "port"'),
            ("ctx.setOutput('port', 'x')", "expected a whole number"),
            ("local function f() return 1 + f() end f()", "stack overflow"),
            ("assert(load(string.dump(function() end)))", "binary chunk"),
        ):
            self.config(use(self.plug("p", body + " next()", outputs="port = s.integer()")))
            self.refused("start", says=["plug p: p.lua:2", cause])

    def test_a_plug_changes_the_agent_for_those_further_in_only(self):
        inner = """
            ctx.agent.env.A = ctx.agent.env.A .. '+inner'; ctx.agent.env.HOME = nil
            table.insert(ctx.agent.command, 'added'); next()"""
        outer = (
            "ctx.agent.env.A = 'outer'; next(); for k, v in pairs(ctx.agent.env) do trace(k, v) end"
        )
        self.config(use(self.plug("outer", outer)), use(self.plug("inner", inner)))
        result = self.plugrun("start", "--", "sh", "-c", "echo $A $0 ${HOME-unset}")
        self.assertEqual((result.stdout, self.trace()), ("outer+inner added unset\n", ["A outer"]))

    def test_logs_go_to_standard_error_and_the_journal(self):
        result = self.hook(
            "ctx.log.debug('quiet'); ctx.log.warn('w', 1); print('\\27[2J\\xff')", "s"
        )
        self.assertEqual(result.stdout, "")
        self.assertIn("plugrun: p: warning: w 1\nplugrun: p: ?[2J\ufffd\n", result.stderr)
        logs = [
            (each["level"], each["message"]) for each in self.events("s") if each["type"] == "log"
        ]
        self.assertEqual(logs, [("debug", "quiet"), ("warn", "w 1"), ("info", "\033[2J\ufffd")])

    def test_handlers_hear_events_and_may_pause_or_fail_the_run(self):
        body = """
            ctx.on('*', function(event) trace(event.type); ctx.log.info('no echo') end)
            ctx.on('agent.started', function()
              if ctx.run.number == 1 then return ctx.pause({ reason = 'waiting' }) end
              error('in a handler')
            end)
            trace(next().reason)"""
        self.config(use(self.plug("p", body)))
        self.plugrun("start", "s", "--", "sleep", "1000")
        self.assertEqual(self.trace(), ["agent.started", "agent.exited", "waiting"])
        self.refused("resume", "s", says=["handling agent.started", "in a handler"])

    def test_a_lock_keeps_other_sessions_out_until_its_holder_dies(self):
        body = """
            ctx.host.lock.with('shared', function() ctx.host.lock.acquire('shared') end, { timeout = 50 })
            next()"""
        self.config(use(self.plug("p", body)))
        holder = self.running("start", "holder")
        self.refused("start", says="lock shared: gave up waiting")
        self.kill(holder)
        self.plugrun("start")

    def test_clock_environment_and_randomness(self):
        self.hook(
            """
            local host, before = ctx.host, ctx.host.clock.now()
            host.clock.sleep('30ms')
            assert(host.clock.now() - before >= 29 and math.abs(os.time() - before // 1000) < 100)
            same({ host.env.get('HOME'), host.env.get('NOPE') == nil }, { os.getenv('HOME'), true })
            same({ #host.random.bytes(3), #host.random.hex(3), host.random.integer(4, 4) }, { 3, 6, 4 })
            assert(host.random.hex(16) ~= host.random.hex(16))
            """
        )

    def test_a_c_plug_has_the_same_powers(self):
        self.config(use(self.fixture("probe"), act="powers", token={"env": "TOKEN"}))
        agent = ("--", "sh", "-c", "echo $FROM_C $WRAPPED $PLUGRUN_PROBE_SAID; exit 4")
        result = self.plugrun("start", "s", *agent, env={"TOKEN": "hunter2"}, status=4)
        self.assertEqual(result.stdout, "yes yes yesyes\n")
        self.assertIn("the token is ***", result.stderr)
        self.assertEqual(self.trace(), ["probe SECRET_REFUSED", "probe saw 4", "probe deferred"])
        self.assertRegex(self.show("s")["outputs"]["probe"]["name"], "^s_probe_[0-9a-f]{12}$")

    def test_a_c_plug_has_values_and_is_told_of_a_misspelt_input(self):
        self.config(use(self.fixture("probe"), act="values"))
        self.refused("start", "s", "--keep", says='no input "tokn"; did you mean "token"?')
        digest = hashlib.sha256(b"abc").hexdigest()
        self.assertEqual(self.trace(), [f'probe ["infrastructure",true,null,"object","{digest}"]'])

    def test_a_handler_leaves_a_lock_with_the_inner_plug_that_holds_it(self):
        outer = "ctx.on('agent.started', function() ctx.host.lock.with('x', os.time); trace() end); next()"
        inner = "ctx.host.lock.acquire('x', { timeout = '50ms' }); next()"
        self.config(use(self.plug("outer", outer)), use(self.plug("inner", inner)))
        runner = self.running("start", "a")
        self.wait_for(self.trace)
        self.refused("start", "b", says="lock x")
        self.plugrun("stop", "a")
        self.finish(runner, None)


class Lifetimes(Case):
    def test_a_session_s_process_lasts_until_its_plug_s_teardown(self):
        spawn = "ctx.host.process.spawn({ 'sleep', '1000' }, { lifetime = 'session', name = 'db' })"
        count = "trace(ctx.host.process.run({ 'pgrep', '-cxf', 'sleep 1000', '-P', fs.readFile('keeper') }).stdout:sub(1, 1))"
        self.config(
            use(self.plug("p", f"assert({spawn}.running()); next()", f"{count}; next(); {count}"))
        )
        self.plugrun("start", "s")
        first = self.alive("sleep")
        self.kill(self.running("resume", "s", script="exec cat", stdin=-1))
        self.plugrun("gc")
        self.assertEqual((self.alive("sleep"), len(first)), (first, 1))
        self.write("keeper", str(*self.alive("plug-keeper")))
        self.plugrun("teardown", "s")
        self.assertEqual(self.trace(), ["1", "0"])

    def test_nothing_that_a_teardown_starts_outlasts_it(self):
        spawns = """
            next()
            ctx.host.process.spawn({ 'sleep', '1000' }, { lifetime = 'session', name = 'db' })
            ctx.host.process.spawn({ 'sh', '-c', 'sleep 1001 &' }, { lifetime = 'job' })"""
        self.config(use(self.plug("p", None, spawns)))
        self.plugrun("start", "--rm")
        self.plugrun("gc")
        self.assertEqual(self.alive("sleep"), [])

    def test_a_job_outlasts_its_session_and_gc_runs_it_until_it_succeeds(self):
        job = "ctx.host.process.spawn({ 'sh', 'job' }, { lifetime = 'job' })"
        self.write("job", "echo ran >> trace; until [ -e go ]; do sleep 0.01; done; [ -e ok ]")
        self.config(use(self.plug("p", None, f"next(); {job}")))
        self.plugrun("start", "--rm")
        self.assertTrue(self.alive("sh job"))
        self.write("go", "")
        self.refused("gc", says="did not succeed")
        self.write("ok", "")
        self.assertEqual(self.json("gc"), [{"action": "job", "id": "sh job", "done": True}])
        self.assertEqual((self.json("gc"), self.trace()), ([], ["ran"] * 3))


class Shell(Case):
    def test_set_up_runs_once_and_its_outputs_stay(self):
        setup = (
            r"printf '\357\273\277a=1=2\r\n\n# note\nlong<<END\nx\n\ny\nEND\n' > $PLUGRUN_OUTPUT"
        )
        session = "echo n=$PLUGRUN_RUN_NUMBER$PLUGRUN_SHELL_A >> $PLUGRUN_OUTPUT"
        teardown = "echo $PLUGRUN_SHELL_N >> trace"
        self.config(
            use(
                "shell",
                setup=setup + "; echo setup | tee trace",
                session=session,
                teardown=teardown,
            )
        )
        for command in ("start", "resume", "teardown"):
            self.plugrun(command, "s")
        self.assertEqual(
            self.show("s")["outputs"]["shell"], {"a": "1=2", "long": "x\n\ny", "n": "21=2"}
        )
        self.assertEqual(self.trace(), ["setup", "21=2"])
        self.assertEqual(
            json.loads(self.plugrun("logs", "s", "shell", "--json").stdout)["text"], "setup\n"
        )

    def test_teardown_gets_what_a_failed_or_killed_set_up_wrote(self):
        for ending, status in (
            ("false; echo not reached", 125),
            ("kill -9 $(ps -o ppid= -p $PPID)", -9),
        ):
            setup = f"echo id=vm7 > $PLUGRUN_OUTPUT; {ending}"
            self.config(use("shell", setup=setup, teardown="echo $PLUGRUN_SHELL_ID >> trace"))
            self.plugrun("start", "s", status=status)
            self.plugrun("teardown", "s")
            self.assertEqual(self.trace(), ["vm7"])

    def test_a_malformed_output_names_its_line(self):
        self.config(use("shell", session="printf 'a=1\\noops\\n' > $PLUGRUN_OUTPUT"))
        self.refused("start", says="line 2 is not NAME=VALUE")
