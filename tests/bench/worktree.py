"""The worktree plug beside plain git."""

import os
import random
import statistics
import time
from collections import defaultdict

from measure import PLUGRUN, Command


def make_repository(folder, files, spares):
    chance = random.Random(files)
    for n in range(files):
        path = folder / f"src/{n % 25}/{n % 1000}/{n}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(chance.randbytes(chance.randint(100, 2000)).hex())
    (folder / ".gitignore").write_text("home\n")
    link = f'{{ use = "worktree", with = {{ spares = {spares} }} }}'
    (folder / "plugrun.lua").write_text(f"return {{ plugs = {{ {link} }} }}")
    git = "git -c user.name=- -c user.email=bench@example.invalid -c gc.auto=0"
    Command(folder, f"git init -q && git add . && {git} commit -qm all && git gc -q").time()


def await_jobs(folder):
    began = time.perf_counter()
    while list(folder.glob("home/jobs/*")):
        time.sleep(0.005)
    return (time.perf_counter() - began) * 1000


def measure(folder, files, rounds):
    """Each command has the machine to itself, and nothing unwritten before it."""
    cold, warm = folder / f"cold{files}", folder / f"warm{files}"
    make_repository(cold, files, spares=0)
    make_repository(warm, files, spares=1)
    steps = [
        ("add", cold, "git worktree add -q -B plain ../plain".split()),
        ("remove", cold, "git worktree remove ../plain".split()),
        ("cold", cold, [PLUGRUN, "start", "s"]),
        ("teardown", cold, [PLUGRUN, "teardown", "s"]),
        ("spare", warm, [PLUGRUN, "start", "s"]),
        ("teardown of a spare", warm, [PLUGRUN, "teardown", "s"]),
    ]
    samples = defaultdict(list)
    for _ in range(rounds + 1):
        for name, project, words in steps:
            os.sync()
            samples[name].append(Command(project, words).time())
            samples["after " + name].append(await_jobs(project))
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def worktree(folder, report):
    """A checkout, beside git worktree add and remove"""
    for files, rounds, goals in ((20_000, 5, (1.25, 8, 6)), (50, 20, (None,) * 3)):
        ms = measure(folder, files, rounds)
        report.figure(f"{files} files: git worktree add", ms["add"], "ms")
        report.figure(f"{files} files: git worktree remove", ms["remove"], "ms")
        rows = [
            ("cold start", "cold", "add"),
            ("start from a spare", "spare", "add"),
            ("teardown", "teardown", "remove"),
        ]
        for (what, ours, theirs), goal in zip(rows, goals):
            report.figure(f"{files} files: {what}", ms[ours], "ms")
            report.figure("  as fast", ms[theirs] / ms[ours], "x", at_least=goal)
            report.figure("  then in the background", ms["after " + ours], "ms")
