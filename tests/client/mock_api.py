"""A scripted stand-in for the Messages API. It shows what the client does, not what a model would.

A script is a list of steps, and each request of a conversation takes the next one:

    "text"              answer in words, which ends the turn
    call(...)           make one tool call
    [call, 0.3, call]   make several in one batch; a number is a pause in the stream, in seconds
    a function          call it when the request arrives, and use the step that it returns

A script that has run out answers "done".
"""

import itertools
import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MAIN = "main"


def call(tool, **tool_input):
    return {"type": "tool_use", "name": tool, "input": tool_input}


def bash(command, **more):
    return call("Bash", command=command, **more)


def subagent(script, background=False, kind="general-purpose"):
    """Start a subagent that follows the script of that name."""
    prompt = f"[script {script}]"
    return call("Agent", description=script, prompt=prompt, subagent_type=kind, run_in_background=background)


class MockApi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.numbers = itertools.count(1)
        self.play([])
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def play(self, main, **subagents):
        """Follow these scripts from now on, and forget the requests so far."""
        self.scripts = {name: list(steps) for name, steps in {MAIN: main, **subagents}.items()}
        self.requests = []

    def next_step(self, request):
        if not request.get("tools"):  # the client's own errands, such as a title
            return "done"
        opening = json.dumps(request["messages"][0])
        steps = self.scripts[next((name for name in self.scripts if f"[script {name}]" in opening), MAIN)]
        step = steps.pop(0) if steps else "done"
        self.requests.append(request)
        return step() if callable(step) else step

    def sent(self):
        """Every request since `play`, as one text to search."""
        return json.dumps(self.requests, ensure_ascii=False)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):  # a client may hang up in mid-answer
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            self.send_json({"input_tokens": 1})
            return
        step = self.server.next_step(request)
        parts = [self.as_block(part) for part in (step if isinstance(step, list) else [step])]
        blocks = [part for part in parts if isinstance(part, dict)]
        message = {
            "id": f"msg_{next(self.server.numbers)}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": blocks,
            "stop_reason": "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        if request.get("stream"):
            self.stream(message, parts)
        else:
            self.send_json(message)

    def as_block(self, part):
        if isinstance(part, str):
            return {"type": "text", "text": part}
        return {**part, "id": f"toolu_{next(self.server.numbers)}"} if isinstance(part, dict) else part

    def start(self, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def send_json(self, document):
        self.start("application/json")
        self.wfile.write(json.dumps(document).encode())

    def stream(self, message, parts):
        self.start("text/event-stream")
        self.event("message_start", message={**message, "content": [], "stop_reason": None})
        indexes = itertools.count()
        for part in parts:
            if isinstance(part, dict):
                self.stream_block(next(indexes), part)
            else:
                time.sleep(part)
        self.event("message_delta", delta={"stop_reason": message["stop_reason"]}, usage={"output_tokens": 1})
        self.event("message_stop")

    def stream_block(self, index, block):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        self.event("content_block_start", index=index, content_block={**block, **empty})
        self.event("content_block_delta", index=index, delta=delta)
        self.event("content_block_stop", index=index)

    def event(self, kind, **fields):
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())
