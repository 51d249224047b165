"""Runs as Nomad jobs on two nodes, each with its own home, from a machine that is neither."""

import contextlib
import json
import os
import signal
import ssl
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import nomad
from agents import scripted
from harness import REPO, Case, descendants, use
from manual import ManualCase
from postgres import Postgres
from served import ServedCase

PASSWORD = "hunter2-secret"


@unittest.skipIf(os.environ.get("PLUGRUN_NOT_ROOT"), "Nomad's clients need root")
class ClusterCase(ServedCase):
    def setUp(self):
        super().setUp()
        self.database = Postgres(PASSWORD, ["max_connections=300"])
        self.env["PLUGRUN_STORE"] = self.database.url.replace("admin@", f"admin:{PASSWORD}@")
        self.agents = {}

    def start_cluster(self, **options):
        server = self.agents["server"] = nomad.server(self.top, **options)
        self.address = self.env["NOMAD_ADDR"] = f"http://127.0.0.1:{server.ports['http']}"
        self.wait_for(lambda: nomad.ask(self.address, "/v1/status/leader"))
        for name in ("node1", "node2"):
            env = {
                **self.env,
                "PLUGRUN_HOME": str(self.top / f"{name}-home"),
                "PGPASSWORD": PASSWORD,
            }
            del env["PLUGRUN_STORE"]
            self.agents[name] = nomad.client(self.top, name, server, env)
        self.await_nodes(2)

    def await_nodes(self, count):
        def ready():
            time.sleep(0.1)
            nodes = nomad.ask(self.address, "/v1/nodes")
            return sum(
                each["Status"] == "ready" and "raw_exec" in each["Drivers"] for each in nodes
            )

        self.wait_for(lambda: ready() == count)

    def allocations(self):
        return [each["ClientStatus"] for each in nomad.ask(self.address, "/v1/allocations")]

    def cannot_place(self, job):
        return any(
            job in each["JobID"] and each.get("FailedTGAllocs")
            for each in nomad.ask(self.address, "/v1/evaluations")
        )

    def live_jobs(self):
        time.sleep(0.1)
        return [
            each["ID"] for each in nomad.ask(self.address, "/v1/jobs") if each["Status"] != "dead"
        ]

    def plugruns(self):
        return [line for line in self.processes() if "plugrun" in line.split(" ")[0]]

    def clean_up(self):
        """Nomad's executors outlive a client, and its folders have mounts."""
        try:
            if self.server:
                self.stop_server()
            self.wait_for(lambda: not self.plugruns(), what=self.plugruns)
        finally:
            for agent in self.agents.values():
                agent.kill()
            self.database.close()
            for pid in descendants():
                os.kill(pid, signal.SIGKILL)
            with open("/proc/self/mounts") as mounts:
                for place in [line.split()[1] for line in mounts if str(self.top) in line]:
                    subprocess.run(["umount", "-l", place])
            Case.clean_up(self)

    def on_nomad(self, *links, agent=None, **settings):
        more = {"agent": agent} if agent else {}
        self.config(*links, on="nomad", nomad={"memory": 100, "cpu": 50, **settings}, **more)

    def finish_up(self):
        self.wait_for(lambda: not self.live_jobs(), what=self.live_jobs)
        self.assertEqual((self.json("list"), self.left()), ([], []))


class Runs(ClusterCase, ManualCase):
    def setUp(self):
        super().setUp()
        self.start_cluster()

    def test_a_session_from_start_to_teardown(self):
        on_node2 = [{"attribute": "${node.unique.name}", "value": "node2"}]
        service = use("service", command=["sleep", "4321"], lifetime="session")
        secret = use("env", secrets={"KEY": {"env": "PGPASSWORD"}})
        self.on_nomad(use(self.scratch(), root=self.root), service, secret, constraints=on_node2)
        self.env["PGPASSWORD"] = PASSWORD
        result = self.plugrun(
            "start", "s", "--", "sh", "-c", f"echo $PLUGRUN_HOME {PASSWORD}; exit 3", status=3
        )
        self.assertEqual(result.stdout.split(), [str(self.top / "node2-home"), "***"])
        self.assertIn("s runs on node2", result.stderr)
        (self.project / "scratch.lua").unlink()
        [service] = self.alive("sleep 4321")
        again = self.plugrun("resume", "s", "--", "sh", "-c", f"echo {PASSWORD} | wc -c")
        self.assertEqual((again.stdout.strip(), self.alive("sleep 4321")), ("15", [service]))

        runner = self.running("resume", "s")
        job = self.event("s", "run.ordered")["job"]
        spec = nomad.ask(self.address, f"/v1/job/{job}")
        stored = self.sql("SELECT data FROM events UNION ALL SELECT value FROM records")
        self.assertNotIn(PASSWORD, json.dumps([spec, stored]))
        nomad.ask(self.address, "/v1/jobs", {"Job": {**spec, "ID": "twice", "Name": "twice"}})
        self.wait_for(lambda: "twice" not in self.live_jobs())
        runner.send_signal(signal.SIGINT)
        self.finish(runner, 128 + signal.SIGTERM)
        self.assertEqual(len(self.show("s")["runs"]), 3)

        runner = self.running("resume", "s")
        os.kill(self.show("s")["pid"], signal.SIGKILL)
        self.assertIn("its runner died", self.finish(runner, 125).stderr)
        self.assertEqual((self.status("s"), self.alive("sleep 1000")), ("crashed", []))
        self.plugrun("teardown", "s")
        self.finish_up()

    def test_of_two_commands_at_once_each_runs_or_fails(self):
        self.on_nomad(agent={"command": ["sh", "-c", "echo $PLUGRUN_PROMPT; sleep 1"]})
        self.plugrun("start", "s", "--prompt", "first")
        both = {prompt: self.spawn("resume", "s", "--prompt", prompt) for prompt in "ab"}
        results = {prompt: self.finish(each, None) for prompt, each in both.items()}
        ran = [prompt for prompt, result in results.items() if result.returncode == 0]
        self.assertEqual(
            [result.stdout.split() for result in results.values()], [[p] * (p in ran) for p in "ab"]
        )
        self.assertEqual(sorted(self.plugrun("logs", "s").stdout.split()), [*ran, "first"])
        self.assertTrue(ran)
        self.plugrun("teardown", "s")

        self.on_nomad(memory=99999, wait="1m")
        for command in ("stop", "teardown"):
            waiting = self.spawn("start", "s")
            self.assertIn("waiting for Nomad", waiting.stderr.readline())
            self.assertEqual(self.show("s")["ordered"], "start")
            self.plugrun(command, "s")
            self.assertIn("another command", self.finish(waiting, 125).stderr)
        self.finish_up()

    def test_a_start_goes_where_its_saved_work_is(self):
        self.shell(
            "git init -q ../src; git -C ../src -c user.name=- -c user.email=- commit -qm 1 --allow-empty"
        )
        checkout = use("worktree", repo=f"file://{self.top}/src")
        for node, other in (("node1", "node2"), ("node2", "node1")):
            self.on_nomad(
                checkout, constraints=[{"attribute": "${node.unique.name}", "value": node}]
            )
            self.plugrun("start", node, "--rm", "--", "touch", "work")
            self.on_nomad(
                checkout, constraints=[{"attribute": "${node.unique.name}", "value": other}]
            )
            self.refused("start", node, says="where its saved work is")
            self.on_nomad(checkout)
            self.assertEqual(
                self.plugrun("start", node, "--rm", "--", "ls").stdout.split(), ["work"]
            )
        self.finish_up()

    def test_the_manual(self):
        self.follow(REPO / "docs/cluster.md")
        self.finish_up()

    def test_the_server_steering_signals_and_children(self):
        body = """
            ctx.awaitSignal('go', { park = true })
            if not ctx.session.parent then ctx.children.start('kid', {}) end
            next()
        """
        self.on_nomad(use("dir", root=self.root), use(self.plug("p", body)), agent=scripted())
        self.serve()
        parked = self.post("?wait=true", {"id": "s", "prompt": "say('begun'); say(hear()['text'])"})
        self.assertEqual((parked["status"], parked["node"][:4]), ("paused", "node"))
        self.assertEqual(self.json("signal", "s", "go"), {"resumed": True})
        self.event("s", "agent.text")
        self.assertEqual(self.post("/s/steer", {"text": "turn left"})["status"], "applied")
        heard = ""
        for piece in self.stream("s", "?output=true"):
            heard += piece.get("text", "") if "cut" in piece else ""
            if "turn left" in heard:
                break
        self.until("s", "paused")
        self.assertEqual(self.get("/s.kid")["node"], parked["node"])
        self.post("/s/resume", {"prompt": "hear()"}, status=202)
        self.kill_runner_and_await_revival("s")
        self.assertEqual(self.post("/s/teardown?wait=true", {"stop": True})["status"], "ended")
        self.finish_up()

    def kill_runner_and_await_revival(self, id):
        runner = self.show(id)["pid"]
        os.kill(runner, signal.SIGKILL)
        self.wait_for(lambda: self.show(id)["pid"] not in (None, runner))

    def test_a_job_that_cannot_run_says_why_and_leaves_no_session(self):
        nowhere = [{"attribute": "${attr.kernel.name}", "value": "plan9"}]
        for settings, says in (
            ({"constraints": nowhere}, '"${attr.kernel.name} = plan9" rules out 2 node(s)'),
            ({"memory": 99999, "wait": "1s"}, '"memory" is exhausted on 2 node(s)'),
            ({"datacenters": ["mars"]}, "no node is available"),
            ({"pool": "deep"}, 'nonexistent node pool "deep"'),
            ({"program": "/no/plugrun"}, "/no/plugrun"),
            ({"home": "/proc/home"}, "/proc/home"),
        ):
            self.on_nomad(use("dir", root=self.root), **settings)
            self.refused("start", "s", says=says)
        self.serve()
        self.assertIn("/proc/home", self.post("", {"id": "s"}, status=503)["error"]["message"])
        self.assertEqual(self.json("list", "--all"), [])
        self.finish_up()


class Loss(ClusterCase):
    def test_a_lost_node_is_waited_for_or_given_up(self):
        self.start_cluster(is_hasty=True)
        on_node1 = [{"attribute": "${node.unique.name}", "value": "node1"}]
        self.on_nomad(use("dir", root=self.root), constraints=on_node1)
        self.plugrun("start", "owed")
        self.plugrun("start", "given-up")
        self.plugrun("start", "busy", "--detach", "--", "sleep", "1000")
        runner = self.show("busy")["pid"]
        self.wait_for(lambda: sorted(self.allocations()) == ["complete", "complete", "running"])
        self.agents["node1"].kill()
        self.await_nodes(1)
        self.assertEqual({each["status"] for each in self.json("list")}, {"unreachable"})
        self.refused("resume", "owed", says="unreachable, on the node node1")
        for _ in range(2):
            self.refused("teardown", "owed", says="its teardown is owed")
            # Until Nomad says so, asking again submits another job.
            self.wait_for(lambda: self.cannot_place("owed-2"))
        self.assertEqual(sum("owed-2" in job for job in self.live_jobs()), 1)
        self.assertIn(f"path={self.root}/given-up", self.plugrun("abandon", "given-up").stdout)
        self.agents["node1"].start()
        self.wait_for(lambda: self.status("owed") == "ended")
        self.assertEqual((self.status("busy"), self.show("busy")["pid"]), ("running", runner))
        self.plugrun("teardown", "busy", "--stop")
        (self.root / "given-up").rmdir()
        self.finish_up()


class Chaos(ClusterCase):
    # The lock fails if two runs of a session ever overlap.
    AGENT = (
        'exec 9>lock; flock -n 9 || touch "$TOP/twice"; echo $PLUGRUN_RUN_NUMBER >>runs; sleep 1'
    )

    def insist(self, *words):
        """A command that cannot reach the database at all fails, and is given again."""
        while "Connection refused" in (result := self.plugrun(*words, status=None)).stderr:
            time.sleep(0.2)
        self.assertEqual(result.returncode, 0, result.stderr)

    def configure(self, **settings):
        agent = {"command": ["sh", "-c", self.AGENT], "terminal": False}
        plugs = use("dir", root=self.root), use("ports", names=["web"])
        self.on_nomad(*plugs, agent=agent, memory=500, wait="2m", **settings)

    def live(self, id):
        self.insist("start", id)
        self.go_on(id)

    def go_on(self, id):
        self.insist("resume", id)
        self.assertEqual((self.root / id / "runs").read_text(), "1\n2\n")
        self.insist("teardown", id)

    def freeze_a_runner(self):
        while True:
            for pid in self.sql("SELECT pid FROM sessions WHERE status = 'running'"):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGSTOP)
                    return int(pid)

    def runs_begun(self, count):
        self.wait_for(
            lambda: int(self.sql("SELECT coalesce(sum(run), 0) FROM sessions")[0]) >= count
        )

    def test_fifty_sessions_through_a_killed_client_a_restart_and_a_frozen_runner(self):
        self.start_cluster()
        # Left to itself, Nomad may pack every session onto one node.
        nodes = ("node1", "node2")
        for node in nodes:
            self.configure(constraints=[{"attribute": "${node.unique.name}", "value": node}])
            self.plugrun("start", node)
        self.configure()
        with ThreadPoolExecutor(50) as pool:
            lives = [pool.submit(self.go_on, node) for node in nodes]
            lives += [pool.submit(self.live, f"s{n}") for n in range(48)]
            self.runs_begun(10)
            self.agents["node1"].kill()
            self.agents["node1"].start()
            self.runs_begun(55)
            frozen = self.freeze_a_runner()
            self.database.stop()
            self.database.start()
            self.runs_begun(80)
            os.kill(frozen, signal.SIGCONT)
            for life in lives:
                life.result()
        self.finish_up()
        self.assertFalse((self.top / "twice").exists())
        ended = self.json("list", "--all")
        self.assertEqual((len(ended), {each["node"] for each in ended}), (50, set(nodes)))
        for each in ended:
            kinds = [
                event["kind"] for event in self.events(each["id"]) if event["type"] == "run.started"
            ]
            self.assertEqual(kinds, ["start", "resume", "teardown"])
        self.assertEqual(
            self.sql("SELECT name FROM records WHERE kind IN ('reservation', 'process')"), []
        )
        self.assertEqual(list(self.top.glob("node*-home/work/*")), [])


class Access(ClusterCase):
    def test_tls_a_token_and_a_namespace(self):
        self.shell(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
            " -subj /CN=nomad -addext subjectAltName=DNS:server.global.nomad -days 1"
        )
        cert, key = str(self.project / "cert"), str(self.project / "key")
        tls = {
            "http": True,
            "verify_https_client": True,
            "ca_file": cert,
            "cert_file": cert,
            "key_file": key,
        }
        server = self.agents["server"] = nomad.server(self.top, tls=tls, acl={"enabled": True})
        address = f"https://127.0.0.1:{server.ports['http']}"
        context = ssl.create_default_context(cafile=cert)
        context.load_cert_chain(cert, key)
        context.check_hostname = False
        token = nomad.ask(address, "/v1/acl/bootstrap", {"BootstrapSecret": ""}, context)[
            "SecretID"
        ]
        self.on_nomad(use("dir", root=self.root))
        for more, says in (
            ({"NOMAD_ADDR": address}, "certificate"),
            ({"NOMAD_CACERT": cert}, "subject name"),
            ({"NOMAD_TLS_SERVER_NAME": "server.global.nomad"}, "Nomad at https"),
            ({"NOMAD_CLIENT_CERT": cert, "NOMAD_CLIENT_KEY": key}, "Permission denied"),
            ({"NOMAD_TOKEN": token, "NOMAD_NAMESPACE": "team"}, 'nonexistent namespace "team"'),
            ({"NOMAD_NAMESPACE": "default"}, "no node is available"),
            ({"NOMAD_CACERT": "", "NOMAD_SKIP_VERIFY": "true"}, "no node is available"),
        ):
            self.env.update(more)
            self.assertNotIn(token, self.refused("start", "s", says=says))
        self.assertEqual(self.json("list"), [])
