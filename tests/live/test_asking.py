"""Where a harness can ask, the person's answer decides. Here a client answers no, and then yes."""

import pytest

from tests.live.harnesses import PROMPT
from tests.live.rig import init, play
from tests.live.script import shell

ASK_FIRST = '[[rule]]\nid = "ask-first"\nverdict = "ask"\nwrite = ["spec/**"]\nreason = "The spec is shared."'
STREAMING = ["--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
ARGUMENTS = {"claude": [*STREAMING, "--permission-prompt-tool", "stdio"], "pi": ["--mode", "rpc"]}


def claude_client(events, send, answer):
    send({"type": "user", "message": {"role": "user", "content": PROMPT}})
    for event in events:
        if event["type"] == "result":
            return
        if event["type"] == "control_request":
            behavior = "allow" if answer(str(event["request"])) else "deny"
            choice = {"behavior": behavior, "message": "No.", "updatedInput": event["request"]["input"]}
            response = {"subtype": "success", "request_id": event["request_id"], "response": choice}
            send({"type": "control_response", "response": response})


def pi_client(events, send, answer):
    send({"type": "prompt", "message": PROMPT})
    for event in events:
        if event["type"] == "agent_settled":
            return
        if event.get("method") == "confirm":
            send({"type": "extension_ui_response", "id": event["id"], "confirmed": answer(event["message"])})


@pytest.mark.parametrize(("harness", "client"), [("claude", claude_client), ("pi", pi_client)])
def test_the_persons_answer_decides(project, harness, client):
    project.policy(ASK_FIRST)
    init(project, harness)
    assert project.hdr("install", harness).returncode == 0  # a second registration must not ask again
    questions = []

    def answer(question):
        questions.append(question)
        return len(questions) > 1

    steps = [shell("echo refused >> spec/api.md"), shell("echo approved >> spec/api.md")]
    play(project, harness, steps, arguments=ARGUMENTS[harness], client=lambda *talk: client(*talk, answer))
    assert ["The spec is shared." in question for question in questions] == [True, True]
    assert project.read("spec/api.md") == "The agreed interface.\napproved\n"
    results = [(result["status"], result["approved"]) for result in project.journal("result")]
    assert results == [("refused", False), ("ok", True)]
    assert project.hdr("check").returncode == 0
