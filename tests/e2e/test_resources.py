"""ports, env, service, postgres and HTTP, on the real machine."""

import http.server
import json
import os
import signal
import socket
import threading
import urllib.request

from harness import Case, descendants, use
from postgres import free_port

SERVER = ["python3", "-u", "-m", "http.server", "--bind", "127.0.0.1", "{{ ports.web }}"]


def get(port, data=None):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/", data
    ) as page:
        return page.read().decode()


class Ports(Case):
    def test_a_port_in_use_or_reserved_is_not_given_until_it_is_released(self):
        with socket.socket() as taken:
            taken.bind(("127.0.0.1", 0))
            port = taken.getsockname()[1]
            self.config(use("ports", names=["web"], to=port, **{"from": port}))
            self.refused("start", says="in use or reserved")
        self.wait_for(lambda: self.plugrun("start", "a", status=None).returncode == 0)
        self.refused("start", says="in use or reserved")
        self.plugrun("teardown", "a")
        self.wait_for(lambda: self.plugrun("start", "b", status=None).returncode == 0)
        self.assertEqual(self.show("b")["outputs"], {"ports": {"web": port}})


class Env(Case):
    FILE = """\
# a comment
PLAIN=a$b ${c} $(d)
export SPACED = two words   # a note
HASH=a#b
EMPTY=
SINGLE='$x \\n "q" # kept'
DOUBLE="tab\\t\\"q\\" \\$y $z \\\\ # kept" # a note

LINES="first
second"
ACCENT=café
"""
    VALUES = {
        "PLAIN": "a$b ${c} $(d)",
        "SPACED": "two words",
        "HASH": "a#b",
        "EMPTY": "",
        "SINGLE": '$x \\n "q" # kept',
        "DOUBLE": 'tab\t"q" $y $z \\ # kept',
        "LINES": "first\nsecond",
        "ACCENT": "café",
    }

    def test_values_arrive_as_documented_however_the_file_was_saved(self):
        self.config(use("env", files=[".env"]))
        for text in (self.FILE, "\ufeff" + self.FILE.replace("\n", "\r\n"), self.FILE.rstrip()):
            self.write(".env", text.encode())
            printed = self.plugrun("start", "--", "env", "-0").stdout
            variables = dict(entry.split("=", 1) for entry in printed.split("\0")[:-1])
            self.assertEqual({name: variables[name] for name in self.VALUES}, self.VALUES)

    def test_a_malformed_file_names_its_line_and_shows_no_value(self):
        self.config(use("dir", root=self.root), use("env", files=[".env"]))
        self.refused("start", says=".env: No such file")
        for text, cause in (
            (b"A=1\nhunter2\n", ".env:2: expected NAME=VALUE"),
            (b'A=1\n\nB="hunter2\nC=3', '.env:3: the " that opens the value of B is never closed'),
            (b"A='hunter2' x", ".env:1: there is more after"),
            (b"A=1\nB=caf\xe9", ".env:2: this is not UTF-8"),
            ("A=1".encode("utf-16"), "not UTF-8"),
        ):
            self.write(".env", text)
            self.assertNotIn("hunter2", self.refused("start", says=cause))
        self.assertEqual(self.left(), [])

    def test_files_and_secrets_are_read_on_each_run_and_never_stored(self):
        inputs = dict(
            files=[".env"],
            optionalFiles=[".none"],
            vars={"N": 1, "B": "vars"},
            secrets={"S": {"env": "FROM"}},
        )
        script = "echo $API_KEY $B $N $S >> trace"
        self.config(use("env", **inputs), use("shell", teardown=script))
        for command in ("start", "resume", "teardown"):
            self.write(".env", f"API_KEY=in-file-{command}\nB=file")
            agent = ["--", "sh", "-c", f"{script}; env"] if command != "teardown" else []
            result = self.plugrun(command, "s", *agent, env={"FROM": f"in-env-{command}"})
            self.assertEqual(self.trace(), [f"in-file-{command} vars 1 in-env-{command}"])
            self.assertNotIn("in-env-", result.stdout + result.stderr)
        self.shell(f"! grep -rqE 'in-(file|env)-' {self.home}")

    def test_a_missing_secret_holds_up_only_a_teardown_that_would_have_had_it(self):
        variables = use("env", secrets={"S": {"env": "FROM"}})
        for id, inner in (("needs", use("shell", teardown="true")), ("does-not", use("shell"))):
            self.config(variables, inner)
            self.plugrun("start", id, env={"FROM": "hunter2"})
        self.refused("teardown", "needs", says="had $S, whose secret cannot be fetched")
        self.plugrun("teardown", "does-not")


class Service(Case):
    def serve(self, **inputs):
        self.config(
            use("ports", names=["web"]), use("service", id="site", **{"command": SERVER, **inputs})
        )

    def port(self):
        return self.show("s")["outputs"]["ports"]["web"]

    def test_each_kind_of_readiness_and_its_own_log(self):
        fetch = (
            "curl -sf --noproxy '*' -o /dev/null http://127.0.0.1:$PLUGRUN_PORTS_WEB/plugrun.lua"
        )
        for ready in (
            {"port": "{{ ports.web }}"},
            {"http": "http://127.0.0.1:{{ ports.web }}/"},
            {"log": "Serving HTTP"},
        ):
            self.serve(ready=ready)
            self.assertEqual(self.plugrun("start", "s", "--rm", "--", "sh", "-c", fetch).stdout, "")
            self.assertIn("GET /plugrun.lua", self.plugrun("logs", "s", "site").stdout)
            self.assertEqual(self.alive("python3"), [])

    def test_one_that_fails_to_start_shows_its_last_lines(self):
        dies = ["sh", "-c", "seq 30; echo no config >&2; exit 3"]
        for inputs, cause in (
            (dict(command=dies), "exited with status 3 before it was ready"),
            (dict(command=dies, lifetime="session"), "30\nno config"),
            (dict(command=dies, restart="always"), "keeps ending"),
            (
                dict(command=["sleep", "1000"], ready={"log": "up", "timeout": "50ms"}),
                'waiting for "up"',
            ),
            (dict(command=["nope"], restart="always"), "run nope: No such file"),
        ):
            self.serve(**{"ready": {"port": "{{ ports.web }}"}, **inputs})
            self.refused("start", says=[cause, "has ended"])

    def test_a_stranger_on_its_port_does_not_pass_for_it(self):
        with socket.create_server(("127.0.0.1", 0)) as stranger:
            self.serve(ready={"port": stranger.getsockname()[1]})
            self.refused("start", says="something else is listening")

    def test_one_that_lasts_is_started_once_and_restarted_with_no_runner(self):
        self.serve(ready={"log": "Serving HTTP"}, lifetime="session", restart="on-failure")
        self.plugrun("start", "s")
        self.kill(self.running("resume", "s"))
        self.plugrun("resume", "s", "--", "true")
        (first,) = self.alive("python3 -u")
        os.kill(first, signal.SIGKILL)
        self.wait_for(lambda: self.plugrun("logs", "s", "site").stdout.count("Serving HTTP") == 2)
        self.assertIn("plugrun.lua", get(self.port()))
        self.assertRegex(self.plugrun("show", "s").stdout, r"\nsite +site +running\n")
        self.plugrun("teardown", "s")
        self.assertEqual(self.alive("python3 -u"), [])

    def test_one_that_fills_its_pipe_is_restarted_with_its_input(self):
        flood = "cat >> got; dd if=/dev/zero bs=65536 count=$0 status=none"
        spawn = f"""for n = 1, 6 do ctx.host.process.spawn({{ 'sh', '-c', '{flood}', n }},
            {{ name = 'p' .. n, input = 'x', lifetime = 'session', restart = 'always' }}) end"""
        self.config(use(self.plug("floods", f"{spawn} next()")))
        self.plugrun("start", "s")
        got = self.project / "got"
        self.wait_for(lambda: got.exists() and len(got.read_text()) >= 24)
        self.plugrun("teardown", "s")

    def test_one_that_ends_during_the_run_is_reported(self):
        self.serve(command=["sh", "-c", "until [ -e go ]; do sleep 0.01; done; echo oops; exit 4"])
        runner = self.spawn(
            "start", "--", "sh", "-c", "touch go; until [ -e end ]; do sleep 0.01; done"
        )
        self.wait_for(lambda: (self.project / "go").exists())
        self.wait_for(lambda: sum("plug-keeper" in line for line in descendants().values()) == 1)
        (self.project / "end").touch()
        self.assertIn("status 4; its last lines:\noops", self.finish(runner).stderr)


class Finishing(Case):
    def test_a_command_that_finishes_does_not_hear_sigterm(self):
        plug = """return require("plugrun").definePlug({ name = "p", onSession = function(ctx, next)
            local command = { "python3", "-c", "import os; os.kill(os.getpid(), 15)" }
            assert(ctx.host.process.run(command).signal == 15)
            assert(ctx.host.process.run(command, { finishes = true }).code == 0)
            ctx.log.info("both held")
            next()
        end })"""
        self.write("p.lua", plug)
        self.config(use("./p.lua"))
        self.assertIn("both held", self.plugrun("start", "--rm").stderr)


class Database(Case):
    def test_each_session_has_its_own_from_a_template_until_teardown(self):
        password = "p@ss/w:rd$'"
        server = self.start_postgres(password)
        server.psql('CREATE DATABASE "seed; x"')
        server.psql(
            "CREATE TABLE t AS SELECT 7 AS n", server.url.rsplit("/", 1)[0] + "/seed%3B%20x"
        )
        self.config(use("postgres", url=server.url, password={"env": "PW"}, template="seed; x"))
        self.env["PW"] = password
        ids = ["Long-" * 12 + last for last in "ab"]
        bump = 'PGPASSWORD= psql -XqAtc "UPDATE t SET n = n + 1 RETURNING n" "$DATABASE_URL"'
        for id in ids:
            self.assertEqual(self.plugrun("start", id, "--", "sh", "-c", bump).stdout, "8\n")
        self.assertEqual(self.plugrun("resume", ids[0]).stdout, "9\n")
        outputs = [self.show(id)["outputs"]["postgres"] for id in ids]
        self.assertEqual(
            server.databases(), sorted([each["database"] for each in outputs] + ["seed;", "x"])
        )
        self.shell(f"! grep -rqF -e 'p@ss' -e 'p%40ss' {self.home}")
        holder = self.spawn(
            "-Xc", "SELECT pg_sleep(1000)", outputs[0]["url"], program="psql", env=server.env
        )
        self.wait_for(
            lambda: "PgSleep" in server.psql("SELECT wait_event FROM pg_stat_activity").stdout
        )
        self.plugrun("teardown", *ids)
        self.finish(holder, None)
        self.assertEqual(server.databases(), ["seed;", "x"])
        self.config(use("postgres", url=server.url, password={"env": "PW"}, template="nope"))
        self.refused("start", says=['template database "nope" does not exist', "has ended"])

    def test_what_cannot_work_says_so_and_leaves_nothing_owed(self):
        self.config(use("postgres", url=f"postgres://me@127.0.0.1:{free_port()}/postgres"))
        self.refused("start", says=["Connection refused", "has ended"])
        self.refused("start", says=["psql is not installed", "has ended"], env={"PATH": "/none"})
        self.config(use("postgres", url="postgres://me:inline9@127.0.0.1/postgres"))
        self.refused("start", says="give its password apart")
        self.shell(f"! grep -rq inline9 {self.home}")


class Provider(http.server.BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        if self.path == "/slow":
            self.rfile.read(1)
            return
        echo = {
            "method": self.command,
            "body": body,
            "type": self.headers["Content-Type"],
            "key": self.headers["X-Key"],
        }
        self.send_response({"/missing": 404, "/moved": 302}.get(self.path, 200))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(echo).encode())

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *unused):
        pass


class Http(Case):
    def test_a_plug_calls_a_json_api_in_a_line(self):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Provider)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        body = f"""
            local http, url = ctx.host.http, 'http://127.0.0.1:{server.server_port}'
            local function code(...) return select(2, pcall(...)).code end
            local made = http.json('POST', url, {{ json = {{ n = 1 }}, headers = {{ ['X-Key'] = 'k' }} }})
            trace(made.method, made.body, made.type, made.key)
            local moved = http.request('DELETE', url .. '/moved')
            trace(moved.status, moved.headers.location, http.escape('a/b é'))
            trace(code(http.json, 'GET', url .. '/missing'), code(http.request, 'GET', url .. '/slow', {{ timeout = 50 }}),
                  code(http.request, 'GET', 'http://127.0.0.1:{free_port()}'), code(http.request, 'GET', 'file:///etc/passwd'),
                  code(http.request, 'GET', url, {{ headers = {{ A = 'x\\r\\nB: y' }} }}))
            trace(tostring(ctx.host.net.isFree({server.server_port})), tostring(ctx.host.net.canConnect({server.server_port})))
            next()"""
        self.config(use(self.plug("p", body)))
        self.plugrun("start", env={"http_proxy": f"http://127.0.0.1:{free_port()}"})
        self.assertEqual(
            self.trace(),
            [
                'POST {"n":1} application/json k',
                "302 /elsewhere a%2Fb%20%C3%A9",
                "HTTP_404 TIMEOUT ECONNREFUSED BAD_INPUT BAD_INPUT",
                "false true",
            ],
        )
