"""A chat completions server on loopback that replies as a test tells it to."""

import csv
import json
import math
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from openai.types.chat import ChatCompletion

from labelcurve.benchmarks import shipped

with (shipped.FOLDER.parent / "samples" / "demo.csv").open(encoding="utf-8") as file:
    DEMO = {row["text"]: row["aspect"] for row in csv.DictReader(file)}
ASPECTS = ["Price", "Taste", "Noise"]
TEXTS = [text for text in DEMO if DEMO[text] in ASPECTS]


@dataclass
class Raw:
    status: int
    content: str = ""
    headers: dict = field(default_factory=dict)


def error(status, message, code=None, **headers):
    said = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw(status, json.dumps({"error": said}), named)


def completion(content, finish="stop", refusal=None, chances=None, usage=(100, 10)):
    """Checked by the client's own types. `chances` are by word; other tokens have 0.99."""
    tokens = [
        {
            "token": piece,
            "logprob": math.log((chances or {}).get(piece, 0.99)),
            "bytes": list(piece.encode()),
            "top_logprobs": [],
        }
        for piece in re.findall(r"\w+|\W", content or "")
    ]
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": content, "refusal": refusal},
        "logprobs": {"content": tokens, "refusal": None} if chances else None,
    }
    counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    whole = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": "m"}
    content = json.dumps(whole | {"choices": [choice], "usage": counts})
    ChatCompletion.model_validate_json(content, strict=True)
    return Raw(200, content)


def saying(*names, **how):
    return completion(json.dumps({"labels": names}), **how)


def text_in(body):
    return json.loads(body["messages"][-1]["content"])["text"]


def knowing(body):
    return saying(DEMO[text_in(body)])


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.headers.append(self.headers)
        reply = self.server.script(body) if self.path == "/v1/chat/completions" else Raw(404)
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(reply.content.encode())}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.content.encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`script` turns a request's body into a reply, or into None to hang up."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.bodies, self.headers, self.connections = knowing, [], [], 0
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""

    @property
    def texts(self):
        return list(map(text_in, self.bodies))


def save(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def export(texts, labelled=0, path="reviews.csv"):
    cells = [DEMO[text] if row < labelled else "" for row, text in enumerate(texts)]
    save(path, [{"text": t, "labels": c} for t, c in zip(texts, cells, strict=True)])
