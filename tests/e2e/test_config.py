"""Configs, inputs and references, right and wrong."""

import json
import os

from harness import Case, use

ECHO = "trace(plugrun.json.encode(ctx.inputs)); next()"


class Mistakes(Case):
    def test_all_are_reported_with_their_places_before_anything_is_made(self):
        self.write(
            "plugrun.lua",
            """\
            -- A comment with a { in it.
            return {
              plugs = {
                { use = "dir", with = { root = "made" } },
                { use = "dri" },
                { use = "dir", id = "b", with = {
                    rot = "x" } },
                { use = "dir", id = "c", with = { root = 7 }, timeout = 30 },
                { use = "dir", id = "d", with = { root = "{{ dir.pth }}" } },
                { use = "dir", id = "e", with = { root = "{{ f.path }}" } },
                { use = "./missing.lua", id = "f" },
                { use = "shell", with = { setup = "rm -r {{ dir.path }}" } },
                { use = "dir" },
              },
              agnet = {},
              agent = { command = { "bash", "-lc", "cd {{ dir.path }}" } },
            }
            """,
        )
        self.refused(
            "start",
            says=[
                'plugrun.lua:15: agnet: unknown key; did you mean "agent"?',
                'plugrun.lua:5: plugs[2].use: there is no built-in plug "dri"; did you mean "dir"?',
                'plugrun.lua:7: plugs[3].with.rot: unknown key; did you mean "root"?',
                "plugrun.lua:8: plugs[4].with.root: expected a path, not 7",
                'plugrun.lua:8: plugs[4].timeout: expected a duration such as "30s", not 30',
                'plugrun.lua:9: plugs[5].with.root: {{ dir.pth }}: dir has no output "pth"; did',
                "plugrun.lua:10: plugs[6].with.root: {{ f.path }}: a plug can only use the outputs",
                "plugrun.lua:11: plugs[7].use: read ",
                'never filled into shell source; write "$PLUGRUN_DIR_PATH"',
                'plugrun.lua:13: plugs[9].use: plugs[1] already has the id "dir"',
                "plugrun.lua:13: plugs[9].with.root: is missing",
                "plugrun.lua:16: agent.command[3]",
            ],
        )
        self.assertEqual(os.listdir(self.project), ["plugrun.lua"])
        self.assertFalse(self.home.exists())
        report = self.json("check", status=1)
        self.assertEqual((report["ok"], len(report["problems"])), (False, 12))

    def test_a_config_that_is_not_one(self):
        self.refused("start", says="there is no plugrun.lua")
        for text, cause in (
            (b"return {\n plugs = { {use = 'dir' {} }", "plugrun.lua:2:"),
            (b"plugs = {}", "must end with `return"),
            (b"return { plugs = { { use = print } } }", "plugs[1].use: a function is not data"),
            (b"return { plugs = { use = 'dir' } }", "expected a list"),
            (b"return { plugs = { {}, nil, {} } }", "item 2 is nil"),
            (b"local t = {}; t.t = t; return t", "holds itself"),
            (b"return { grace = 'caf\xe9' }", "grace: the text is not valid UTF-8"),
            ("return {}".encode("utf-16"), "UTF-16"),
            (b"os.execute('touch made')", "no os.execute"),
            (b"return { plugs = { { use = 'dir', with = { root = '' } } } }", "must not be empty"),
        ):
            self.write("plugrun.lua", text)
            self.refused("start", says=cause)

    def test_a_plug_that_is_not_one(self):
        define = "local p = require('plugrun'); return p.definePlug"
        for text, cause in (
            ("return {}", "must end with `return plugrun.definePlug"),
            (define + "({ name = 'p', onsession = print })", 'did you mean "onSession"'),
            (define + "({})", "needs a name"),
            (define + "({ name = 'p', inputs = { a = p.schema.string() } })", "must be a schema"),
            ("require('plugrun').schema.string({ optinal = true })", 'did you mean "optional"'),
            ("require('nowhere')", "there is no nowhere.lua"),
            ("require('p')", "requires itself"),
        ):
            self.write("p.lua", text)
            self.config(use("./p.lua"))
            self.refused("check", says=["p.lua", cause])
        self.write("text.so", "not a library" * 10)
        self.config(use("./text.so"), use(self.fixture("future")), use(self.fixture("faults")))
        self.refused("check", says=["invalid ELF header", "ABI 99", "does not define"])

    def test_a_reference_with_no_schema_to_check_fails_on_entry_and_leaves_nothing(self):
        self.config(
            use("dir", root=self.root),
            use("shell", session="echo port=1 > $PLUGRUN_OUTPUT"),
            use("dir", id="inner", root="{{ shell.prot }}"),
        )
        self.refused("start", says=["plug inner: with.root: {{ shell.prot }}", 'mean "port"'])
        self.assertEqual(self.left(), [])

    def test_another_user_s_config_is_refused_unless_it_is_named(self):
        if os.geteuid():
            self.skipTest("only root can give a file away")
        self.config()
        os.chown(self.project / "plugrun.lua", 12345, 12345)
        self.refused("start", says="belongs to another user")
        self.plugrun("start", "--config", "plugrun.lua")


class Inputs(Case):
    def inputs(self, schema, *words, before=(), **given):
        self.config(*before, use(self.plug("p", ECHO, None, schema), **given))
        self.plugrun("start", *words)
        return json.loads(self.trace()[0])

    def test_each_type_arrives_in_its_own_form(self):
        schema = """
            wait = s.duration(), here = s.path(), home = s.path(), there = s.path({ relativeToCwd = true }),
            list = s.array(s.integer()), map = s.map(s.boolean()), mode = s.enum({ 'a', 'b' }, { default = 'b' }),
            inner = s.object({ n = s.number({ default = 0.5 }) }, { default = {} }),
            absent = s.string({ optional = true }), anything = s.any()"""
        given = dict(wait="1m 30s", here="./x/", home="~/y", there="z", list=[], map={"k": True})
        self.assertEqual(
            self.inputs(
                schema, "s", before=[use("dir", root=self.root)], anything=[1, "é"], **given
            ),
            {
                "wait": 90000,
                "here": f"{self.project}/x",
                "home": f"{self.top}/user/y",
                "there": f"{self.root}/s/z",
                "list": [],
                "map": {"k": True},
                "mode": "b",
                "inner": {"n": 0.5},
                "anything": [1, "é"],
            },
        )

    def test_bounds_hold(self):
        schema = (
            "n = s.integer({ min = 1 }), t = s.string({ max = 2 }), d = s.duration({ max = '1m' })"
        )
        self.config(use(self.plug("p", inputs=schema), n=0, t="abc", d="2m"))
        self.refused("check", says=["at least 1", "length must be at most 2", "at most 1m"])

    def test_references_keep_their_type_and_are_filled_in_one_pass(self):
        outputs = """
            ctx.setOutput('port', 80); ctx.setOutput('list', { 1, 2 }); ctx.setOutput('text', '7')
            ctx.setOutput('trap', '{{ session.id }}'); next()"""
        given = {
            "a": "{{ o.port }}",
            "b": "{{o.list}}",
            "c": "{{ session.id }}:{{ o.port }}/{{ o.trap }}",
            "d": '{{ .Go }} {{ "{{" }} o.port }}',
        }
        schema = "any = s.any(), words = s.array(s.string()), n = s.integer()"
        outer = [use(self.plug("o", outputs))]
        self.assertEqual(
            self.inputs(
                schema, "s", before=outer, any=given, words=["{{ o.port }}"], n="{{ o.text }}"
            ),
            {
                "any": {
                    "a": 80,
                    "b": [1, 2],
                    "c": "s:80/{{ session.id }}",
                    "d": "{{ .Go }} {{ o.port }}",
                },
                "words": ["80"],
                "n": 7,
            },
        )

    def test_the_command_line_overrides_by_the_schema_s_types(self):
        schema = "text = s.string(), n = s.integer(), map = s.map(s.integer())"
        self.write("inputs.json", '\ufeff{ "p": { "n": 2,\r\n "text": "file" } }\r\n'.encode())
        words = ["--set", "p.text=007", "--inputs", "inputs.json", "--set", "p.map.b=2"]
        self.assertEqual(
            self.inputs(schema, *words, n=1, map={"a": 1}),
            {"text": "007", "n": 2, "map": {"a": 1, "b": 2}},
        )
        self.refused(
            "check", *words, "--set", "p.n=x", says='--set: p.n: expected a whole number, not "x"'
        )
        self.refused("check", *words, "--set", "q.n=1", says='no plug has the id "q"')
        self.refused("start", "--set", "n", says="ID.INPUT=VALUE")
        self.write("inputs.json", '{\n "p": { "n": 1, }\n}')
        self.refused("start", "--inputs", "inputs.json", says="inputs.json: line 2")

    def test_a_config_is_found_from_below_and_read_as_people_save_it(self):
        text = "\ufeff#!/usr/bin/env lua\nreturn { plugs = { { use = 'shell', with = { session = [[\npwd\necho é\n]] } } } }\n"
        self.write("plugrun.lua", text.replace("\n", "\r\n").encode())
        below = self.write("a/b/file", "").parent
        self.assertIn(f"{self.project}\né\n", self.plugrun("start", cwd=below).stderr)

    def test_the_agent_s_command_takes_references_as_whole_words(self):
        self.config(
            use("shell", session="echo 'v=$(touch x); y' > $PLUGRUN_OUTPUT"),
            agent={"command": ["printf", "[%s]", "{{ shell.v }}"]},
        )
        self.assertEqual(self.plugrun("start").stdout, "[$(touch x); y]")
