"""`plugrun test` and `plugrun new`, and the project's own specs under both runners."""

import json
import signal
import xml.etree.ElementTree as ElementTree

from harness import BUILD, REPO, Case, use

SPECS = ("examples", "plugs", "tests/specs")

MIXED = """\
describe("thing", function()
  it("passes", function() print("noise") end)
  it("differs <&> #1", function()
    assert.same({ a = { 1, 2 }, text = "x\\ny\\n" }, { a = { 1, 3 }, text = "x\\nz\\n" })
  end)
  it("raises", function()
    require("helper").raise()
  end)
  pending("waits")
end)
"""


class Specs(Case):
    def test_under_plugrun_test(self):
        totals = self.json("test", *SPECS, cwd=REPO)["totals"]
        self.assertTrue(totals["passed"] > 80 and not totals["skipped"], totals)

    def test_under_busted(self):
        env = {"LUA_CPATH": f"{BUILD}/lua/?.so;;", **self.for_foreign_programs()}
        result = self.plugrun("--lua=lua5.4", *SPECS, program="busted", cwd=REPO, env=env)
        self.assertRegex(result.stdout, r"\n\d\d+ successes / 0 failures / 0 errors / 0 pending")


class Runner(Case):
    def setUp(self):
        super().setUp()
        self.write("a/mixed_spec.lua", MIXED)
        self.write("a/helper.lua", "return { raise = function() error('deep \\27\\255') end }")

    def test_it_shows_the_failing_line_and_the_differences(self):
        shown = self.plugrun("test", status=1).stdout
        for part in (
            "FAILED thing differs <&> #1\n  a/mixed_spec.lua:4: assert.same({ a = ",
            "at .a[2]\n      expected: 2\n        actual: 3",
            'at .text line 2\n      expected: "y"',
            'a/mixed_spec.lua:7: require("helper").raise()\n    a/helper.lua:1: deep ??',
            "SKIPPED thing waits",
            "1 passed, 2 failed, 1 skipped",
        ):
            self.assertIn(part, shown)

    def test_tap_and_junit(self):
        tap = self.plugrun("test", "--format", "tap", status=1).stdout.splitlines()
        self.assertEqual(
            [line for line in tap if not line.startswith("#")],
            [
                "TAP version 13",
                "ok 1 - thing passes",
                r"not ok 2 - thing differs <&> \#1",
                "not ok 3 - thing raises",
                "ok 4 - thing waits # SKIP",
                "1..4",
            ],
        )
        suite = ElementTree.fromstring(self.plugrun("test", "--format=junit", status=1).stdout)[0]
        self.assertEqual(
            [suite.get(key) for key in ("tests", "failures", "skipped")], ["4", "2", "1"]
        )
        self.assertEqual(suite[1].get("name"), "thing differs <&> #1")
        self.assertIn("mixed_spec.lua:4", suite[1].find("failure").text)

    def test_finding_no_test_is_a_failure(self):
        self.plugrun("test", "--filter", "THING pass")
        self.refused("test", "--filter", "nothing like it", says="no test that ran")
        self.refused("test", "--filter", "waits", says="no test that ran")
        self.refused("test", "nowhere", says="nowhere: No such file")
        self.refused("test", self.write("empty/file", "").parent, says="no *_spec.lua")

    def test_a_broken_file_fails_and_the_others_still_run(self):
        self.write("b/1_spec.lua", "describe('x', function(")
        self.write("b/2_spec.lua", "it('exits', function() os.exit(0) end)")
        self.write("b/3_spec.lua", "setup(function() error('no') end); it('unreached', print)")
        self.write(
            "b/4_spec.lua", "\ufeffit('is saved by Windows', function()\r\nend)\r\n".encode()
        )
        self.write("b/node_modules/5_spec.lua", "error('found')")
        tests = self.json("test", "b", status=1)["tests"]
        self.assertEqual([each["status"] for each in tests], ["failed"] * 3 + ["passed"])
        self.assertEqual(tests[0]["line"], 1)

    def test_each_file_has_its_own_modules_and_globals(self):
        for name in "xy":
            self.write(
                f"b/{name}/helper.lua", f"assert(not LOADED); LOADED = true; return '{name}'"
            )
            self.write(
                f"b/{name}/a_spec.lua",
                f"it('{name}', function() assert.equal('{name}', (require('helper'))) end)",
            )
        self.plugrun("test", "b")


class New(Case):
    def test_a_lua_plug_passes_its_test_and_works(self):
        self.assertIn(
            'use = "./plugs/my-cache/my-cache.lua"', self.plugrun("new", "plugs/my-cache").stderr
        )
        self.config(use("./plugs/my-cache/my-cache.lua", root=self.root))
        self.assertIn("2 passed", self.plugrun("test").stdout)
        self.assertEqual(self.plugrun("start", "s", "--rm", "--", "pwd").stdout, f"{self.root}/s\n")
        library = json.loads((self.project / "plugs/my-cache/.luarc.json").read_text())[
            "workspace.library"
        ]
        stubs = self.project / "plugs/my-cache" / library[0]
        self.assertEqual(
            (stubs / "plugrun.lua").read_text(), (REPO / "lua/stubs/plugrun.lua").read_text()
        )

    def test_so_does_a_c_plug(self):
        self.plugrun("new", "box", "--c")
        self.assertIn("2 passed", self.plugrun("test").stdout)
        self.shell("make -C box CFLAGS=-Werror")
        self.config(use("./box/box.so", root=self.root))
        self.assertEqual(self.plugrun("start", "s", "--rm", "--", "pwd").stdout, f"{self.root}/s\n")
        self.write("box/box.c", "this is not C")
        self.assertIn("box.c:1:", self.plugrun("test", status=1).stdout)

    def test_it_overwrites_nothing_and_refuses_bad_names(self):
        mine = self.write("taken/taken.lua", "mine")
        self.refused("new", "taken", says="already there")
        self.assertEqual(mine.read_text(), "mine")
        for name in ("a b", "x.lua", "plugrun", "table"):
            self.refused("new", name, says="name", status=2)


class Crashing(Case):
    def test_a_c_plug_that_crashes_has_its_test_named_after_the_earlier_results(self):
        spec = f"""
            local testing = require("plugrun.testing")
            it("fails", function() error("no") end)
            it("aborts", function()
              local plug = testing.loadPlug("{self.fixture("probe")}")
              testing.createPlugHarness(plug, {{ inputs = {{ act = "crash" }} }}).session()
            end)"""
        self.write("a_spec.lua", spec)
        result = self.plugrun("test", status=-signal.SIGABRT)
        self.assertIn("FAILED fails", result.stdout)
        self.assertIn('a_spec.lua: the test "aborts" crashed with SIGABRT', result.stderr)
