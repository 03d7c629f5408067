"""A scripted model on loopback, speaking each of the four wire formats that the harnesses use."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 100, 10


def texts(value):
    """Every piece of text that the model would read in a part of a request."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, list):
        return [text for item in value for text in texts(item)]
    keys = ("text", "content", "output", "error", "parts", "functionResponse", "response")
    return texts([value[key] for key in keys if key in value]) if isinstance(value, dict) else []


def offered_tools(request):
    """The names of the tools that a request offers, in any of the wire formats."""
    added = [tool for item in request.get("input", []) for tool in item.get("tools", [])]
    in_scripts = re.findall(r"declare const tools: \{ (\w+)", json.dumps(added))  # of Codex's code mode
    return {*tool_names(request.get("tools") or added), *[name.replace("__", "") for name in in_scripts]}


def tool_names(tools, prefix=""):
    for tool in tools:
        if "functionDeclarations" in tool:
            yield from tool_names(tool["functionDeclarations"])
        elif "tools" in tool:
            yield from tool_names(tool["tools"], tool["name"].removeprefix("functions"))
        else:
            yield prefix + (tool.get("function", tool).get("name") or tool["type"])


class Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, script, harness):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.harness = script, harness
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def turn(self, messages, is_own):
        """The next turn as (text, None) or (None, (id, tool, arguments))."""
        own = [at for at, message in enumerate(messages) if is_own(message)]
        first, news = (messages[: own[0]], messages[own[-1] + 1 :]) if own else (messages, messages)
        with self.script.lock:
            lane = self.script.lane_of(json.dumps(first))
            step = self.script.next_step(lane, "\n".join(texts(news)))
            if step.kind == "say":
                return step.fields["text"], None
            return None, (self.script.new_id(), *self.harness.call(step))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        path = self.path.split("?")[0]
        answer = next((answer for ending, answer in ROUTES.items() if path.endswith(ending)), None)
        if answer is None:
            return self.send_error(404)
        try:
            events = answer(self.server, request)
        except Exception as error:
            self.server.script.errors.append(error)
            return self.send_error(400)
        if isinstance(events, dict):
            return self.send("application/json", json.dumps(events))
        named = [(f"event: {event['type']}\n" if "type" in event else "", event) for event in events]
        body = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in named)
        return self.send("text/event-stream", body + ("data: [DONE]\n\n" if answer is chat else ""))

    def send(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def messages(model, request):
    """Anthropic's Messages API. A request with no tools asks for a title or a summary."""
    text, call = "ok", None
    if request.get("tools"):
        text, call = model.turn(request["messages"], lambda message: message["role"] == "assistant")
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    head = {"id": model.script.new_id(), "type": "message", "role": "assistant", "model": request["model"]}
    if not request.get("stream"):
        return {**head, "content": [{**block, "text": text}], "usage": usage, "stop_reason": "end_turn"}
    return [
        {"type": "message_start", "message": {**head, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def responses(model, request):
    """OpenAI's Responses API. A tool that takes free text has a string for its arguments."""

    def is_own(item):
        return item.get("role") == "assistant" or item.get("type") in ("function_call", "custom_tool_call")

    text, call = model.turn(request["input"], is_own)
    if not call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    else:
        namespace, _, name = call[1].rpartition(".")
        item = {"call_id": call[0], "name": name} | ({"namespace": namespace} if namespace else {})
        if isinstance(call[2], str):
            item |= {"type": "custom_tool_call", "input": call[2]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call[2])}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    response = {"id": model.script.new_id()}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def chat(model, request):
    """OpenAI's Chat Completions API. Each call comes with narration, as a real model's often does."""
    text, call = "ok", None
    if request.get("tools"):
        text, call = model.turn(request["messages"], lambda message: message["role"] == "assistant")
    delta = {"role": "assistant", "content": text or "Next step."}
    if call:
        function = {"name": call[1], "arguments": json.dumps(call[2])}
        delta["tool_calls"] = [{"index": 0, "id": call[0], "type": "function", "function": function}]
    usage = {
        "prompt_tokens": TOKENS_IN,
        "completion_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + TOKENS_OUT,
    }
    chunk = {"id": "mock", "object": "chat.completion.chunk", "created": 0, "model": "mock"}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    return [{**chunk, "choices": [{"index": 0, "delta": delta}]}, {**chunk, "choices": [end], "usage": usage}]


def generate(model, request):
    """Google's generateContent."""
    text, call = "{}", None
    if any(tool.get("functionDeclarations") for tool in request.get("tools", [])):
        text, call = model.turn(request["contents"], lambda content: content["role"] == "model")
    part = {"functionCall": {"id": call[0], "name": call[1], "args": call[2]}} if call else {"text": text}
    usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
    candidate = {"index": 0, "finishReason": "STOP", "content": {"role": "model", "parts": [part]}}
    return {"usageMetadata": {**usage, "totalTokenCount": TOKENS_IN + TOKENS_OUT}, "candidates": [candidate]}


ROUTES = {
    "/messages": messages,
    "/messages/count_tokens": lambda *_: {"input_tokens": TOKENS_IN},
    "/responses": responses,
    "/chat/completions": chat,
    ":generateContent": generate,
    ":streamGenerateContent": lambda model, request: [generate(model, request)],
    ":countTokens": lambda *_: {"totalTokens": TOKENS_IN},
}
