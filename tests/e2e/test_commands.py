"""The commands that read and sweep, and the store under them."""

import json
import os
import re
import time

from harness import Case, only_on_sqlite, use


class Commands(Case):
    def setUp(self):
        super().setUp()
        self.config(use("dir", root=self.root))

    def test_help_version_and_wrong_usage(self):
        self.assertRegex(self.plugrun("--version").stdout, r"^plugrun \d+\.\d+\.\d+\n$")
        commands = re.findall(r"(?m)^  (\w+) ", self.plugrun("--help").stdout)
        self.assertGreaterEqual(len(commands), 12)
        for command in commands:
            self.assertIn(f"Usage: plugrun {command}", self.plugrun(command, "--help").stdout)
        self.refused("lsit", says='did you mean "list"', status=2)
        self.refused("list", "--al1", says='did you mean "--all"', status=2)
        self.refused("show", says="usage", status=2)
        self.refused("gc", "--idle", "3", says="not a duration", status=2)
        self.refused("start", "s", "claude", says="goes after --")
        self.assertFalse(self.root.exists())

    def test_show_list_and_path(self):
        self.plugrun("start", "fix-login", "--", "true")
        session = self.show("FIX-login")
        expected = {
            "id": "fix-login",
            "project": str(self.project),
            "status": "paused",
            "pid": None,
            "outputs": {"dir": {"path": f"{self.root}/fix-login"}},
        }
        self.assertEqual({key: session[key] for key in expected}, expected)
        del session["runs"]
        self.assertEqual(self.json("list"), [session])
        self.assertRegex(
            self.plugrun("list").stdout, r"^ID +STATUS .*\nfix-login  paused \(exited\)"
        )
        self.assertRegex(self.plugrun("show", "fix-login").stdout, r"1 +start .* exited, status 0")
        self.assertEqual(self.plugrun("path", "fix-login").stdout, f"{self.root}/fix-login\n")
        self.refused("path", "fix-logn", says='did you mean "fix-login"')
        self.plugrun("teardown", "fix-login")
        self.refused("path", "fix-login", says="has ended")

    def test_events_are_the_same_as_a_run_reports(self):
        reported = self.plugrun("start", "s", "--rm", "--json").stderr.splitlines()
        self.assertEqual([json.loads(line) for line in reported], self.events("s"))
        self.assertEqual(len(self.plugrun("events", "s").stdout.splitlines()), len(reported) + 1)

    def test_an_id_is_made_up_and_told(self):
        id = re.search(r"id is ([a-z]+-[a-z]+)\n", self.plugrun("start").stderr)[1]
        self.assertEqual(self.left(), [id])

    def test_reading_commands_never_evaluate_the_config(self):
        self.plugrun("start", "s")
        self.write("plugrun.lua", "error('evaluated')")
        for command in ("list", "gc", "plugs", "show s", "events s", "logs s", "path s", "stop s"):
            self.plugrun(*command.split())

    def test_list_and_idle_keep_to_the_project(self):
        other = self.write("../other/plugrun.lua", "return {}").parent
        self.plugrun("start", "here")
        self.plugrun("start", "there", cwd=other)
        self.assertEqual([each["id"] for each in self.json("list")], ["here"])
        self.assertEqual(len(self.json("list", cwd="/")), 2)
        self.plugrun("gc", "--idle", "0s")
        statuses = [each["status"] for each in self.json("list", "--all")]
        self.assertEqual(statuses, ["ended", "paused"])

    def test_gc_does_only_what_it_is_asked_to(self):
        self.plugrun("start", "paused")
        self.plugrun("start", "ended", "--rm", "--", "echo", "words")
        self.kill(self.running("start", "crashed"))
        self.plugrun("gc")
        self.assertEqual(self.json("gc", "--idle", "1h", "--forget", "1h"), [])
        planned = self.json("gc", "--dry-run", "--idle", "0s", "--forget", "0s")
        self.assertEqual([each["action"] for each in planned], ["idle", "forget", "idle"])
        self.assertEqual((len(self.json("list", "--all")), self.left()), (3, ["crashed", "paused"]))
        self.plugrun("gc", "--forget", "0s")
        self.refused("show", "ended", says="no session")
        self.assertEqual(list(self.home.glob("logs/*")), [])

    def test_a_crashed_session_is_idle_only_from_its_crash(self):
        self.kill(self.running("start", "s"))
        self.config(use(self.plug("p", "next(); trace('out'); ctx.host.clock.sleep('1m')")))
        late = self.spawn("start", "late", "--", "true")
        self.wait_for(self.trace)
        self.kill(late)
        self.sql("UPDATE sessions SET updated = updated - 86400000")
        for _ in range(2):
            self.plugrun("gc", "--idle", "1h")
        self.assertEqual([each["status"] for each in self.json("list")], ["crashed"] * 2)

    def test_teardown_goes_on_past_an_unknown_id(self):
        self.plugrun("start", "s")
        self.assertEqual(self.json("teardown", "nope", "s", status=1)[0]["status"], "ended")

    def test_plugs_describes_schemas(self):
        self.assertLessEqual({"dir", "shell"}, {plug["name"] for plug in self.json("plugs")})
        self.assertRegex(self.plugrun("plugs", "dir").stdout, r"root +path +required")
        plug = self.plug("p", inputs="n = s.array(s.integer({ min = 1 }), { default = { 2 } })")
        self.assertEqual(
            self.json("plugs", plug)["inputs"]["properties"]["n"],
            {"type": "array", "default": [2], "items": {"type": "integer", "minimum": 1}},
        )


class Store(Case):
    def setUp(self):
        super().setUp()
        self.config(use("dir", root=self.root))

    def alter(self, sql):
        self.home.mkdir(exist_ok=True)
        self.sql(sql)
        return (self.home / "store.db").read_bytes()

    @only_on_sqlite
    def test_it_is_private_and_where_the_variables_say(self):
        places = (
            ({}, "user/.local/state/plugrun/store.db"),
            ({"XDG_STATE_HOME": str(self.top / "xdg")}, "xdg/plugrun/store.db"),
            ({"PLUGRUN_STORE": str(self.top / "else/where.db")}, "else/where.db"),
        )
        for env, place in places:
            self.plugrun("start", "s", env={"PLUGRUN_HOME": "", **env})
            file = self.top / place
            self.assertEqual(
                [os.stat(each).st_mode & 0o777 for each in (file, file.parent)], [0o600, 0o700]
            )

    @only_on_sqlite
    def test_one_from_a_newer_version_is_left_as_it_is(self):
        self.plugrun("start", "s")
        before = self.alter("PRAGMA user_version = 999")
        for command in ("start t", "teardown s", "list", "gc"):
            self.refused(*command.split(), says=["store.db has format 999", "newer plugrun"])
        self.assertEqual(((self.home / "store.db").read_bytes(), self.left()), (before, ["s"]))

    @only_on_sqlite
    def test_another_program_s_file_is_left_as_it_is(self):
        before = self.alter("CREATE TABLE theirs (a)")
        self.refused("start", says="some other program's database")
        self.assertEqual((self.home / "store.db").read_bytes(), before)
        (self.home / "store.db").write_text("not a database, but long enough to pass for one\n" * 9)
        self.refused("list", says="store.db: file is not a database")

    def test_many_processes_make_and_use_one_at_once(self):
        script = (
            "for n in 1 2 3 4; do plugrun start $0-$n; plugrun resume $0-$n --rm; plugrun gc; done"
        )
        for process in [self.spawn("-ec", script, f"s{n}", program="sh") for n in range(24)]:
            self.finish(process)
        self.assertEqual([each["status"] for each in self.json("list", "--all")], ["ended"] * 96)

    @only_on_sqlite
    def test_a_full_disk_loses_nothing_and_can_be_torn_down(self):
        self.config(
            use("dir", root=self.top / "disk/root"),
            use(
                self.plug(
                    "p",
                    "ctx.state.set('k', ('x'):rep(ctx.inputs.n)); next()",
                    None,
                    "n = s.integer()",
                ),
                n=1,
            ),
        )
        result = self.in_namespace(
            """
            mkdir ../disk; mount -t tmpfs -o size=4m tmpfs ../disk
            export PLUGRUN_HOME=$TOP/disk/store
            plugrun start big --set p.n=8000000 || echo "big: $?"
            plugrun start kept -- sh -c 'echo precious > work'
            plugrun start hog -- sh -c 'cat /dev/zero > fill; seq 10000 | tail -n 1' || true
            cat /dev/zero >> ../disk/root/hog/fill || true
            plugrun start refused --set p.n=800000 || echo "refused: $?"
            plugrun teardown hog
            plugrun gc > /dev/null
            plugrun resume kept -- cat work
            ls ../disk/root
            """
        )
        self.assertEqual(
            result.stdout.split("\n"), ["big: 125", "10000", "refused: 125", "precious", "kept", ""]
        )
        self.assertIn("store.db: the disk is full", result.stderr)


class Slips(Case):
    def test_each_gets_advice(self):
        self.config()
        for words, advice in (
            ("ls", "try `plugrun list`"),
            ("merge s", "git merge plugrun/ID"),
            ("logs -f s", 'did you mean "--follow"?'),
            ("exec s git status -s", "goes after --"),
        ):
            self.refused(*words.split(), says=advice, status=None)
        self.refused("start", "--", "echo hi; ls", says="use sh -c", status=127)
        self.config({"use": "ports", "names": []})
        self.refused("start", says="a plug's inputs go in `with`")
        self.config(use("service", command=["a"], ready={"port": "$WEB"}))
        self.refused("start", says="{{ ports.web }}")
        self.config(use("service", command=["ls", "$WEB"], ready={"log": "never"}))
        self.refused("start", says="no shell expands $WEB")

    def test_a_failed_agent_a_changed_config_and_the_project_show(self):
        self.config()
        self.plugrun("start", "s", "--", "sh", "-c", "exit 3", status=3)
        self.assertRegex(
            self.plugrun("list", "--all").stdout, r"PROJECT\ns +paused \(exited 3\) .*project\n"
        )
        self.assertNotIn("has changed", self.plugrun("resume", "s", "--", "true").stderr)
        os.utime(self.project / "plugrun.lua", (time.time() + 1,) * 2)
        self.assertIn("has changed", self.plugrun("resume", "s", "--", "true").stderr)

    def test_exec_leaves_the_agent_s_prompt_and_report_alone(self):
        gate = self.plug("gate", "assert(fs.exists('open')); next()")
        agent = {"command": ["sh", "-c", "echo did $PLUGRUN_PROMPT"], "terminal": False}
        self.config(use(gate), agent=agent)
        self.plugrun("start", "s", "--keep", "--prompt", "it", status=125)
        self.plugrun("exec", "s", "--", "true")
        self.write("open", "")
        self.plugrun("resume", "s", "--detach")
        for _ in range(2):
            self.assertIn("did it", self.plugrun("wait", "s").stdout)
            self.plugrun("exec", "s", "--", "true")

    def test_gc_names_a_damaged_job(self):
        self.plugrun("list")
        (self.home / "jobs").mkdir()
        (self.home / "jobs/x").write_text("{")
        self.refused("gc", says="jobs/x is damaged")


@only_on_sqlite
class LargeValues(Case):
    def setUp(self):
        super().setUp()
        body = """
            for n = 1, 20 do ctx.state.set('k' .. n, ('x'):rep(200000)); ctx.log.debug(('y'):rep(60000)) end
            ctx.state.set('k1', 'small'); ctx.state.delete('k2')
            assert(ctx.state.get('k1') == 'small' and not ctx.state.get('k2'))
            assert(#ctx.state.get('k3') == 200000)
            next()"""
        self.config(use(self.plug("p", body)))
        self.plugrun("start", "large")

    def test_other_sessions_do_not_read_them(self):
        self.config(use("dir", root=self.root))
        self.plugrun("start", "checkpointing", "--rm")
        tracing = ("-e", "trace=pread64", "plugrun", "start", "--rm")
        calls = self.plugrun(*tracing, program="strace", env={"ASAN_OPTIONS": "detect_leaks=0"})
        self.assertLess(calls.stderr.count("pread64("), 400)

    def test_they_go_when_they_are_replaced_or_forgotten(self):
        self.assertEqual(self.sql("SELECT count(*) FROM large"), ["38"])
        messages = [event["message"] for event in self.events("large") if event["type"] == "log"]
        self.assertEqual(messages, ["y" * 60000] * 20)
        self.plugrun("teardown", "large")
        self.plugrun("gc", "--forget", "0s")
        self.assertEqual(self.sql("SELECT count(*) FROM large"), ["0"])
