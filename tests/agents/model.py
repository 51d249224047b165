"""A scripted model on loopback, for OpenAI's two streaming APIs and Anthropic's.

It does what the last order in the conversation says. An order is a line of a user's message:

    run: COMMAND      with the agent's shell tool, and then says what came of it
    insist: COMMAND   the same, asking to leave the agent's own sandbox
    delegate: TASK    likewise, with the delegate tool
    say: TEXT
    recall:           says all the orders that it has been sent
    status: CODE N    answers the next N such requests with that HTTP status, and then says "mended"
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ORDER = re.compile(r"^ ?(run|insist|delegate|say|recall|status): ?(.*)$", re.MULTILINE)
SHELLS = {"bash": "command", "Bash": "command", "exec_command": "cmd"}
UNSANDBOXED = {"sandbox_permissions": "require_escalated", "justification": "ordered"}
READ, WRITTEN = 100, 10


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content or [])


def story_of(request):
    """The orders and the tools' results, oldest first, as (kind, text)."""
    story = []
    for item in request.get("messages") or request["input"]:
        content = item.get("content") or []
        if item.get("role") == "tool" or item.get("type") == "function_call_output":
            story.append(("result", text_of(item.get("output") or content)))
        elif item.get("role") in ("user", "system"):
            for part in [{"text": content}] if isinstance(content, str) else content:
                if part.get("type") == "tool_result":
                    story.append(("result", text_of(part.get("content"))))
                    story += [each for each in ORDER.findall(story[-1][1]) if each[0] == "say"]
                story += ORDER.findall(part.get("text", ""))
    return story


def find_tool(request, wanted):
    for tool in request.get("tools", []):
        for inner in tool.get("tools", [tool]):
            name = inner.get("function", inner).get("name", "")
            if wanted(name):
                return {"name": name, **({"namespace": tool["name"]} if inner is not tool else {})}
    raise LookupError("the agent offers no such tool")


def chat_events(text, tool, arguments, id):
    call = {"index": 0, "id": id, "type": "function"}
    delta = {"content": text}
    if tool:
        delta = {"tool_calls": [{**call, "function": {**tool, "arguments": arguments}}]}
    yield None, {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}
    usage = {"prompt_tokens": READ, "completion_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
    yield None, {"choices": [ending], "usage": usage}


def response_events(text, tool, arguments, id):
    item = {"type": "message", "role": "assistant", "id": id, "content": []}
    yield "response.created", {"response": {"id": id}}
    if tool:
        item = {"type": "function_call", "call_id": id, "arguments": arguments, **tool}
    else:
        yield "response.output_item.added", {"item": item}
        yield "response.output_text.delta", {"item_id": id, "delta": text}
        item = {**item, "content": [{"type": "output_text", "text": text}]}
    yield "response.output_item.done", {"item": item}
    usage = {"input_tokens": READ, "output_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
    yield "response.completed", {"response": {"id": id, "usage": usage}}


def message_events(text, tool, arguments, id):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if tool:
        block = {"type": "tool_use", "id": id, "input": {}, **tool}
        delta = {"type": "input_json_delta", "partial_json": arguments}
    usage = {"input_tokens": READ, "output_tokens": 1}
    message = {"id": id, "type": "message", "role": "assistant", "model": "scripted"}
    yield "message_start", {"message": {**message, "content": [], "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    ending = {"stop_reason": "tool_use" if tool else "end_turn"}
    yield "message_delta", {"delta": ending, "usage": {"output_tokens": WRITTEN}}
    yield "message_stop", {}


APIS = {
    "/v1/chat/completions": chat_events,
    "/v1/responses": response_events,
    "/v1/messages": message_events,
}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *unused):
        pass

    def refuse(self, status):
        self.send_response(status)
        self.send_header("x-should-retry", "false")
        self.end_headers()
        self.wfile.write(json.dumps({"error": {"type": "scripted", "message": "no"}}).encode())

    def decide(self, request):
        """Gives (text, tool, arguments), or None once it has refused."""
        story = story_of(request)
        kind, text = story[-1] if story else ("say", "no order")
        if kind == "result":
            return f"it said: {text.strip()[-400:]}", None, None
        if kind in ("run", "insist"):
            tool = find_tool(request, SHELLS.__contains__)
            more = UNSANDBOXED if kind == "insist" and tool["name"] == "exec_command" else {}
            return None, tool, json.dumps({SHELLS[tool["name"]]: text, **more})
        if kind == "delegate":
            tool = find_tool(request, lambda name: name.endswith("delegate"))
            return None, tool, json.dumps({"task": text})
        if kind == "status":
            status, times = map(int, text.split())
            self.server.refusals += 1
            return ("mended", None, None) if self.server.refusals > times else self.refuse(status)
        orders = [f"{kind} {text}" for kind, text in story if kind != "result"]
        return " | ".join(orders) if kind == "recall" else text, None, None

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = APIS.get(self.path.split("?")[0])
        if not api or "json_schema" in json.dumps(request.get("text")):  # that one is for a title
            return self.refuse(404)
        self.server.requests.append(request)
        answer = self.decide(request)
        if not answer:
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("x-codex-primary-used-percent", "42")
        self.send_header("x-codex-primary-window-minutes", "60")
        self.send_header("x-codex-primary-reset-at", "2000000000")
        self.end_headers()
        for name, data in api(*answer, f"id_{len(self.server.requests)}"):
            head = f"event: {name}\n" if name else ""
            self.wfile.write(f"{head}data: {json.dumps({'type': name, **data})}\n\n".encode())
        if api is chat_events:
            self.wfile.write(b"data: [DONE]\n\n")


class Model(ThreadingHTTPServer):
    def __init__(self, case):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.refusals = [], 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        case.addCleanup(self.server_close)
        case.addCleanup(self.shutdown)
