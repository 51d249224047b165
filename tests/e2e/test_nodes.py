"""A PostgreSQL store of the test's own, shared by two homes: `there` runs, and `here` looks on."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import threading
import unittest

from agents import AgentCase, scripted
from harness import STORE_SERVER, Case, descendants, use
from postgres import Postgres, free_port

PASSWORD = "hunter2-secret"


@unittest.skipIf(STORE_SERVER, "it has its own server, and runs without --postgres")
class NodesCase(AgentCase):
    def setUp(self):
        super().setUp()
        self.database = Postgres(PASSWORD)
        self.url = self.database.url.replace("admin@", f"admin:{PASSWORD}@")
        self.env.update(PLUGRUN_STORE=self.url, PLUGRUN_NODE="here")
        self.there = {"PLUGRUN_HOME": str(self.top / "there"), "PLUGRUN_NODE": "there"}
        self.config(use("dir", root=self.root))

    def clean_up(self):
        try:
            for session in self.json("list", "--all"):
                if session["pid"]:
                    self.plugrun("stop", session["id"], env=self.there, status=None)
        finally:
            self.database.close()
            Case.clean_up(self)

    def start_there(self, id, *words):
        self.plugrun("start", id, *words, env=self.there)

    def talk_there(self, id, work):
        self.config(use("dir", root=self.root), agent=scripted())
        self.start_there(id, "--detach", "--prompt", f"say('begun'); {work}")
        self.event(id, "agent.text")


class FromAnotherNode(NodesCase):
    def test_it_is_seen_steered_followed_and_stopped(self):
        self.talk_there("s", "say(hear()['text']); hear()")
        self.assertRegex(self.plugrun("list").stdout, r"s +running \(pid \d+\) +there ")
        follower = self.spawn("logs", "s", "--follow")
        self.assertEqual(self.json("steer", "s", "turn left")["status"], "applied")
        self.wait_for(lambda: "turn left" in self.plugrun("logs", "s").stdout)
        self.plugrun("stop", "s")
        self.assertRegex(self.finish(follower).stdout, r"(?s)^begun.*turn left")
        self.assertEqual(self.show("s")["runs"][0]["pause"]["reason"], "interrupted")
        self.assertEqual(self.json("interrupt", "s", status=1)["status"], "rejected")

    def test_the_end_of_a_long_log_is_copied_byte_for_byte(self):
        self.config(use("shell", session="echo from the plug"))
        script = "seq 900000; sleep 0.3; printf '\\377\\0end'"
        self.plugrun("start", "s", "--", "sh", "-c", script, env=self.there, text=False)
        whole, copy = (self.plugrun("logs", "s", env=env, text=False) for env in (self.there, {}))
        self.assertTrue(whole.stdout.endswith(copy.stdout) and b"only the last" in copy.stderr)
        self.assertTrue(1 << 20 <= len(copy.stdout) < 1.1 * (1 << 20), len(copy.stdout))
        self.assertLess(int(self.sql("SELECT count(*) FROM records WHERE kind = 'output'")[0]), 70)
        self.assertEqual(self.plugrun("logs", "s", "shell").stdout, "from the plug\n")

    def test_only_its_own_node_runs_it_or_clears_up_after_it(self):
        self.kill(self.running("start", "s", env=self.there))
        self.sql("SELECT pg_sleep(5 - extract(epoch FROM now() - pg_postmaster_start_time()))")
        self.assertEqual(self.status("s"), "unreachable")
        self.assertEqual(self.json("gc", "--idle", "0"), [])
        for command in ("resume s", "exec s -- true", "attach s", "diff s", "teardown s --here"):
            self.refused(*command.split(), says="is on the node there", status=None)
        self.plugrun("gc", env=self.there)
        self.assertEqual((self.status("s"), self.left()), ("crashed", ["s"]))

    def test_a_teardown_is_owed_with_its_options_until_that_node_sees_to_it(self):
        self.config(use("dir", root=self.root), use(self.plug("p", None, "error('broken')")))
        self.start_there("s")
        self.refused("teardown", "s", "--force", says="at the next `plugrun gc` there")
        self.assertEqual((self.status("s"), self.left()), ("ending", ["s"]))
        self.plugrun("gc", env=self.there)
        self.assertEqual((self.status("s"), self.left()), ("ended", []))

    def test_the_server_revives_none_that_was_stopped_or_torn_down_meanwhile(self):
        for id in ("stopped", "owed"):
            self.kill(self.running("start", id, env=self.there))
        self.sql(
            """UPDATE records SET value = replace(value, '{', '{"served":true,') WHERE kind = 'run'"""
        )
        asking = self.spawn("stop", "stopped")
        self.refused("teardown", "owed", "--stop", says="its teardown is owed")
        self.assertIn("it stops when it is back", self.finish(asking, 1).stderr)
        self.refused("resume", "owed", says="is ending", env=self.there)
        server = self.spawn("serve", env=self.there)
        self.wait_for(lambda: self.status("owed") == "ended")
        self.wait_for(lambda: self.status("stopped") == "crashed")
        server.terminate()
        self.finish(server)
        self.assertEqual(len(self.show("stopped")["runs"]), 1)

    def test_each_node_has_its_own_ports(self):
        port = free_port()
        self.config(use("ports", names=["web"], to=port, **{"from": port}))
        self.start_there("a")
        self.plugrun("start", "b")
        self.refused("start", "c", says="NO_FREE_PORT")

    def test_two_homes_never_share_a_name(self):
        self.plugrun("start", "a")
        self.plugrun("start", "b", env={**self.there, "PLUGRUN_NODE": "here"})
        self.assertEqual([each["node"] for each in self.json("list")], ["here", "here-2"])

    def test_a_runner_that_was_given_up_can_change_nothing(self):
        self.talk_there("s", "import time\nwhile True: say('more'); time.sleep(0.05)")
        runner = self.show("s")["pid"]
        os.kill(runner, signal.SIGSTOP)
        self.refused("abandon", "s", says="--force")
        left = self.plugrun("abandon", "s", "--force").stdout
        self.assertIn(f"s on there: what plug dir made: path={self.root}/s\n", left)
        self.assertIn("s on there: the process `/usr/bin/python3", left)
        before = self.events("s")
        os.kill(runner, signal.SIGCONT)
        self.wait_for(lambda: runner not in descendants() and not self.alive("/usr/bin/python3"))
        self.assertEqual((self.events("s"), self.status("s")), (before, "ended"))


class Cutter(threading.Thread):
    """A proxy that cuts every so many statements' connection, before or after passing them on."""

    def __init__(self, port, every):
        super().__init__(daemon=True)
        self.target, self.every, self.count, self.cuts = port, every, 0, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]

    def run(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                threading.Thread(target=self.relay, args=[client], daemon=True).start()

    def relay(self, client):
        with contextlib.suppress(OSError), client, socket.socket() as server:
            server.connect(("127.0.0.1", self.target))
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 20)
                self.count += (
                    is_write := source is client and b"\0write\0" in data and data[:1] == b"B"
                )
                is_cut = is_write and self.count % self.every == 0
                self.cuts += is_cut
                if not is_cut or self.cuts % 2:
                    (server if source is client else client).sendall(data)
                if is_cut or not data:
                    return


class Outages(NodesCase):
    def test_a_write_whose_answer_is_lost_counts_once(self):
        body = "for n = 1, 10 do ctx.step('s' .. n, function() trace(n) end) end next()"
        self.config(use("dir", root=self.root), use(self.plug("p", body)))
        self.plugrun("start", "calm", "--rm", "--", "true")
        expected = self.trace()
        for every in (2, 3, 5):
            proxy = Cutter(self.database.port, every)
            self.addCleanup(proxy.listener.close)
            proxy.count = every - 1
            proxy.start()
            url = self.url.replace(str(self.database.port), str(proxy.port)) + "?sslmode=disable"
            self.plugrun("start", "s", "--rm", "--", "true", env={"PLUGRUN_STORE": url})
            self.assertGreater(proxy.cuts, 5)
            self.assertEqual((self.types("s"), self.trace()), (self.types("calm"), expected))
        self.assertEqual((len(self.json("list", "--all")), self.left()), (4, []))

    def test_a_restart_or_a_crash_of_the_database_ends_no_agent(self):
        self.talk_there("s", "say(hear()['text']); say(hear()['text']); hear()")
        runner, follower = self.show("s")["pid"], self.spawn("events", "s", "--follow")
        self.wait_for(lambda: self.sql("SELECT 1 FROM sessions WHERE followed_until IS NOT NULL"))
        for how in (signal.SIGINT, signal.SIGQUIT):
            self.database.stop(how)
            self.database.start()
            self.assertEqual(self.json("steer", "s", how.name)["status"], "applied")
        self.wait_for(lambda: "SIGQUIT" in self.plugrun("logs", "s").stdout)
        self.assertEqual((self.status("s"), self.show("s")["pid"]), ("running", runner))
        self.plugrun("stop", "s")
        self.assertEqual(len(self.finish(follower).stdout.splitlines()), len(self.events("s")) + 1)

    def test_an_outage_is_not_a_plug_s_own_time(self):
        body = "trace('in'); ctx.poll(function() return fs.exists('go') end); ctx.state.set('k', 1); next()"
        self.config(use(self.plug("p", body), timeout="2s"), grace="1ms")
        runner = self.spawn("start", "s")
        self.wait_for(self.trace)
        self.database.stop()
        self.write("go", "")
        with self.assertRaises(subprocess.TimeoutExpired):
            runner.wait(4)
        self.database.start()
        self.finish(runner)


class BadInput(NodesCase):
    def test_a_wrong_url_is_explained_without_its_password(self):
        place = self.url.split("@")[1]
        for url, says in (
            (f"postgres://admin:wrong-hunter2@{place}", "password authentication failed"),
            (f"postgres://admin@{place}?password=hunter2", "password authentication failed"),
            (f"postgres://admin:hunter2%zz@{place}", "invalid percent-encoded token"),
            (f"postgres://admin:a@hunter2@{place}", "%40"),
            (f"postgres://admin:hunter2/a@{place}", "%2F"),
            ("postgres://127.0.0.1:1?password=a@hunter2", "%40"),
            (f"postgres://admin:hunter2@{place}?colour=red", "invalid URI query parameter"),
            (f"postgres://admin:hunter2@127.0.0.1:{free_port()}/x", "Connection refused"),
            (f"{self.url}x", 'database "postgresx" does not exist'),
            ("mysql://admin:hunter2@127.0.0.1/x", "postgres:// URL"),
            ("host=127.0.0.1 password=hunter2", "is a URL"),
        ):
            message = self.refused("start", says=says, env={"PLUGRUN_STORE": url})
            self.assertNotIn("hunter2", message)
        self.assertEqual(self.left(), [])

    def test_the_password_reaches_no_agent_log_or_record(self):
        self.config(use(self.plug("p", "ctx.log.info(ctx.host.env.get('PLUGRUN_STORE')); next()")))
        result = self.plugrun("start", "s", "--", "env")
        self.assertIn(f"PLUGRUN_STORE={self.database.url}\n", result.stdout)
        stored = self.sql("SELECT data FROM events UNION ALL SELECT value FROM records")
        self.assertNotIn(PASSWORD, json.dumps([result.stdout, result.stderr, stored]))

    def test_a_newer_format_is_left_as_it_is(self):
        self.plugrun("start", "s")
        self.sql("UPDATE format SET number = 999")
        for command in ("start t", "teardown s", "list", "gc"):
            self.refused(*command.split(), says=["has format 999", "newer plugrun"])
        self.sql("UPDATE format SET number = 1")
        self.assertEqual((self.status("s"), self.left()), ("paused", ["s"]))

    def test_a_start_with_no_nomad_or_no_shared_store_leaves_no_session(self):
        nomad = {"NOMAD_ADDR": f"http://127.0.0.1:{free_port()}"}
        self.refused(
            "start", "s", "--on", "nomad", says=["Nomad at http://127.0.0.1", "onnect"], env=nomad
        )
        self.refused("start", "s", "--on", "nomad", says="postgres://", env={"PLUGRUN_STORE": ""})
        self.refused("start", "s", "--on", "nomda", says='did you mean "nomad"')
        self.assertEqual(self.json("list"), [])


class Copying(NodesCase):
    def everything(self, store):
        self.env["PLUGRUN_STORE"] = store
        shown = [
            self.show(each["id"]) for each in self.json("list", "--all") if each["id"] != "other"
        ]
        return [({**each, "node": None}, self.events(each["id"])) for each in shown]

    def test_there_and_back_again(self):
        first, last = str(self.top / "first.db"), str(self.top / "last.db")
        self.plugrun("start", "other")
        self.env["PLUGRUN_STORE"] = first
        self.plugrun("start", "s", "--rm")
        body = """
            if not ctx.session.parent then ctx.children.start('kid', {}) end
            ctx.state.set('k', { 1.5, 'é' })
            ctx.task('build', {}, { park = true })
        """
        self.config(
            use("dir", root=self.root), use("ports", names=["web"]), use(self.plug("p", body))
        )
        self.plugrun("start", "s")
        self.plugrun("wait", "s.kid")
        (self.project / "p.lua").unlink()
        before = self.everything(first)
        self.assertEqual(self.json("store", "copy", first, self.url), {"copied": 3, "known": 0})
        self.assertEqual(self.json("store", "copy", first, self.url), {"copied": 0, "known": 3})
        self.assertEqual(self.everything(self.url), before)
        shared = self.sql(
            "SELECT kind || ' ' || left(name, 9) FROM records WHERE session = -1 AND kind <> 'node'"
        )
        self.assertEqual((len(shared), shared.count("reservation here/port")), (4, 2))
        self.plugrun("resume", "s")
        before = self.everything(self.url)
        self.refused(
            "store", "copy", self.url, first, says=["an earlier state of session s", "nothing was"]
        )
        self.assertEqual(len(self.json("list", "--all", env={"PLUGRUN_STORE": first})), 3)
        self.plugrun("store", "copy", self.url, last)
        self.assertEqual(self.everything(last), before)
        self.plugrun("teardown", "s")
        self.assertEqual((self.left(), self.status("s.kid")), (["other"], "ended"))

    def test_each_session_stays_with_its_machine_whatever_that_is_called(self):
        self.there["PLUGRUN_NODE"] = "here"
        self.plugrun("start", "mine")
        self.start_there("theirs")
        target = self.url.removesuffix("postgres") + "new"
        self.database.psql("CREATE DATABASE new")
        self.plugrun("store", "copy", self.url, target, env=self.there)
        self.env["PLUGRUN_STORE"] = target
        self.refused("resume", "theirs", says="is on the node here,")
        self.plugrun("teardown", "mine")
        self.plugrun("teardown", "theirs", env=self.there)

    def test_what_is_refused_copies_nothing(self):
        file = {"PLUGRUN_STORE": str(self.top / "file.db")}
        self.plugrun("start", "b")
        self.plugrun("start", "a", env=file)
        runner = self.running("start", "b", env=file)
        words = ("store", "copy", file["PLUGRUN_STORE"], self.url)
        self.refused(*words, says="session b has a runner")
        self.kill(runner)
        self.refused(*words, says="session b already exists")
        self.refused("store", "copy", "missing.db", self.url, says="no such file")
        self.refused("store", "copy", self.url, self.url, says="the same", status=2)
        self.assertEqual([each["id"] for each in self.json("list")], ["b"])
