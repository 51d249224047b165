"""Every call and every command, at a usual size and at ten times that."""

import http.server
import shutil
import sqlite3
import subprocess
import threading

from measure import PLUGRUN, REPO, Command, medians, multiply_session, project
from worktree import await_jobs, make_repository


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 4096


class Echo(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


def time_calls(folder, plug, scale, url):
    (folder / "tree").mkdir(parents=True)
    for n in range(100 * scale):
        (folder / f"tree/{n}").write_text("x" * 1000)
    (folder / "text").write_text("a line of text, of 25 B.\n" * 4000 * scale)
    (folder / "plugrun.lua").write_text(
        f'return {{ plugs = {{ {{ use = "{plug}" }} }}, children = {{ bare = {{ plugs = {{}} }} }} }}'
    )
    Command(folder, f"URL={url} {PLUGRUN} start --rm").time()
    return dict(line.split("\t") for line in (folder / "times").read_text().splitlines())


def calls(folder, report):
    """Microseconds from Lua and from C, with 100 kB and 100 files, and with 1 MB and 1,000"""
    words = ["cc", "-O2", "-shared", "-fPIC", f"-I{REPO}/runner", REPO / "tests/bench/calls.c"]
    subprocess.run([*words, "-o", folder / "calls.so"], check=True)
    shutil.copy(REPO / "tests/bench/calls.lua", folder)
    with Server(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        columns = [
            time_calls(folder / f"{kind}{scale}", f"../calls.{kind}", scale, url)
            for scale in (1, 10)
            for kind in ("lua", "so")
        ]
        server.shutdown()
    for name in columns[0]:
        report.row(name, *(float(column[name]) for column in columns))


def with_sessions(folder, count):
    Command(project(folder), [PLUGRUN, "start", "s"]).time()
    multiply_session(folder / "home/store.db", count)
    return {
        "start, resume, teardown": "$P start t && $P resume t && $P teardown t",
        "list": "$P list",
        "list --json": "$P list --json",
        "show, path, wait, stop": "$P show s && $P path s && $P wait s && $P stop s",
        "exec": "$P exec s -- true",
        "signal": "$P signal s go",
        "gc": "$P gc",
        "gc --idle --forget": "$P gc --idle 9d --forget 9d",
        "an unknown id": "! $P show nobody",
        "completing an id": "$P complete -- show s",
        "store copy": "rm -rf copy.db*; $P store copy home/store.db copy.db",
    }


def with_events(folder, count):
    Command(project(folder), [PLUGRUN, "start", "s"]).time()
    with sqlite3.connect(folder / "home/store.db") as store:
        store.execute(
            f"""INSERT INTO events WITH RECURSIVE n(n) AS (SELECT max(seq) + 1 FROM events
            UNION ALL SELECT n + 1 FROM n WHERE n < {count})
            SELECT 1, n, 1800000000000, 1, 'agent.text', '{{"text":"a few words"}}' FROM n"""
        )
    store.close()
    crash = "! $P resume s -- sh -c 'kill -9 $(ps -o ppid= -p $PPID)'"
    return {
        "events": "$P events s",
        "events --json": "$P events s --json",
        "show, resume": "$P show s && $P resume s",
        "a crash, and gc": f"{crash} && $P gc",
    }


def with_output(folder, megabytes):
    project(folder)
    flood = f"sh -c 'yes a line of output | head -c {megabytes}000000'"
    Command(folder, [PLUGRUN, "start", "s"]).time()
    return {
        "an agent that prints it": f"$P resume s -- {flood}",
        "logs": "$P logs s",
        "logs --json": "$P logs s --json",
    }


def with_tree(folder, files):
    make_repository(folder, files, spares=0)
    Command(
        folder, f"{PLUGRUN} start s -- touch new && sleep 1 && {PLUGRUN} exec s -- git status"
    ).time()
    return {
        "list": "$P list",
        "diff": "$P diff s",
        "resume": "$P resume s",
        "start, teardown": "$P start t --rm",
    }


def with_plugs(folder, count):
    project(folder, count)
    return {
        "check": "$P check",
        "simulate": "$P simulate",
        "plugs": "$P plugs ./p1.lua",
        "new, test": "rm -rf made; $P new made && $P test made",
        "init": "rm -rf empty; mkdir empty; cd empty; $P init",
    }


def commands(folder, report):
    """Milliseconds at a usual size and at ten times that, and then the peak MiB"""
    for prepare, size, what in (
        (with_sessions, 1000, "paused sessions"),
        (with_events, 100_000, "events"),
        (with_output, 100, "MB of output"),
        (with_tree, 20_000, "files"),
        (with_plugs, 10, "plugs"),
    ):
        print(f"  {size:,} and {10 * size:,} {what}")
        folders = [folder / f"{prepare.__name__}{scale}" for scale in (1, 10)]
        lines = [prepare(each, size * scale) for each, scale in zip(folders, (1, 10))]
        for name in lines[0]:
            both = [
                Command(each, f"P={PLUGRUN}; {line[name]}") for each, line in zip(folders, lines)
            ]
            report.row(
                f"  {name}",
                *medians(both, rounds=1 if prepare is with_tree else 3),
                both[1].peak_mib(),
            )
        for each in folders:
            await_jobs(each)
