"""An agent that speaks the native protocol. Each prompt, and its first argument, is Python to run."""

import json
import os
import subprocess
import sys
import time  # noqa: F401


def emit(type, **fields):
    print(json.dumps({"type": type, **fields}), flush=True)


def say(text):
    emit("agent.text", text=text)


def hear():
    line = sys.stdin.readline()
    return json.loads(line) if line else sys.exit()


def raw(data):
    sys.stdout.buffer.write(data)
    sys.stdout.flush()


def tool(method, **params):
    pipe = subprocess.PIPE
    with subprocess.Popen(["plugrun", "mcp"], stdin=pipe, stdout=pipe, text=True) as server:
        print(
            json.dumps({"id": 1, "method": method, "params": params}), file=server.stdin, flush=True
        )
        return json.loads(server.stdout.readline())["result"]


def delegate(task, **more):
    return tool("tools/call", name="delegate", arguments={"task": task, **more})["content"][0][
        "text"
    ]


request = hear()
exec("".join(sys.argv[1:]))
emit("ready", id=os.environ["PLUGRUN_SESSION"], resumed="conversation" in request, steers=True)
while True:
    message = hear()
    if message["type"] == "prompt":
        exec(message["text"].split("is done.\n\n")[-1])
        emit("agent.idle")
