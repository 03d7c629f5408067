"""A stand-in for the model, on loopback. It has Claude Code run one command, and keeps the result."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hdr.util.jsontext import JsonObject


class OneCommandModel(ThreadingHTTPServer):
    def __init__(self, command: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.command, self.result = f"http://127.0.0.1:{self.server_port}", command, ""

    def events_for(self, request: JsonObject) -> list[JsonObject]:
        contents = [message["content"] for message in request.get("messages", ())]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        results = [block["content"] for block in blocks if block.get("type") == "tool_result"]
        if results:
            self.result = str(results[0])
        if results or not request.get("tools"):
            reason, block, delta = "end_turn", {"type": "text"}, {"type": "text_delta", "text": "Done."}
        else:
            reason, block = "tool_use", {"type": "tool_use", "id": "probe", "name": "Bash"}
            delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": self.command})}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": "probe", "type": "message", "role": "assistant", "content": [], "usage": usage}
        return [
            {"type": "message_start", "message": {**message, "model": request.get("model")}},
            {"type": "content_block_start", "index": 0, "content_block": {**block, "text": "", "input": {}}},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]


class _Handler(BaseHTTPRequestHandler):
    server: OneCommandModel

    def do_POST(self) -> None:
        events = self.server.events_for(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        """Nothing is logged."""


@contextmanager
def one_command_model(command: str) -> Iterator[OneCommandModel]:
    with OneCommandModel(command) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()
