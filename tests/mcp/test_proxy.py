"""`hdr mcp` between a scripted client and a server that records what reaches it."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hdr.mcp import hook_client
from hdr.mcp.guard import Guard
from hdr.mcp.hook_client import HookClient
from tests.project import FROZEN_SPEC, HDR

SERVER = Path(__file__).with_name("server.py")
TOKEN = "ghp_" + "Zx8Kq2Lm9Vb4Nc7Rt1Yw6Hd3Fg5Js0PaEuIo"


class Client:
    def __init__(self, project, *server_arguments, options=(), cwd=None):
        self.log = project.home / "received"
        self.log.write_bytes(b"")
        self.process = subprocess.Popen(
            [HDR, "mcp", *options, "--", sys.executable, SERVER, self.log, *server_arguments],
            cwd=cwd or project.root,
            env=project.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def send(self, message):
        self.process.stdin.write(line(message))
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, message):
        self.send(message)
        return self.receive()

    def close(self, last=b""):
        self.output, self.errors = self.process.communicate(last, timeout=60)
        return self.process.returncode

    def server_is_running(self):
        try:
            os.kill(int(self.log.with_suffix(".pid").read_text()), 0)
        except ProcessLookupError:
            return False
        return True


def line(message):
    return json.dumps(message).encode() + b"\n"


def request(id, method, params=None, **response):
    answer = json.dumps({"jsonrpc": "2.0", "id": id, **(response or {"result": {"content": []}})})
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}, "answer": answer}


def call(id, tool, arguments=None, **response):
    return request(id, "tools/call", {"name": tool, "arguments": arguments or {}}, **response)


def text_of(response):
    return "\n".join(block["text"] for block in response["result"]["content"])


def test_all_but_tool_calls_passes_byte_for_byte(project):
    from_server = [
        '{ "jsonrpc":"2.0", "id": 1, "method": "sampling/createMessage", "params": {"n": 1.10} }',
        '{"method":"notifications/progress","params":{"message":"é\\u00e9"}}\r',
        "Listening on stdio \udcff",
        '[{"id":8,"result":{}},{"id":9,"result":{}}]',
        "",
        json.dumps({"id": 2, "result": {"text": "x" * 3_000_000}}),
    ]
    sent = b"".join(line({"method": "notifications/x", "answer": answer}) for answer in from_server)
    sent += b'{"id": 1,  "result": {"text": "about tools/call"}}\r\nnot JSON \xff\n\n[]\n7\n'
    sent += b'{"a":1,"a":2}\n' + b"[" * 100_000 + b'\n{"method":"no newline"}'
    client = Client(project)
    assert client.close(sent) == 0
    assert client.log.read_bytes() == sent
    assert client.output == "\n".join([*from_server, ""]).encode(errors="surrogateescape")
    assert client.errors == b"the server's own log\n"
    assert project.journal() == []


def test_a_refusal_is_a_tool_error_with_a_code_that_a_person_can_accept(project):
    client = Client(project)
    client.ask(request(0, "initialize", result={"serverInfo": {"name": "acme/db"}}))
    drop = call(1, "execute_sql", {"query": "DROP TABLE users"})
    refusal = client.ask(drop)
    assert refusal["id"] == 1 and refusal["result"]["isError"] is True
    assert b"DROP" not in client.log.read_bytes()
    assert project.hdr("accept", re.search(r"hdr accept (\w+)", text_of(refusal))[1]).returncode == 0
    assert client.ask(drop)["result"] == {"content": []}
    assert client.close() == 0
    assert [(each["harness"], each["tool"]) for each in project.journal("call")] == [
        ("mcp", "mcp:acme-db/execute_sql")
    ] * 2
    assert [each["status"] for each in project.journal("result")] == ["ok"]
    assert (project.journal("fault"), len(project.journal("end"))) == ([], 1)


def test_a_batch_loses_only_its_refused_calls(project):
    project.policy(FROZEN_SPEC)
    frozen = call("a", "write_file", {"path": "spec/api.md", "content": ""})
    as_notification = {key: value for key, value in frozen.items() if key != "id"}
    rest = [call("b", "list_tables"), request("c", "ping")]
    client = Client(project, project.root, cwd="/")
    assert client.close(line([frozen, rest[0], as_notification, rest[1]])) == 0
    (refusal,), *answers = map(json.loads, client.output.splitlines())
    assert refusal["id"] == "a" and "frozen-spec" in text_of(refusal)
    assert [answer["id"] for answer in answers] == ["b", "c"]
    assert json.loads(client.log.read_bytes()) == rest


def test_secrets_are_masked_in_every_part_of_a_result(project):
    def result(token, password):
        blocks = [
            {"type": "text", "text": f"first\n{token}\n"},
            {"type": "image", "data": TOKEN, "mimeType": "image/png"},
            {"type": "resource", "resource": {"uri": "file:///a", "text": f"use {token}"}},
        ]
        return {"content": blocks, "structuredContent": {"rows": [{"n": 1, "db_password": password}, token]}}

    client = Client(project)
    masked = client.ask(call(1, "show", result=result(TOKEN, "k9Xv2mQ7pLw4Zr8T")))["result"]
    marker, password = masked["structuredContent"]["rows"][1], masked["structuredContent"]["rows"][0]
    assert "hdr" in marker and "hdr" in password["db_password"]
    assert masked == result(marker, password["db_password"])
    failure = client.ask(call(2, "show", error={"code": -1, "message": f"bad {TOKEN}"}))
    assert failure["error"] == {"code": -1, "message": f"bad {marker}"}

    secret = {"content": [{"type": "text", "text": TOKEN}]}
    client.ask(call(3, "show", result={"task": {"taskId": "t", "status": "working"}}))
    assert text_of(client.ask(request(4, "tasks/result", {"taskId": "t"}, result=secret))) == marker

    late = call(5, "show", result=secret)
    cancellation = {
        "method": "notifications/cancelled",
        "params": {"requestId": 5},
        "answer": late.pop("answer"),
    }
    client.send(late)
    assert text_of(client.ask(cancellation)) == marker
    client.close()
    assert [each["status"] for each in project.journal("result")] == ["ok", "failed", "ok", "ok"]
    assert TOKEN not in json.dumps(project.journal())


def test_a_change_that_the_arguments_hide_is_told_in_the_result_and_can_be_undone(project):
    project.policy(FROZEN_SPEC)
    client = Client(project, options=["--name", "tools"])
    assert "spec/api.md" in text_of(client.ask(call(1, "generate") | {"write": "spec/api.md"}))
    client.close()
    assert project.journal("call")[0]["tool"] == "mcp:tools/generate"
    assert "spec/api.md" in project.hdr("report").stdout
    assert project.hdr("undo", "--yes").returncode == 0
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize(
    ("text", "id"),
    [
        (b'{"id":3,"method":"tools/call","params":{"name":"a"},}', 3),
        (b'{"id":"x","method":"tools/call","method":"ping"}', "x"),
        (b'{"id":3,"method":"tools/call","params":{"name":"a","arguments":{"path":"a","path":"b"}}}', 3),
        (b'{"id":3,"Method":"tools\\/call"}', 3),
        (b'{"id":3,"method":"tools/call","params":{"name":"a","Arguments":{}}}', 3),
        (b'{"id":3,"method":"\\u0074ools/call","params":{"name":"\xff"}}', 3),
        (b'{"a":\r{"id":3,"method":"tools/call"}\r}', None),
        (b'{"method":"ping"}{"method":"tools/call"}', None),
        (b'\xef\xbb\xbf{"method":"tools/call"}', None),
        (b'"tools/call"', None),
        (b'[[{"method":"tools/call"}]]', None),
        pytest.param(
            b'{"id":3,"method":"tools/call","a":' + b"[" * 99_999 + b"]" * 99_999 + b"}", 3, id="deep"
        ),
        (b'{"id":3,"method":"tools/call","params":["a"]}', 3),
        (b'{"id":3,"method":"tools/call","params":{"name":"a","arguments":"{}"}}', 3),
    ],
)
def test_a_call_that_cannot_be_read_never_reaches_the_server(tmp_path, text, id):
    passed, answer = Guard(HookClient(str(tmp_path)), name="a", default_name="").from_client(text + b"\n")
    assert (passed, json.loads(answer)["id"]) == (b"", id)
    assert b"cannot" in answer


@pytest.mark.parametrize("broken", [["false"], ["true"], ["/no/such/python"], ["echo", "[]"]])
def test_without_a_reply_from_the_hook_no_call_runs_and_no_result_is_shown(tmp_path, monkeypatch, broken):
    guard = Guard(HookClient(str(tmp_path)), name="a", default_name="")
    monkeypatch.setattr(hook_client, "_COMMAND", ["echo", "{}"])
    assert guard.from_client(line(call(1, "show"))) == (line(call(1, "show")), b"")
    monkeypatch.setattr(hook_client, "_COMMAND", broken)
    passed, answer = guard.from_client(line(call(2, "show")))
    assert passed == b"" and "gave no answer" in text_of(json.loads(answer))
    shown = guard.from_server(line({"id": 1, "result": {"content": [{"text": TOKEN}]}}))
    assert b"withholds" in shown and TOKEN.encode() not in shown


@pytest.mark.parametrize(("way", "status"), [("close", 0), ("vanish", 0), ("signal", 128 + signal.SIGTERM)])
def test_a_server_that_will_not_end_is_ended_with_its_client(project, way, status):
    client = Client(project, "--stubborn")
    client.send({"id": 2, "method": "never answered"} if way == "vanish" else {})
    client.ask(request(1, "ping"))
    if way == "signal":
        client.process.terminate()
    else:
        client.process.stdin.close()
    if way == "vanish":
        client.process.stdout.close()
    assert client.process.wait(30) == status
    assert not client.server_is_running()


def test_it_ends_with_the_status_of_its_server(project):
    client = Client(project)
    client.send({"exit": 7})
    assert client.process.wait(30) == 7
    missing = project.hdr("mcp", "--", "no-such-server")
    assert (missing.returncode, missing.stdout) == (2, "")
    assert "cannot start no-such-server" in missing.stderr


def test_it_ends_when_its_server_can_no_longer_answer(project):
    client = Client(project)
    client.send({"close": True})
    assert (client.process.wait(30), client.server_is_running()) == (0, False)


@pytest.mark.parametrize(
    ("program", "advice"),
    [("npx -y server", "separate words"), ("https://example.com/mcp", "at a URL"), ("~/server", "in full")],
)
def test_a_mistake_in_the_clients_settings_is_named(project, program, advice):
    done = project.hdr("--root", "~/project", "mcp", "--", program)
    assert (done.returncode, advice in done.stderr) == (2, True)


def test_the_doctor_is_content_with_the_proxy_alone(project):
    Client(project).close(line(call(1, "list_things")))
    [found] = project.hdr_json("doctor")["projects"]
    assert {each["id"]: each["is_problem"] for each in found["ailments"]}["only-mcp"] is False
    assert project.hdr("doctor").returncode == 0


def test_the_gate_sees_through_it(project, agent):
    project.policy(FROZEN_SPEC)
    assert agent.judge("hdr mcp -- rm spec/api.md").decision == "deny"
    assert agent.judge("hdr mcp --name a hdr off").decision != "pass"
    assert agent.judge("hdr mcp -- node server.js").decision == "pass"
