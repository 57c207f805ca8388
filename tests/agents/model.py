"""A scripted model, behind the APIs that the agent CLIs call.

    unshare --net python3 model.py FOLDER COMMAND...

Serves on loopback while COMMAND runs, and exits with its status. FOLDER/turns.json lists what the
model does, one entry for each request; the last entry repeats. Requests go to FOLDER/requests.jsonl.

    {"say": TEXT}   {"call": TOOL, "with": ARGUMENTS}   {"status": 401, "error": {...}}   {"hang": true}
"""

import fcntl
import itertools
import json
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8642
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50

folder = Path(sys.argv[1])
turns = json.loads((folder / "turns.json").read_text())
numbers = itertools.count()


def anthropic(turn, number):
    if "call" in turn:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": turn["call"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn["with"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn["say"]}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": [],
               "model": "claude-sonnet-4-5", "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1}}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": {"output_tokens": OUTPUT_TOKENS},
         "delta": {"stop_reason": "tool_use" if "call" in turn else "end_turn"}},
        {"type": "message_stop"},
    ]


def openai(turn, number):
    if "call" in turn:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": turn["call"],
                "arguments": json.dumps(turn["with"])}
    else:
        item = {"type": "message", "role": "assistant", "id": f"msg_{number}",
                "content": [{"type": "output_text", "text": turn["say"]}]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS,
             "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def chat(turn, number):
    if "call" in turn:
        function = {"name": turn["call"], "arguments": json.dumps(turn["with"])}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]}
    else:
        delta = {"content": turn["say"]}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS,
             "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if "call" in turn else "stop"}
    return [
        {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
        {**chunk, "choices": [end], "usage": usage},
    ]


def google(turn, _number):
    part = {"functionCall": {"name": turn["call"], "args": turn["with"]}} if "call" in turn else {"text": turn["say"]}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS,
             "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
             "usageMetadata": usage}]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with open(folder / "requests.jsonl", "a") as log:
            log.write(json.dumps(request) + "\n")
        endpoints = {"/messages": anthropic, "/responses": openai, "/chat/completions": chat,
                     ":streamGenerateContent": google}
        events = next((it for end, it in endpoints.items() if self.path.split("?")[0].endswith(end)), None)
        if events is None:
            return self.answer(404, "application/json", "{}")
        number = next(numbers)
        turn = turns[min(number, len(turns) - 1)]
        if "hang" in turn:
            self.rfile.read()
        elif "status" in turn:
            self.answer(turn["status"], "application/json", json.dumps({"error": turn["error"]}), turn.get("headers", {}))
        else:
            named = lambda event: f"event: {event['type']}\n" if "type" in event else ""
            stream = "".join(f"{named(it)}data: {json.dumps(it)}\n\n" for it in events(turn, number))
            self.answer(200, "text/event-stream", stream)

    def answer(self, status, kind, body, headers={}):
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(body.encode()), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs a network namespace of its own"
SET_INTERFACE_FLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", PORT), Model).serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[2:]))
