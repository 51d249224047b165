"""plugrun beside its peers, and beside itself at larger sizes. Run it with scripts/bench."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from agents import flood, idle, steer
from cluster import connections, fleet
from durable import durable
from everything import calls, commands
from measure import PEERS, PLUGRUN, REPO, Command, Report, medians, multiply_session, project
from serving import endurance, resting, serve, shared
from worktree import worktree

GIGABYTE = 1 << 30


def lifecycle_of(runner):
    return " && ".join(f"{runner} {kind} s" for kind in ("start", "resume", "teardown"))


def node_runner(folder):
    (folder / "node_modules").symlink_to(PEERS / "node_modules")
    shutil.copy(REPO / "tests/bench/peers/runner.js", folder / "runner.mjs")
    options = "--bundle --minify --platform=node --external:better-sqlite3 --log-level=error"
    esbuild = PEERS / "node_modules/.bin/esbuild"
    subprocess.run(
        [esbuild, "runner.mjs", "--outfile=runner.cjs", *options.split()], cwd=folder, check=True
    )
    return "node runner.cjs"


def lifecycle(folder, report):
    """Start, resume and teardown of one session with three plugs"""
    project(folder)
    journal = sqlite3.connect(folder / "peer.db")
    journal.executescript(
        "PRAGMA journal_mode = WAL; CREATE TABLE journal (n INTEGER PRIMARY KEY, session, event)"
    )
    journal.close()
    runners = [PLUGRUN, node_runner(folder), f"bash {REPO}/tests/bench/peers/runner.sh"]
    commands = [Command(folder, lifecycle_of(runner)) for runner in runners]
    ours, node, bash = medians(commands, rounds=10, burst=10)
    assert not list(folder.glob("root/*/*"))
    report.figure("plugrun", ours, "ms")
    report.figure("Node runner, bundled", node, "ms")
    report.figure("bash runner", bash, "ms")
    report.figure("as fast as Node", node / ours, "x", at_least=12)
    report.figure("as fast as bash", bash / ours, "x", at_least=3.5)
    report.figure("peak memory", max(commands[0].peak_mib() for _ in range(10)), "MiB", at_most=5)
    report.figure("peak memory of Node", commands[1].peak_mib(), "MiB")
    syncs = sum(commands[0].syncs() for _ in range(30))
    report.figure("syncs a run", syncs / 90, "", at_most=4)


def history(folder, report):
    """With 100,000 ended sessions in the store"""
    folders = [project(folder / "new"), project(folder / "old")]
    for each in folders:
        Command(each, lifecycle_of(PLUGRUN)).time()
    multiply_session(folder / "old/home/store.db", 100_000)
    for each in folders:
        Command(each, f"for n in 1 2 3 4 5; do {PLUGRUN} start live$n; done").time()
    for what, line in (("lifecycle", lifecycle_of(PLUGRUN)), ("list", [PLUGRUN, "list"])):
        new, old = medians([Command(each, line) for each in folders], rounds=200)
        report.figure(f"{what}, in a new store", new, "ms")
        report.figure(f"{what}, in the old one", old, "ms")
        report.figure(f"{what}, times as long", old / new, "x", at_most=1.2)


def chain(folder, report):
    """Long chains"""
    sizes = (0, 10, 100, 1000)
    commands = [Command(project(folder / str(n), n), lifecycle_of(PLUGRUN)) for n in sizes]
    empty, *times = medians(commands, rounds=15)
    for size, time in zip(sizes[1:], times):
        report.figure(f"lifecycle with {size} plugs", time, "ms")
        report.figure("  for each plug", (time - empty) / size * 1000, "us")
    report.figure("100 plugs, times as long as 10", times[1] / times[0], "x", at_most=10)


def relay(folder, report):
    """Relaying 1 GiB of an agent's output into a pipe"""
    project(folder, plugs=0)
    (folder / "secret.lua").write_text(
        'return require("plugrun").definePlug({ name = "secret", onSession = function(ctx, next)\n'
        '  ctx.secret("sk-live-4f9a2c7e1b8d") next() end })\n'
    )
    (folder / "masked.lua").write_text('return { plugs = { { use = "./secret.lua" } } }\n')
    source = b"".join(path.read_bytes() for path in sorted(REPO.glob("runner/*.c")))
    with open(folder / "text", "wb") as text:
        while text.tell() < GIGABYTE:
            text.write(source)
    os.sync()
    lines = [
        "cat text | tee copy | cat; rm copy",
        f"{PLUGRUN} start --rm -- cat text | cat",
        f"{PLUGRUN} start --rm --config masked.lua -- cat text | cat",
    ]
    commands = [Command(folder, line) for line in lines]
    tee, plain, masked = medians(commands, rounds=3)
    report.figure("tee", tee, "ms")
    report.figure("plugrun", plain, "ms")
    report.figure("plugrun, masking a secret", masked, "ms")
    report.figure("times as long as tee", plain / tee, "x", at_most=2)
    report.figure("times as long as tee, masking", masked / tee, "x", at_most=2)
    report.figure("peak memory, masking", commands[2].peak_mib(), "MiB", at_most=5)


SPEC = """
local testing, scratch = require("plugrun.testing"), require("a")
describe("scratch", function()
  for i = 1, COUNT do
    it("lifecycle " .. i, function()
      local host, path = testing.memoryHost(), "/data/s" .. i
      local function harness(kind, number)
        return testing.createPlugHarness(scratch, { inputs = { root = "/data" }, host = host,
          session = { id = "s" .. i }, run = { kind = kind, number = number } })
      end
      local first = harness("start", 1)
      first.session({ pause = { reason = "idle", mayResume = true } })
      assert.same({ path = path }, first.outputs)
      harness("resume", 2).session({ pause = { reason = "closed", mayResume = false } })
      assert.is_true(host.fs.exists(path))
      harness("teardown", 3).teardown()
      assert.error_matches(function() host.fs.stat(path) end, "ENOENT")
    end)
  end
end)
"""

VITEST = """
import { memfs } from "memfs";
import { expect, test } from "vitest";
for (let i = 1; i <= COUNT; i++) {
  test(`lifecycle ${i}`, async () => {
    const [files, path] = [memfs().fs.promises, `/data/s${i}`];
    await files.mkdir(path, { recursive: true });
    await files.mkdir(path, { recursive: true });
    await expect(files.stat(path)).resolves.toBeDefined();
    await files.rm(path, { recursive: true, force: true });
    await expect(files.stat(path)).rejects.toThrow("ENOENT");
  });
}
"""


def specs(folder, report):
    """A plug's three-run test, as a whole process"""
    project(folder, plugs=1)
    (folder / "node_modules").symlink_to(PEERS / "node_modules")
    for count, goal in ((1, 50), (1000, 4)):
        (folder / f"n{count}_spec.lua").write_text(SPEC.replace("COUNT", str(count)))
        (folder / f"n{count}x.test.mjs").write_text(VITEST.replace("COUNT", str(count)))
        vitest = [
            "node",
            "node_modules/vitest/vitest.mjs",
            "run",
            "--no-cache",
            f"n{count}x.test.mjs",
        ]
        lines = [
            [PLUGRUN, "test", f"n{count}_spec.lua"],
            vitest,
            [*vitest, "--pool=threads", "--no-isolate"],
        ]
        ours, *theirs = medians([Command(folder, line) for line in lines], rounds=5, burst=2)
        report.figure(f"{count} in plugrun test", ours, "ms")
        report.figure(f"{count} in vitest with memfs, at its faster setting", min(theirs), "ms")
        report.figure("  as fast", min(theirs) / ours, "x", at_least=goal)
    crash = [PLUGRUN, "test", str(REPO / "examples/machine"), "--filter", "crashes"]
    report.figure(
        "the crash test of examples/machine", *medians([Command(folder, crash)], 20), "ms"
    )


def main():
    benchmarks = {
        each.__name__: each
        for each in (
            lifecycle,
            history,
            chain,
            relay,
            specs,
            worktree,
            idle,
            flood,
            steer,
            durable,
            serve,
            shared,
            connections,
            fleet,
            resting,
            endurance,
            calls,
            commands,
        )
    }
    unknown = set(sys.argv[1:]) - set(benchmarks)
    if unknown:
        raise SystemExit(f"no benchmark {unknown.pop()}; there are: {', '.join(benchmarks)}")
    report = Report()
    for name in sys.argv[1:] or benchmarks:
        print(f"{name}: {benchmarks[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(dir=os.environ.get("SCRATCH", REPO / "build")) as folder:
            benchmarks[name](Path(folder), report)
            os.chdir(REPO)
    return 1 if report.missed else 0


sys.exit(main())
