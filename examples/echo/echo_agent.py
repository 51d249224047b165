"""The least that an agent of the native protocol does."""

import json
import sys


def send(**message: object) -> None:
    print(json.dumps(message), flush=True)


for line in sys.stdin:
    message = json.loads(line)
    if message["type"] in ("probe", "open"):
        send(type="ready")
    elif message["type"] == "prompt":
        send(type="agent.text", text=f"You said: {message['text']}")
        send(type="agent.idle")
