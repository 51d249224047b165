"""Secrets reach the plugs that ask for them, and nothing that is shown or stored."""

from harness import Case, use

SECRET = "hunter2-9f8e7d"


class Secrets(Case):
    def assert_nowhere(self, secret, *texts):
        for command in (["show"], ["events"], ["events", "--json"], ["logs"]):
            texts += (self.plugrun(*command, "s").stdout,)
        for text in texts:
            self.assertNotIn(secret, text)
        for file in self.home.rglob("*"):
            self.assertFalse(file.is_file() and secret.encode() in file.read_bytes(), file)

    def holder(self, session="next()", teardown="next()"):
        return self.plug("holder", session, teardown, "token = s.secret()")

    def test_each_source_is_fetched_on_every_run(self):
        body = "trace(ctx.inputs.token); next()"
        for source in ({"env": "TOKEN"}, {"file": "token"}, {"command": ["cat", "token"]}):
            self.config(use(self.holder(body, body), token=source))
            for command in ("start", "resume", "teardown"):
                self.write("token", f"\ufeff{SECRET}-{command}\r\n".encode())
                self.plugrun(command, "s", env={"TOKEN": f"{SECRET}-{command}"}, cwd=self.project)
                self.assertEqual(self.trace(), [f"{SECRET}-{command}"])
            self.assert_nowhere(SECRET)

    def test_it_is_masked_wherever_it_turns_up(self):
        body = """
            local token = ctx.inputs.token
            ctx.log.info('logged', token, { nested = token })
            ctx.setOutput('url', 'https://' .. token .. '@host')
            ctx.setOutput('plain', 'shown')
            ctx.agent.env.GIVEN = token
            ctx.agent.wrap({ 'env', 'WRAPPED=' .. token })
            trace(select(2, pcall(ctx.state.set, 'k', { { token } })).code)
            next()
            ctx.exec({ 'sh', '-c', 'echo ' .. token .. '; exit 1' })"""
        self.config(
            use("shell", id="before", session="env"),
            use(self.holder(body), token={"env": "TOKEN"}),
            use("shell", setup="echo $GIVEN; echo OUT=$GIVEN > $PLUGRUN_OUTPUT"),
            use(self.plug("user", "next()", None, "url = s.string()"), url="{{ holder.url }}"),
        )
        agent = 'echo "[$TOKEN]" $PLUGRUN_HOLDER_URL; printf hunter2-; sleep 0.05; echo 9f8e7d'
        result = self.plugrun(
            "start", "s", "--", "sh", "-c", agent, env={"TOKEN": SECRET}, status=125
        )
        self.assertEqual(result.stdout, "[] https://***@host\n***\n")
        self.assertIn('logged *** {"nested":"***"}', result.stderr)
        self.assertEqual(self.trace(), ["SECRET_REFUSED"])
        self.assertEqual(self.show("s")["outputs"], {"holder": {"plain": "shown"}})
        self.assert_nowhere(SECRET, result.stderr)

    def test_inner_teardowns_get_what_was_made_from_a_secret_again(self):
        outer = """
            ctx.agent.env.URL = 'db://' .. ctx.inputs.token
            ctx.setOutput('dsn', 'dsn:' .. ctx.inputs.token)
            next()"""
        inner = "next(); trace(ctx.agent.env.URL, ctx.inputs.dsn, ctx.outputs.holder.dsn)"
        self.config(
            use(self.holder(outer, None), token={"env": "TOKEN"}),
            use(self.plug("inner", None, inner, "dsn = s.string()"), dsn="{{ holder.dsn }}"),
        )
        self.plugrun("start", "s", env={"TOKEN": SECRET})
        self.plugrun("teardown", "s", env={"TOKEN": "rotated"})
        self.assertEqual(self.trace(), ["db://rotated dsn:rotated dsn:rotated"])
        self.assert_nowhere(SECRET)

    def test_a_secret_that_a_plug_makes_is_not_stored_and_does_not_block_teardown(self):
        outer = "ctx.agent.env.KEY = ctx.secret(fs.readFile('key')); next()"
        inner = "next(); trace(tostring(ctx.agent.env.KEY))"
        self.write("key", SECRET)
        self.config(use(self.plug("outer", outer)), use(self.plug("inner", None, inner)))
        result = self.plugrun("start", "s", "--rm", "--", "printenv", "KEY")
        self.assertEqual((result.stdout, self.trace()), ("***\n", ["nil"]))
        self.assert_nowhere(SECRET)

    def test_what_a_killed_script_made_of_such_a_secret_is_not_stored_later(self):
        self.write("key", SECRET)
        setup = "echo url=db:$KEY > $PLUGRUN_OUTPUT; kill -9 $(ps -o ppid= -p $PPID)"
        self.config(
            use(self.plug("outer", "ctx.agent.env.KEY = ctx.secret(fs.readFile('key')); next()")),
            use("shell", setup=setup, teardown="echo $PLUGRUN_SHELL_URL > trace"),
        )
        self.plugrun("start", "s", status=-9)
        self.plugrun("teardown", "s")
        self.assertEqual(self.trace(), [f"db:{SECRET}"])
        self.assert_nowhere(SECRET)

    def test_a_new_secret_is_not_put_into_a_path_that_held_the_old_one_by_chance(self):
        self.config(
            use(self.holder("ctx.setOutput('root', 'data/postgres'); next()"), token={"env": "PW"}),
            use(self.scratch(), root="{{ holder.root }}"),
        )
        theirs = self.write("data/other/s/theirs", "")
        self.plugrun("start", "s", env={"PW": "postgres"})
        self.refused("teardown", "s", env={"PW": "other"}, says="holder.token has changed")
        self.plugrun("teardown", "s", env={"PW": "postgres"})
        self.assertTrue(theirs.exists() and not (self.project / "data/postgres/s").exists())

    def test_a_missing_secret_is_named_and_keeps_the_teardown_owed(self):
        self.config(use("dir", root=self.root), use(self.holder(), token={"env": "TOKEN"}))
        self.refused("start", "s", says="plug holder: the secret token: $TOKEN is not set")
        self.assertEqual((self.status("s"), self.left()), ("ended", []))
        self.plugrun("start", "s", env={"TOKEN": SECRET})
        self.refused("teardown", "s", says="$TOKEN is not set")
        self.assertEqual(self.left(), ["s"])

    def test_a_secret_written_out_in_the_config_is_refused_and_not_repeated(self):
        self.config(use(self.holder(), token=SECRET))
        self.assertNotIn(SECRET, self.refused("start", says='{ env = "NAME" }'))

    def test_a_failing_secret_command_does_not_show_its_output(self):
        self.write("fetch", f"echo {SECRET}; echo locked >&2; exit 1")
        self.config(use(self.holder(), token={"command": ["sh", "fetch"]}))
        self.assert_nowhere(SECRET, self.refused("start", "s", says="locked"))

    def test_a_file_s_secret_is_masked_before_its_plug_is_entered_and_as_json(self):
        self.write("token", f'{SECRET}"\nsecond line')
        body = "ctx.setOutput('all', { ctx.inputs.token }); next()"
        self.config(
            use("shell", session="cat token"), use(self.holder(body), token={"file": "token"})
        )
        result = self.plugrun("start", "s", "--", "printenv", "PLUGRUN_HOLDER_ALL")
        self.assertEqual(result.stdout, '["***"]\n')
        self.assert_nowhere(SECRET, result.stderr)

    def test_a_secret_on_the_command_line_is_not_frozen_with_it(self):
        self.config(use(self.holder(), token={"env": "TOKEN"}))
        agent = ("sh", "-c", "echo $0 >> trace", SECRET)
        self.plugrun("start", "s", "--", *agent, env={"TOKEN": SECRET})
        self.plugrun("resume", "s", env={"TOKEN": "rotated"})
        self.assertEqual(self.trace(), [SECRET, "rotated"])
        self.assert_nowhere(SECRET)

    def test_the_inherited_environment_is_not_stored(self):
        self.config(use("shell", setup="true"), self.tracer("inner"))
        self.plugrun("start", "s", "--", "true", env={"UNRELATED": SECRET})
        self.assert_nowhere(SECRET)

    def test_the_log_of_a_lasting_process_is_masked_after_the_runner_has_gone(self):
        script = "until [ -e go ]; do sleep 0.01; done; echo $0"
        body = f"""ctx.host.process.spawn({{ 'sh', '-c', '{script}', ctx.inputs.token }},
                       {{ lifetime = 'session', name = 'late' }}); next()"""
        self.config(use(self.holder(body), token={"env": "TOKEN"}))
        self.plugrun("start", "s", env={"TOKEN": SECRET})
        self.write("go", "")
        self.wait_for(lambda: not self.alive("plug-keeper"))
        self.assertEqual(self.plugrun("logs", "s", "holder.late").stdout, "***\n")
        self.assert_nowhere(SECRET)
