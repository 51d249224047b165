"""A worker for the task "shout". Usage: PLUGRUN_WORKER_TOKEN=... worker.py URL"""

import json
import os
import sys
import threading
import time
import urllib.request
from contextlib import suppress
from typing import Any


def post(path: str, body: object) -> Any:
    headers = {"Authorization": f"Bearer {os.environ['PLUGRUN_WORKER_TOKEN']}"}
    request = urllib.request.Request(f"{sys.argv[1]}/v1/{path}", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.loads(response.read() or "null")


def keep(task: Any, done: threading.Event) -> None:
    while not done.wait(task["lease"] / 3000):
        with suppress(OSError):
            post(f"tasks/{task['id']}/heartbeat", {})


def work(task: Any) -> None:
    done = threading.Event()
    threading.Thread(target=keep, args=(task, done), daemon=True).start()
    try:
        verb, answer = "complete", {"result": task["input"]["text"].upper()}
    except Exception as error:
        verb, answer = "fail", {"message": repr(error)}
    done.set()
    post(f"tasks/{task['id']}/{verb}", answer)


while True:
    try:
        worker = post("workers", {"tasks": [{"name": "shout"}]})["id"]
        while True:
            if found := post(f"workers/{worker}/poll", {}):
                work(found)
    except OSError as failure:  # the server may be restarting, and then has to be told again
        print(failure, file=sys.stderr)
        time.sleep(1)
