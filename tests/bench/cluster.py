"""What a PostgreSQL store costs for each connection and each session."""

import subprocess
import time

import engines
from measure import PLUGRUN, Command, medians, project

RUNNERS, SESSIONS, NODES = 500, 100_000, 1000


def sql(url, statement):
    words = ["psql", "-XqAtc", f"SET search_path = plugrun; {statement}", url]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout.strip()


def milliseconds(folder, url, line, rounds=20):
    command = Command(folder, line)
    command.env["PLUGRUN_STORE"] = url
    return medians([command], rounds)[0] if rounds else command.time()


def notifying(url, count=1000):
    loop = f"FOR i IN 1..{count} LOOP PERFORM pg_notify('nobody', ''); COMMIT; PERFORM pg_sleep(0); END LOOP"
    began = time.perf_counter()
    subprocess.run(["psql", "-Xqc", f"DO $$ BEGIN {loop}; END $$", url], check=True)
    return (time.perf_counter() - began) * 1000 / count


def memory():
    return engines.memory_of(*engines.processes_named(engines.POSTGRES))


def connections(folder, report):
    """500 idle runners on PostgreSQL"""
    project(folder, plugs=0)
    with engines.postgres(f"-c max_connections={RUNNERS + 20}", "postgres") as url:
        report.figure("list, with none", milliseconds(folder, url, [PLUGRUN, "list"]), "ms")
        before, alone = memory(), notifying(url)
        each = f"for n in $(seq {RUNNERS}); do {PLUGRUN} %s; done"
        milliseconds(folder, url, each % "start s$n --detach -- sleep 1000", 0)
        report.figure("the database's memory, for each", (memory() - before) / RUNNERS, "MiB")
        runners = engines.memory_of(*engines.processes_named("plugrun start s"))
        report.figure("a runner's", runners / RUNNERS, "MiB")
        report.figure("a notification, with none", alone, "ms")
        report.figure("a notification, with all listening", notifying(url), "ms")
        milliseconds(folder, url, each % "stop s$n", 0)


def fleet(folder, report):
    """100,000 paused sessions of 1,000 nodes on PostgreSQL"""
    project(folder)
    lifecycle = f"{PLUGRUN} start t && {PLUGRUN} resume t && {PLUGRUN} teardown t"
    with engines.postgres(database="postgres") as url:
        milliseconds(folder, url, f"{PLUGRUN} start s && {PLUGRUN} resume s", 0)
        report.figure("a lifecycle, in a new store", milliseconds(folder, url, lifecycle), "ms")
        sql(
            url,
            f"""
            INSERT INTO sessions OVERRIDING SYSTEM VALUE
            SELECT nextval('sessions_key_seq'), md5(n::text), 's' || n, project,
                code, status, run, runner, pid, created, updated, ended, parent,
                CASE n % {NODES} WHEN 0 THEN node ELSE 'n' || n % {NODES} END, nomad, version, seq
                FROM generate_series(2, {SESSIONS}) n, sessions WHERE key = 1;
            INSERT INTO events SELECT key, e.seq, time, e.run, mark, type, data FROM sessions, events e
                WHERE id ~ '^s.' AND session = 1;
            INSERT INTO records SELECT key, kind, name, value FROM sessions, records
                WHERE id ~ '^s.' AND session = 1;
            ANALYZE;
            """,
        )
        size = int(sql(url, "SELECT pg_database_size('postgres')"))
        report.figure("on the disk, for each", size / SESSIONS / 1024, "KiB")
        report.figure("a lifecycle", milliseconds(folder, url, lifecycle), "ms")
        report.figure("one node's gc", milliseconds(folder, url, [PLUGRUN, "gc"]), "ms")
        report.figure("list", milliseconds(folder, url, [PLUGRUN, "list"], 1) / 1000, "s")
