"""A test case with `plugrun serve`. Every request and answer is held to openapi.json."""

import http.client
import json
import re
import signal
import socket

import jsonschema
from agents import AgentCase
from harness import PATIENCE, REPO

SPEC = json.loads((REPO / "server/openapi.json").read_text())
TOKEN, WORKER_TOKEN = "operator-0123456789", "worker-0123456789"


def hold_to(content, value):
    schema = content["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator({**schema, "components": SPEC["components"]}).validate(value)


def check_against_spec(method, path, body, status, answer):
    path = re.sub(r"^(/v1/\w+/)[^/]+", r"\1{id}", path.split("?")[0])
    if status >= 400:
        return hold_to(SPEC["components"]["responses"]["Refusal"], answer)
    operation = SPEC["paths"][path][method.lower()]
    response = operation["responses"][str(status)]
    if isinstance(body, dict) and body:
        hold_to(operation["requestBody"], body)
    if "application/json" in response.get("content", {}):
        hold_to(response, answer)


class ServedCase(AgentCase):
    server = None
    port = 0

    def clean_up(self):
        try:
            if self.server:
                self.stop_server()
        finally:
            super().clean_up()

    def serve(self, *words):
        env = {"PLUGRUN_TOKEN": TOKEN, "PLUGRUN_WORKER_TOKEN": WORKER_TOKEN}
        listen = f"127.0.0.1:{self.port}"
        self.server = self.spawn("serve", "--json", "--listen", listen, *words, env=env)
        self.url = json.loads(self.server.stdout.readline() or self.server.stderr.read())["url"]
        self.port = int(self.url.rsplit(":", 1)[1])

    def stop_server(self, number=signal.SIGTERM):
        server, self.server = self.server, None
        server.send_signal(number)
        return self.finish(server, -number if number == signal.SIGKILL else 0)

    def restart(self):
        self.stop_server(signal.SIGKILL)
        self.serve()

    def request(self, method, path, body=None, token=TOKEN, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        try:
            sent = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, sent, {"Connection": "close", **headers})
            return connection.getresponse()
        except BaseException:
            connection.close()
            raise

    def call(self, method, path, body=None, status=200, **options):
        with self.request(method, path, body, **options) as response:
            answer = response.read().decode()
        if response.getheader("Content-Type") == "application/json":
            answer = json.loads(answer)
        if status:
            self.assertEqual(response.status, status, answer)
        check_against_spec(method, path, body, response.status, answer)
        return answer

    def post(self, path, body=None, **options):
        return self.call("POST", f"/v1/sessions{path}", body, **options)

    def get(self, path, **options):
        return self.call("GET", f"/v1/sessions{path}", **options)

    def until(self, id, status):
        self.wait_for(lambda: self.get(f"/{id}")["status"] == status, what=lambda: self.show(id))

    def stream(self, id, query="", **headers):
        with self.request("GET", f"/v1/sessions/{id}/events{query}", **headers) as response:
            self.assertEqual(response.getheader("Content-Type"), "text/event-stream")
            for line in response:
                if line.startswith(b"data: ") and line.endswith(b"\n"):
                    yield json.loads(line[6:])

    def raw(self, data):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)
        self.addCleanup(connection.close)
        connection.sendall(data)
        return connection
