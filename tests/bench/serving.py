"""`plugrun serve` beside the durable engines, and with very many sessions."""

import contextlib
import http.client
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import engines
from measure import ENV, PLUGRUN, Command, multiply_session, project

OURS = "plugrun (serve|standby)"


@contextlib.contextmanager
def serving(folder, **more):
    port = engines.free_port()
    env = {**ENV, "PLUGRUN_HOME": str(folder / "home"), "PLUGRUN_TOKEN": engines.TOKEN, **more}
    with engines.server(
        [PLUGRUN, "serve", "--listen", f"127.0.0.1:{port}"], port, cwd=folder, env=env
    ) as process:
        yield port, process


def plugrun(folder):
    with serving(project(folder)) as (port, _):
        figures = engines.under_load(
            engines.node(folder, "plugrun.js", port), OURS, runs_plugs=False
        )
    with contextlib.closing(sqlite3.connect(folder / "home/store.db")) as store:
        assert not store.execute("SELECT 1 FROM events WHERE type = 'plug.failed'").fetchall()
    assert not list(folder.glob("root/*/*"))
    return figures


def serve(folder, report):
    """Lifecycles over HTTP with wait=true, beside DBOS, Restate and Temporal"""
    results = []
    for engine in (engines.dbos, engines.restate, engines.temporal, plugrun):
        (folder / engine.__name__).mkdir()
        results.append(engine(folder / engine.__name__))
        for what, value, unit in zip(
            ("alone", "64 at once", "memory"), results[-1], ("/s", "/s", "MiB")
        ):
            report.figure(f"{engine.__name__}: {what}", value, unit)
    *theirs, (alone, together, memory) = results
    best = max(theirs, key=lambda figures: figures[1])
    report.figure(
        "as fast as the best, alone", alone / max(each[0] for each in theirs), "x", at_least=5
    )
    report.figure("as fast as the best, 64 at once", together / best[1], "x", at_least=2)
    report.figure("that one's memory, times ours", best[2] / memory, "x", at_least=10)


def shared(folder, report):
    """The same on PostgreSQL, beside DBOS on the same server"""
    with engines.postgres() as url:
        theirs = engines.under_load(engines.node(folder, "dbos.js", url), engines.POSTGRES)
        with serving(project(folder), PLUGRUN_STORE=url) as (port, _):
            ours = engines.under_load(engines.node(folder, "plugrun.js", port), OURS)
    assert not list(folder.glob("root/*/*"))
    for what, own, other in zip(("alone", "64 at once"), ours, theirs):
        report.figure(f"dbos: {what}", other, "/s")
        report.figure(f"plugrun: {what}", own, "/s")
        report.figure("  as fast", own / other, "x", at_least=3)


def live(port, ids):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    for id in ids:
        for path, body in (
            ("", {"id": f"n{id}"}),
            (f"/n{id}/resume", {}),
            (f"/n{id}/teardown", {}),
        ):
            headers = {"Authorization": f"Bearer {engines.TOKEN}"}
            connection.request(
                "POST", f"/v1/sessions{path}?wait=true", json.dumps(body).encode(), headers
            )
            response = connection.getresponse()
            assert (response.read() and response.status) == 200


def processor_seconds(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / 100


def resting(folder, report):
    """A server with 100,000 paused sessions"""
    Command(project(folder), [PLUGRUN, "start", "s"]).time()
    for count in (1, 100_000):
        multiply_session(folder / "home/store.db", count) if count > 1 else None
        with serving(folder) as (_, process):
            time.sleep(20 if count > 1 else 2)
            ours = engines.processes_named(OURS)
            report.figure(f"processes, with {count}", len(ours), "")
            report.figure("  their memory", engines.memory_of(*ours), "MiB")
            report.figure("  the server's processor time", processor_seconds(process.pid), "s")


def endurance(folder, report):
    """A server's memory over 100,000 lifecycles"""
    memory = []
    with serving(project(folder)) as (port, _), ThreadPoolExecutor(4) as pool:
        for first, last in ((0, 10_000), (10_000, 100_000)):
            list(pool.map(lambda n: live(port, range(first + n, last, 4)), range(4)))
            time.sleep(6)  # for surplus runners to go
            memory.append(engines.memory_of(*engines.processes_named(OURS)))
            report.figure(f"after {last}", memory[-1], "MiB")
    report.figure("times as much", memory[1] / memory[0], "x", at_most=1.2)
