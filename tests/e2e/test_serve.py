"""`plugrun serve`: its API, its guards, its supervisor and its workers."""

import http.client
import json
import os
import random
import re
import shutil
import signal
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from agents import scripted
from harness import PATIENCE, REPO, use
from served import SPEC, TOKEN, WORKER_TOKEN, ServedCase

KILLS = int(os.environ.get("PLUGRUN_KILLS", 160)) // 10
SEED = int(os.environ.get("PLUGRUN_SEED", 1))
UNTIL_GO = ["sh", "-c", "echo é; until test -e $TOP/go; do sleep 0.01; done; echo done"]


class Api(ServedCase):
    def test_a_lifecycle_beside_the_cli(self):
        self.config(use("dir", root=self.root))
        self.serve()
        inputs = {"dir": {"root": str(self.top / "other")}}
        started = self.post("?wait=true", {"id": "s", "inputs": inputs})
        self.assertEqual((started, self.get("/s")), (self.show("s"), self.show("s")))
        self.assertTrue((self.top / "other/s").exists())
        self.plugrun("resume", "s")
        self.assertEqual(len(self.post("/s/resume?wait=true")["runs"]), 3)
        for _ in range(2):
            self.assertEqual(self.post("/s/teardown?wait=true")["status"], "ended")
        self.assertEqual(list(self.stream("s")), self.events("s"))
        self.assertEqual(list(self.stream("s", Last_Event_ID="3")), self.events("s")[3:])
        self.post("/s/resume", status=409)
        self.assertIn("plugrun_runs_total 3\n", self.call("GET", "/metrics"))
        self.assertEqual(self.call("GET", "/health"), {"ok": True})

    def test_the_description_has_just_the_routes_that_there_are(self):
        table = re.findall(
            r'\{"(GET|POST)", "([^"]+)", ROLE_[OW]', (REPO / "server/api.c").read_text()
        )
        described = [
            (m.upper(), p.replace("{id}", "*")) for p in SPEC["paths"] for m in SPEC["paths"][p]
        ]
        self.assertEqual(sorted(table), sorted(described))
        self.config()
        self.serve()
        self.assertEqual(self.call("GET", "/v1/openapi.json"), SPEC)

    def test_a_start_that_is_sent_twice_makes_one_session(self):
        self.config()
        self.serve()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: self.post("?wait=true", {"id": "s"}), range(8)))
            keyed = pool.map(
                lambda _: self.post("?wait=true", {"rm": True}, Idempotency_Key="k"), range(8)
            )
            self.assertEqual(len({each["created"] for each in keyed}), 1)
        self.assertEqual((len(self.json("list", "--all")), len(self.show("s")["runs"])), (2, 1))
        self.post("", {"id": "s", "keep": True}, status=409)
        self.post("", {"keep": True}, status=409, Idempotency_Key="k")

    def test_lists_are_paged_and_have_only_this_project(self):
        self.config()
        self.write("other/plugrun.lua", "return {}")
        self.plugrun("start", "foreign", "--config", "other/plugrun.lua")
        self.serve()
        for n in range(10):
            self.post("?wait=true", {"id": f"s{n}", "rm": n % 2 == 1})
        for query, expected in (("limit=2", "02468"), ("limit=2&ended=true", "97531")):
            pages = [self.get(f"?{query}")]
            while "next" in pages[-1]:
                pages.append(self.get(f"?{query}&after={pages[-1]['next']}"))
            ids = "".join(each["id"][1:] for page in pages for each in page["sessions"])
            self.assertEqual((ids, len(pages)), (expected, 3))
        self.get("/foreign", status=404)
        self.post("/foreign/teardown", status=404)

    def test_an_operator_s_actions(self):
        self.config(agent=scripted(permissions="ask"))
        self.serve()
        ask = "emit('permission.requested', id=1, tool='rm'); hear(); "
        self.post("", {"id": "s", "prompt": f"{ask * 2}say(hear()['text']); hear()"}, status=202)
        for verb in ("approve", "deny"):
            self.wait_for(lambda: "asking" in self.get("/s"))
            self.assertEqual(self.post(f"/s/{verb}")["status"], "applied")
        self.post("/s/steer", {"text": "left"})
        self.assertEqual(self.event("s", "agent.text")["text"], "left")
        self.assertEqual(self.post("/s/release")["status"], "rejected")
        self.post("/s/interrupt")
        self.post("/s/message", {"text": "say('more'); hear()"})
        self.post("/s/teardown", status=409)
        self.assertEqual(self.post("/s/stop")["status"], "paused")

    def test_no_run_sees_what_an_earlier_one_had(self):
        body = """trace(tostring(string.mark), ctx.host.env.get('PLUGRUN_TOKEN') or 'none', tostring(ctx.holdsSecret('hunter2hunter2')))
            string.mark = ctx.secret('hunter2hunter2'); next()"""
        agent = {
            "command": ["sh", "-c", "env | grep TOKEN; ls /proc/self/fd; sleep 1000 &"],
            "terminal": False,
        }
        self.config(use(self.plug("p", body)), agent=agent, serve={"warm": 1})
        self.serve()
        reports = {self.post("?wait=true", {"id": f"s{n}"})["report"]["text"] for n in range(5)}
        self.assertEqual((set(self.trace()), len(reports)), ({"nil none false"}, 1))
        self.assertEqual((self.alive("sleep"), "TOKEN" in reports.pop()), ([], False))


class Guards(ServedCase):
    def setUp(self):
        super().setUp()
        self.config(use("dir", root=self.root))

    def test_a_unix_socket_is_its_owner_s_alone(self):
        self.server = self.spawn("serve", "--json")
        path = json.loads(self.server.stdout.readline())["socket"]
        self.assertEqual(stat.S_IMODE(os.stat(path).st_mode), 0o600)
        self.assertIn("true", self.shell(f"curl -sf --unix-socket {path} http://x/health").stdout)
        self.refused("serve", says="being served already")
        self.stop_server()
        self.assertFalse(os.path.exists(path))
        self.refused("serve", "--socket", "plugrun.lua", says="no socket")

    def test_tokens_host_and_origin(self):
        self.serve("--host", "Box.test")
        for token, status in ((None, 401), (TOKEN[:-1], 401), (WORKER_TOKEN, 403)):
            for path in ("/v1/sessions", "/metrics", "/health"):
                self.call("GET", path, token=token, status=status)
            self.post("", {"id": "s"}, token=token, status=status)
        self.get("", Host="elsewhere.test", status=403)
        self.get("", Origin="http://elsewhere.test", status=403)
        self.get("", Origin="null", status=403)
        self.get("", Host="box.test:1", Origin="https://box.test:1")
        self.assertEqual(self.left(), [])

    def test_other_machines_need_tls(self):
        self.refused("serve", "--listen", "0.0.0.0:0", says="--behind-proxy", status=2)
        self.refused("serve", "--listen", "7070", says="HOST:PORT", status=2)
        self.refused(
            "serve",
            "--listen",
            "127.0.0.1:0",
            env={"PLUGRUN_TOKEN": "x"},
            says="at least",
            status=2,
        )
        self.shell("openssl req -x509 -newkey rsa:2048 -nodes -keyout k -out c -subj /CN=localhost")
        self.serve("--tls-cert", "c", "--tls-key", "k")
        curl = f"curl -sf --cacert c -H 'Authorization: Bearer {TOKEN}'"
        self.assertIn("true", self.shell(f"{curl} https://localhost:{self.port}/health").stdout)

    def test_bad_requests_are_refused_and_disturb_nobody(self):
        self.serve()
        head = f"POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        slow = [self.raw(f"{head}{rest}".encode()) for rest in ("", "Content-Length: 9\r\n\r\n{")]
        for body, says in (
            ("{", "line 1"),
            ("[" * 100_000, "body"),
            ('{"inputs":' * 500 + "1" + "}" * 500, "body"),
            ("[]", "body"),
            (b'{"id": "\xff"}', "UTF-8"),
            ({"promt": "x"}, 'did you mean "prompt"'),
            ({"id": "../x"}, "id"),
            ({"inputs": {"dir": {"rot": 1}}}, "rot"),
            ({"prompt": "hello"}, "no agent"),
        ):
            self.assertIn(says, self.post("", body, status=400)["error"]["message"])
        self.get("?limit=0", status=400)
        self.post("?wait=yes", status=400)
        self.post("?wiat=true", status=400)
        self.call("PUT", "/v1/sessions", status=405)
        self.call("GET", "/v1/nothing", status=404)
        for rest, status in (
            ("Content-Length: 99999999999\r\n\r\n", b" 413 "),
            ("Transfer-Encoding: chunked\r\n\r\n400001\r\n" + "x" * 0x400001, b" 413 "),
            ("X: " + "x" * 40_000 + "\r\n\r\n", b" 431 "),
            ("nonsense\r\n\r\n", b" 400 "),
        ):
            self.assertIn(status, self.raw(f"{head}{rest}".encode()).recv(100))
        self.post("?wait=true", b'\xef\xbb\xbf{"id": "fine"}\r\n')
        for connection in slow:
            self.assertIn(b" 408 ", connection.recv(100))
        self.assertEqual(self.left(), ["fine"])

    def test_connections_that_are_only_held_keep_nobody_out(self):
        self.serve()
        for _ in range(700):
            self.raw(b"")
        self.call("GET", "/health")


class Supervisor(ServedCase):
    def test_an_agent_and_its_stream_outlast_the_server(self):
        self.config(agent={"command": UNTIL_GO}, serve={"runs": 1})
        self.serve()
        self.post("", {"id": "s"}, status=202)
        self.assertIn(
            "é", next(each for each in self.stream("s", "?output=true") if "text" in each)["text"]
        )
        self.restart()
        self.assertEqual(self.post("", {"id": "t", "rm": True}, status=202)["status"], "queued")
        self.post("/t/resume", status=429)
        (self.top / "go").touch()
        self.assertEqual(list(self.stream("t")), self.events("t"))
        self.assertEqual([run["exit"] for run in self.show("s")["runs"]], [0])

    def test_queued_sessions_get_the_place_of_one_that_is_torn_down_in_order(self):
        slow = self.plug(
            "p", "trace(ctx.session.id); next()", "ctx.host.clock.sleep('1200ms'); next()"
        )
        self.config(use(slow), agent={"command": UNTIL_GO}, serve={"runs": 1})
        self.serve()
        self.post("", {"id": "s"}, status=202)
        self.restart()
        for id in "cab":
            self.post("", {"id": id}, status=202)
        self.post("/c/stop", status=409)
        self.post("/s/teardown?wait=true", {"stop": True})
        (self.top / "go").touch()
        self.until("b", "paused")
        self.assertEqual(self.trace(), list("scab"))

    def test_it_resumes_its_own_crashed_sessions_and_no_others(self):
        self.config(agent={"command": UNTIL_GO})
        self.kill(self.running("start", "theirs"))
        self.serve()
        os.kill(self.post("", {"id": "s", "rm": True}, status=202)["pid"], signal.SIGKILL)
        (self.top / "go").touch()
        self.assertEqual(self.event("s", "session.ended")["run"], 3)
        self.event("theirs", "run.crashed")
        self.assertEqual(len(self.show("theirs")["runs"]), 1)

    def test_a_command_that_is_revived_has_its_prompt_again(self):
        script = "echo $PLUGRUN_PROMPT >> trace; test $PLUGRUN_RUN_NUMBER = 2 || sleep 1000"
        self.config(agent={"command": ["sh", "-c", script]})
        self.serve()
        self.post("", {"id": "s", "prompt": "the task"}, status=202)
        self.wait_for(self.trace)
        os.kill(self.show("s")["pid"], signal.SIGKILL)
        self.until("s", "paused")
        self.assertEqual(self.trace(), ["the task"])

    def test_it_gives_up_on_one_that_always_crashes(self):
        self.config(agent={"command": ["sh", "-c", "kill -9 $(cut -d' ' -f4 /proc/$PPID/stat)"]})
        self.serve()
        self.post("", {"id": "s"}, status=202)
        self.wait_for(lambda: self.types("s").count("run.crashed") == 6)
        self.assertEqual((self.status("s"), len(self.show("s")["runs"])), ("crashed", 6))

    def test_it_wakes_retries_teardowns_and_applies_the_config_s_rules(self):
        session = "ctx.sleep('nap', '200ms', { park = true }); ctx.awaitSignal('go', { park = true }); next()"
        teardown = "next(); assert(fs.exists('may')); trace('gone')"
        self.config(
            use(self.plug("p", session, teardown)), serve={"idle": "100ms", "forget": "100ms"}
        )
        self.serve()
        self.post("?wait=true", {"id": "s"})
        self.wait_for(lambda: self.get("/s").get("waiting", {}).get("name") == "go")
        self.post("/s/signal", {"name": "go"})
        self.wait_for(lambda: "plug.failed" in self.types("s"))
        (self.project / "may").touch()
        self.wait_for(lambda: "error" in self.get("/s", status=None))
        self.assertEqual(self.trace(), ["gone"])

    def test_kills_under_load_lose_and_double_nothing(self):
        self.config(use("dir", root=self.root), agent={"command": ["sleep", "0.02"]})
        self.serve()
        chance, over, struck = random.Random(SEED), threading.Event(), []

        def persist(attempt):
            give_up = time.monotonic() + PATIENCE
            while True:
                self.assertLess(time.monotonic(), give_up)
                try:
                    if result := attempt():
                        return result
                except (OSError, http.client.HTTPException):
                    pass
                time.sleep(0.01)

        def live(id):
            events = []

            def start():
                return "id" in self.post(
                    "", {"id": id, "rm": True}, status=None, Idempotency_Key=id
                )

            def follow():
                for event in self.stream(id, Last_Event_ID=str(len(events))):
                    events.append(event)
                    if event["type"] == "run.finished" and event["status"] == "paused":
                        self.fail(f"{id} has lost its rm: {events}")
                return events and events[-1]["type"] == "session.ended"

            persist(start)
            persist(follow)
            return events

        def client(name):
            histories = {}
            while not over.is_set():
                id = f"{name}{len(histories)}"
                histories[id] = live(id)
            return histories

        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(client, name) for name in "abcd"]
            try:
                for _ in range(KILLS):
                    time.sleep(chance.uniform(0.02, 0.15))
                    runners = [each for each in self.json("list") if each["pid"]]
                    runners = [each for each in runners if struck.count(each["id"]) < 2]
                    if runners and chance.random() < 0.5:
                        victim = chance.choice(runners)
                        struck.append(victim["id"])
                        self.shell(f"kill -9 {victim['pid']} || true")
                    else:
                        self.restart()
            finally:
                over.set()
        histories = {id: events for each in clients for id, events in each.result().items()}
        self.assertEqual(
            sorted(each["id"] for each in self.json("list", "--all")), sorted(histories)
        )
        for id, events in histories.items():
            self.assertEqual(events, self.events(id))
            marks = [
                each["type"]
                for each in events
                if each["type"] in ("run.started", "run.finished", "run.crashed")
            ]
            self.assertEqual(
                [mark == "run.started" for mark in marks], [True, False] * (len(marks) // 2)
            )
            self.assertEqual(
                sum(each["type"] == "run.finished" and "pause" in each for each in events), 1
            )
        self.assertEqual(self.left(), [])


class Workers(ServedCase):
    def work(self, path, body=None, **options):
        return self.call("POST", f"/v1/{path}", body, token=WORKER_TOKEN, **options)

    def register(self, runtime="linux", versions=("2",)):
        body = {"tasks": [{"name": "build", "versions": list(versions)}], "runtime": runtime}
        return f"workers/{self.work('workers', body)['id']}/poll"

    def begin(self, options="", **settings):
        call = f"ctx.task('build', {{ n = 1 }}, {{ runtime = 'linux', version = '2', {options} }})"
        self.config(use(self.plug("p", f"trace({call}); next()")), serve=settings)
        self.serve()
        self.post("", {"id": "s", "rm": True, "keep": True}, status=202)

    def test_a_task_goes_to_one_worker_that_fits_also_across_a_restart(self):
        self.begin("park = true, retry = { backoff = '1ms' }")
        self.until("s", "paused")
        for unfit in (self.register(runtime="mac"), self.register(versions=("1",))):
            self.work(f"{unfit}?seconds=0", status=204)
        poll = self.register()
        first = self.work(poll)
        self.work(f"tasks/{first['id']}/fail", {"message": "busy", "retryable": True})
        second = self.work(poll)
        self.assertEqual(
            (second["key"], second["attempt"], second["input"]), (first["key"], 2, {"n": 1})
        )
        self.restart()
        self.work(poll, status=404)
        self.work(f"{self.register()}?seconds=0", status=204)
        self.work(f"tasks/{first['id']}/heartbeat", status=409)
        self.work(f"tasks/{second['id']}/heartbeat")
        self.work(f"tasks/{second['id'][:-1]}x/complete", status=404)
        self.work(f"tasks/{second['id']}/complete", {"result": "built"})
        self.until("s", "ended")
        self.assertEqual(self.trace(), ["built"])

    def test_a_lost_worker_s_task_comes_again_and_a_late_success_counts_once(self):
        self.begin(lease="200ms")
        lost, again = (self.work(self.register()) for _ in range(2))
        self.assertEqual(lost["key"], again["key"])
        for task, result in ((lost, "late"), (again, "later")):
            answer = self.work(f"tasks/{task['id']}/complete", {"result": result})
            self.assertEqual(answer["counted"], result == "late")
        self.until("s", "ended")
        self.assertEqual(self.trace(), ["late"])

    def test_a_result_of_the_wrong_shape_is_asked_for_again_on_a_resume(self):
        self.begin("output = s.string()")
        poll = self.register()
        self.work(f"tasks/{self.work(poll)['id']}/complete", {"result": 5})
        self.until("s", "paused")
        self.post("/s/resume", status=202)
        self.work(f"tasks/{self.work(poll)['id']}/complete", {"result": "five"})
        self.wait_for(lambda: self.trace() == ["five"])

    def test_the_examples(self):
        shutil.copytree(REPO / "examples/workers", self.project, dirs_exist_ok=True)
        self.config(use("./shout.lua"))
        self.serve()
        for program, file in (("python3", "worker.py"), ("sh", "worker.sh")):
            worker = self.spawn(
                file, self.url, program=program, env={"PLUGRUN_WORKER_TOKEN": WORKER_TOKEN}
            )
            outputs = self.post("?wait=true", {"id": program})["outputs"]
            os.killpg(worker.pid, signal.SIGKILL)
            self.assertEqual(outputs, {"shout": {"text": program.upper()}})
