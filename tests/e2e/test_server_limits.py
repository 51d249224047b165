"""The limits of `plugrun serve`, from both sides. The slow ones need PLUGRUN_ALL_LIMITS=1."""

import http.client
import json
import selectors
import time

from agents import scripted
from harness import PATIENCE
from served import TOKEN, ServedCase
from test_limits import KIB, MIB, Capped, as_json, slow

HEADERS = f"Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
WORKER = {"tasks": [{"name": "build"}]}


class Served(Capped, ServedCase):
    def send(self, line, headers=""):
        return self.raw(f"{line} HTTP/1.1\r\n{HEADERS}{headers}\r\n".encode())

    def answer(self, connection):
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            return response.status, response.read().decode()

    def first_answered(self, connections):
        with selectors.DefaultSelector() as selector:
            for connection in connections:
                selector.register(connection, selectors.EVENT_READ)
            (key, _), *_ = selector.select(PATIENCE)
        connections.remove(key.fileobj)
        return self.answer(key.fileobj)

    def turned_down(self, path, body, says, status=400):
        self.assertIn(says, self.call("POST", path, body, status=status)["error"]["message"])


class Requests(Served):
    def setUp(self):
        super().setUp()
        self.chain("")
        self.serve()

    def test_a_body(self):
        body = b'{"id": "s"'.ljust(4 * MIB - 1) + b"}"
        for sent in (body, iter([body[:MIB], body[MIB:]])):
            self.assertEqual(self.post("?wait=true", sent)["id"], "s")
        status, text = self.answer(
            self.send("POST /v1/sessions", f"Content-Length: {4 * MIB + 1}\r\n")
        )
        self.assertEqual((status, "over 4 MiB" in text), (413, True))

    def test_headers(self):
        for size, status in ((31 * KIB, 200), (32 * KIB, 431)):
            self.assertEqual(
                self.answer(self.send("GET /health", f"X: {'x' * size}\r\n"))[0], status
            )

    @slow
    def test_one_that_comes_slowly(self):
        connection = self.send("POST /v1/sessions?wait=true", "Content-Length: 2\r\n")
        time.sleep(7)
        connection.sendall(b"{}")
        self.assertEqual(self.answer(connection)[0], 200)

    def test_connections(self):
        def connect():
            connection = self.send("GET /health")
            self.assertEqual(self.answer(connection)[0], 200)
            return connection

        def is_served(connection):
            connection.sendall(f"GET /health HTTP/1.1\r\n{HEADERS}\r\n".encode())
            return self.answer(connection)[0] == 200

        held = [connect() for _ in range(600)]
        self.assertTrue(is_served(held[-1]))
        time.sleep(0.01)  # the server tells idleness apart by the millisecond
        self.assertTrue(all(map(is_served, held[:-1])))
        newer = [connect() for _ in range(2)]
        self.assertEqual(held[-1].recv(1), b"")
        self.assertTrue(all(map(is_served, newer + held[300:-1])))

    def test_streams(self):
        self.post("?wait=true", {"id": "s"})
        streams = [self.request("GET", "/v1/sessions/s/events") for _ in range(200)]
        for stream in streams:
            self.addCleanup(stream.close)
        self.assertIn("200 clients", self.get("/s/events", status=429)["error"]["message"])
        self.post("/s/teardown?wait=true")
        self.assertEqual(
            {stream.read().count(b"data: {") for stream in streams}, {len(self.events("s"))}
        )

    def test_a_page_s_limit(self):
        self.assertEqual(self.get("?limit=1000"), {"sessions": []})
        self.assertIn("1000", self.get("?limit=1001", status=400)["error"]["message"])

    @slow
    def test_a_full_page(self):
        ids = [f"s{n:04}" for n in range(1001)]
        for id in ids:
            self.post("?wait=true", {"id": id})
        page = self.get("?limit=1000")
        rest = self.get(f"?limit=1000&after={page['next']}")
        found = [[each["id"] for each in part["sessions"]] for part in (page, rest)]
        self.assertEqual(found, [ids[:1000], ids[1000:]])


class Sessions(Served):
    def test_waits_for_queued_sessions(self):
        blocks = "if ctx.session.id == 'first' then ctx.awaitSignal('go') end"
        self.chain(blocks, serve={"runs": 1})
        self.serve()
        self.post("", {"id": "first"}, status=202)
        body = json.dumps({"id": "queued"})
        self.post("", body, status=202)
        waits = []
        for _ in range(201):
            waits.append(
                self.send("POST /v1/sessions?wait=true", f"Content-Length: {len(body)}\r\n")
            )
            waits[-1].sendall(body.encode())
        self.assertEqual(self.first_answered(waits)[0], 202)
        self.post("/first/signal", {"name": "go"})
        self.assertEqual({self.answer(wait)[0] for wait in waits}, {200})

    def test_a_prompt_and_a_signal_s_payload(self):
        self.chain("assert(ctx.awaitSignal('go') == asJson(MiB))", agent=scripted())
        self.serve()
        prompt = "say(str(len(message['text']))) #".ljust(MIB, "x")
        self.turned_down("/v1/sessions", {"prompt": prompt + "x"}, "over 1 MiB")
        self.post("", {"id": "s", "prompt": prompt}, status=202)
        past = {"name": "go", "payload": as_json(MIB + 1)}
        self.turned_down("/v1/sessions/s/signal", past, "over 1024 KiB")
        self.post("/s/signal", {"name": "go", "payload": as_json(MIB)})
        self.assertEqual(self.plugrun("wait", "s").stdout, f"{MIB}\n")

    def test_a_stream_begins_with_the_last_of_the_output(self):
        self.config()
        self.serve()
        for size in (256 * KIB, 256 * KIB + 1, 16 * MIB + 100_000):
            self.plugrun("start", f"s{size}", "--rm", "--", "printf", f"%{size}s", "end")
            (output,) = [each for each in self.stream(f"s{size}", "?output=true") if "cut" in each]
            self.assertSame(output["text"], "end".rjust(256 * KIB))
            self.assertEqual(output["cut"], size > 256 * KIB)

    @slow
    def test_turns_that_wait(self):
        self.config(agent=scripted())
        self.serve()
        self.at_work("s", "[time.sleep(0.01) for _ in iter(lambda: os.path.exists('go'), True)]")
        receipts = [self.post("/s/message", {"text": f"say('{n}')"}) for n in range(1001)]
        self.assertEqual([each["status"] for each in receipts], ["applied"] * 1000 + ["rejected"])
        self.assertIn("too many turns", receipts[-1]["reason"])
        self.post("/s/release")
        self.write("go", "")
        self.plugrun("wait", "s")
        said = self.plugrun("logs", "s").stdout.split()
        self.assertEqual(said, ["begun", *map(str, range(1000))])


class Workers(Served):
    def register(self):
        return f"/v1/workers/{self.call('POST', '/v1/workers', WORKER)['id']}/poll"

    def test_a_task_s_input_and_result(self):
        self.chain(
            "refused('over 1024 KiB', ctx.task, 'other', asJson(MiB + 1))\n"
            "assert(ctx.task('build', asJson(MiB)) == asJson(MiB))"
        )
        self.serve()
        self.post("", {"id": "s"}, status=202)
        task = self.call("POST", self.register())
        self.assertSame(task["input"], as_json(MIB))
        complete = f"/v1/tasks/{task['id']}/complete"
        self.turned_down(complete, {"result": as_json(MIB + 1)}, "over 1024 KiB")
        self.call("POST", complete, {"result": as_json(MIB)})
        self.passes("wait", "s")

    def test_polls(self):
        self.config()
        self.serve()
        poll = self.register()
        polls = [self.send(f"POST {poll}?seconds=300") for _ in range(201)]
        status, text = self.first_answered(polls)
        self.assertEqual((status, "200 workers" in text), (429, True))
        self.stop_server()
        self.assertEqual({self.answer(each)[0] for each in polls}, {204})

    def test_registrations(self):
        self.config()
        self.serve()
        oldest, silent, third, *_ = [f"{self.register()}?seconds=0" for _ in range(1000)]
        self.call("POST", oldest, status=204)
        newest = f"{self.register()}?seconds=0"
        self.turned_down(silent, None, "register again", status=404)
        for poll in (oldest, third, newest):
            self.call("POST", poll, status=204)
