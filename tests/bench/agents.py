"""Live agents: what idle runners cost, a flood of events, and how soon a steer arrives."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from measure import PLUGRUN, Command, medians

RUNNERS, EVENTS, IDLE_SECONDS = 1000, 300_000, 5

# It notes when each steer arrives, on the clock that all processes share.
TIMEKEEPER = """
import json, sys, time
for line in sys.stdin:
    arrived = time.perf_counter()
    if json.loads(line)["type"] == "open":
        print('{"type":"ready","steers":true}', flush=True)
    elif "steer" in line:
        with open("arrived", "w") as fifo:
            print(arrived, file=fifo)
"""


def configure(folder, command, more=""):
    words = ", ".join(f"[==[{word}]==]" for word in command)
    agent = f"{{ command = {{ {words} }}, probe = false, {more} }}"
    plugs = '{ { use = "dir", with = { root = "root" } } }' if not more else "{}"
    (folder / "plugrun.lua").write_text(f"return {{ plugs = {plugs}, agent = {agent} }}")


def own_processes():
    """Runners and their keepers. The agents are not plugrun's."""
    for status in Path("/proc").glob("[0-9]*/status"):
        if status.read_text().split()[1] in ("plugrun", "plug-keeper"):
            yield status.parent


def total(processes, file, *fields):
    lines = (line.split() for each in processes for line in (each / file).read_text().splitlines())
    return sum(int(line[1]) for line in lines if line[0] in fields)


def idle(folder, report):
    """1,000 idle detached runners, each with an agent that has written to its terminal"""
    configure(folder, ["sh", "-c", "echo ready; exec sleep 1000"])
    starts = [
        Command(folder, [PLUGRUN, "start", f"s{n}", "--detach"]).time() for n in range(RUNNERS)
    ]
    time.sleep(1)
    processes = list(own_processes())
    assert len(processes) == 2 * RUNNERS, len(processes)
    switches = "voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"
    before = total(processes, "status", *switches)
    time.sleep(IDLE_SECONDS)
    wakes = total(processes, "status", *switches) - before
    memory = total(processes, "smaps_rollup", "Pss:") / RUNNERS / 1024
    report.figure("start --detach", statistics.median(starts), "ms")
    report.figure("PSS of a runner and its keeper", memory, "MiB", at_most=2)
    report.figure(f"wake-ups of them all in {IDLE_SECONDS} s", wakes, "", at_most=0)
    report.figure("list", Command(folder, [PLUGRUN, "list"]).time(), "ms")
    report.figure("stop", Command(folder, [PLUGRUN, "stop", "s0"]).time(), "ms")
    for each in processes:
        if each.exists():
            os.kill(int(each.name), 9)


def flood_lines():
    """As Codex sends them: mostly pieces of text, and a tool call and a count in every ten."""
    for n in range(EVENTS // 10):
        own = {"threadId": "thread", "turnId": "turn"}
        tool = {"type": "commandExecution", "id": f"call_{n}", "command": f"grep -rn word{n} src"}
        done = {**tool, "status": "completed", "aggregatedOutput": f"src/a.c:{n}: a line\n" * 3}
        last = {"inputTokens": 900, "cachedInputTokens": 800, "outputTokens": 30}
        usage = {"last": last, "total": {"totalTokens": n}}
        for word in "these are the seven pieces of text".split():
            yield "item/agentMessage/delta", {**own, "itemId": f"message_{n}", "delta": f" {word}"}
        yield "item/started", {**own, "item": tool}
        yield "item/completed", {**own, "item": done}
        yield "thread/tokenUsage/updated", {**own, "tokenUsage": usage}
    yield "turn/completed", {"threadId": "thread", "turn": {"status": "completed"}}


def flood(folder, report):
    """300,000 events through the codex adapter into the journal"""
    with open(folder / "lines", "w") as file:
        for method, params in [("turn/started", {"threadId": "thread"}), *flood_lines()]:
            print(json.dumps({"method": method, "params": params}, separators=",:"), file=file)
    replies = [{}, None, {}, {"thread": {"id": "thread"}}, {"turn": {"id": "turn"}}]
    script, id = "", 0
    for reply in replies:
        id += reply is not None
        script += "read line; " + (
            f"echo '{json.dumps({'id': id, 'result': reply})}'; " if reply is not None else ""
        )
    configure(folder, ["sh", "-c", script + "cat lines"], 'protocol = "codex"')
    ours = Command(folder, [PLUGRUN, "start", "s", "--rm", "--prompt", "go"])
    our_time, jq_time = medians([ours, Command(folder, "cat lines | jq -c .")], rounds=3)
    listed = subprocess.check_output([PLUGRUN, "events", "s", "--json"], env=ours.env)
    assert listed.count(b"\n") > EVENTS
    report.figure("plugrun", our_time, "ms")
    report.figure("jq -c .", jq_time, "ms")
    report.figure("  as fast", jq_time / our_time, "x", at_least=0.5)
    report.figure("  peak memory", ours.peak_mib(), "MiB")


def steer(folder, report):
    """From running `plugrun steer` to the agent reading it"""
    configure(folder, ["python3", "-c", TIMEKEEPER], 'protocol = "native"')
    os.mkfifo(folder / "arrived")
    Command(folder, [PLUGRUN, "start", "s", "--detach", "--prompt", "go"]).time()
    steering, show = Command(folder, [PLUGRUN, "steer", "s", "left"]), Command(
        folder, [PLUGRUN, "show", "s"]
    )
    arrivals, returns, shows = [], [], []
    for _ in range(300):
        began = time.perf_counter()
        returns.append(steering.time())
        arrivals.append((float((folder / "arrived").read_text()) - began) * 1000)
        shows.append(show.time())
    Command(folder, [PLUGRUN, "stop", "s"]).time()
    arrival, showing = statistics.median(arrivals), statistics.median(shows)
    report.figure("until it arrives", arrival, "ms")
    report.figure(
        "until the command has returned, with a receipt", statistics.median(returns), "ms"
    )
    report.figure("plugrun show", showing, "ms")
    report.figure("  times as long", arrival / showing, "x", at_most=2)
