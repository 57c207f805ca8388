"""A stand-in for GitHub's API, which the real gh reaches through `http_unix_socket`.

    server.py FOLDER            serves on FOLDER/gh.sock until its standard input closes
    server.py FOLDER NUMBER     merges a pull request, as the button or the queue would

It shows what gh sends and prints. Its answers are a model of GitHub, not evidence about it.
FOLDER/state.json is read anew, under a lock, for each request. Beside what model.py and
protected.py list, it holds `calls`, the requests so far; `repeats`, the writes that only repeated the last
one that was carried out; `faults`, the part of all requests that fail at random; and `triggers`, with these keys:

  on, skip        it fires on the request after `skip` others whose name contains `on`
  times, seconds  it fires on that many such requests (one by default), or for that long from the first
  run, set, merge a shell script to run, parts of the state to replace, and a pull request to merge
  fail            a status to answer with, with `headers`, and a `message` or a whole `body`
  drop            true: hang up without an answer; "body": hang up halfway through the answer
  after           the request takes effect before it fails or is dropped
"""
import contextlib
import fcntl
import http.server
import json
import re
import socketserver
import subprocess
import sys
import threading
import time
from urllib.parse import urlsplit

import queries
from model import REPO, Refused
from protected import Protected

FOLDER = sys.argv[1]


@contextlib.contextmanager
def opened():
    with open(FOLDER + "/state.json", "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        state = json.load(file)
        yield Protected(FOLDER + "/origin.git", state)
        file.seek(0)
        file.truncate()
        json.dump(state, file)


def overlay(state, changes):
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(state.get(key), dict):
            overlay(state[key], value)
        else:
            state[key] = value


def is_due(trigger):
    trigger["skip"] = trigger.get("skip", 0) - 1
    if trigger["skip"] >= 0:
        return False
    if "seconds" in trigger:
        return time.time() < trigger.setdefault("until", time.time() + trigger["seconds"])
    return -trigger["skip"] <= trigger.get("times", 1)


def fire(model, name):
    """Fires the triggers that are due, and gives the one that fails the request."""
    failing, state = None, model.state
    if "faults" in state and model.chance() < state["faults"]:
        kinds = [{"fail": 500}, {"fail": 502}, {"drop": True}, {"drop": "body"}]
        failing = {**kinds[int(model.chance() * len(kinds))], "after": model.chance() < 0.5}
    for trigger in (trigger for trigger in state["triggers"] if trigger["on"] in name):
        if is_due(trigger):
            subprocess.run(["sh", "-ec", trigger.get("run", "")], cwd=FOLDER, check=True, stdout=sys.stderr)
            overlay(state, trigger.get("set", {}))
            model.refs = None
            if "merge" in trigger:
                model.merge(trigger["merge"])
            failing = trigger if "fail" in trigger or "drop" in trigger else failing
    return failing


def failure(trigger):
    """The status, the answer, its headers, and how the connection is dropped."""
    status = trigger.get("fail", 200)
    said = {"message": trigger.get("message") or http.HTTPStatus(status).phrase}
    return status, trigger.get("body", said), trigger.get("headers", {}), trigger.get("drop")


def respond(model, method, url, body):
    is_graphql = url.path.endswith("/graphql")
    if is_graphql:
        name = re.search(r"(?:query|mutation)\s*(\w*)", body["query"])[1]
    else:
        name = method + " " + url.path.removeprefix(f"/repos/{REPO}/")
    model.state["calls"].append({"name": name, "body": body.get("variables", body)})
    failing = fire(model, name)
    model.tick()
    is_write = body["query"].startswith("mutation") if is_graphql else method != "GET"
    written = model.state.setdefault("written", {})
    if is_write and written.get(name) == body:
        model.state.setdefault("repeats", []).append(name)
    if failing and not failing.get("after"):
        return failure(failing)
    try:
        if is_graphql:
            answer = 200, {"data": queries.answer(model.root, body["query"], body.get("variables") or {})}, {}
        else:
            answer = model.rest(method, url, body)
        if is_write:
            written[name] = body
            model.tick()
    except Refused as refused:
        said = {"message": refused.message}
        if refused.detail:
            said["errors"] = [{"code": "custom", "message": refused.detail}]
        answer = (200, {"data": None, "errors": [said]}, {}) if is_graphql else (refused.status, said, {})
    return failure(failing) if failing else (*answer, None)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def serve(self):
        body = json.loads(self.read_body() or "{}")
        with opened() as model:
            status, answer, headers, drop = respond(model, self.command, urlsplit(self.path), body)
        self.close_connection = bool(drop)
        if drop is True:
            return
        data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response(status)
        headers = {"Content-Type": "application/json; charset=utf-8", "Content-Length": len(data), **headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data[:len(data) // 2] if drop else data)

    do_GET = do_POST = do_PUT = do_PATCH = serve

    def log_message(self, *_):
        pass


class Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 128


if len(sys.argv) > 2:
    with opened() as model:
        model.merge(sys.argv[2])
else:
    threading.Thread(target=Server(FOLDER + "/gh.sock", Handler).serve_forever, daemon=True).start()
    print("listening", flush=True)
    sys.stdin.read()
