"""The agent's last message, from each harness's Stop event or transcript."""

import json

import pytest

from hdr.harnesses import adapter_of

BLOCKS = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "All done."}]
STOP = {"hook_event_name": "Stop", "cwd": "/"}


@pytest.mark.parametrize(
    "harness, payload",
    [
        ("claude", STOP | {"last_assistant_message": "All done."}),
        ("codex", STOP | {"last_assistant_message": "All done."}),
        ("gemini", {"hook_event_name": "AfterAgent", "prompt_response": "All done."}),
        ("opencode", {"hook": "session.idle", "last_message": "All done."}),
        ("pi", {"hook": "agent_before_settle", "event": {"content": BLOCKS}}),
    ],
)
def test_from_the_event(harness, payload):
    assert adapter_of(harness).decode(payload, {}).last_message == "All done."


@pytest.mark.parametrize(
    "harness, agents, persons",
    [
        ("claude", {"type": "assistant", "message": {"content": BLOCKS}}, {"type": "user"}),
        ("cursor", {"role": "assistant", "message": {"content": BLOCKS}}, {"role": "user"}),
        (
            "copilot",
            {"type": "assistant.message", "data": {"content": "All done."}},
            {"type": "user.message"},
        ),
    ],
)
def test_from_the_transcript(tmp_path, harness, agents, persons):
    transcript = tmp_path / "transcript.jsonl"

    def last_message():
        return adapter_of(harness).decode(STOP | {"transcript_path": str(transcript)}, {}).last_message

    assert last_message() == ""
    transcript.write_text(f'{json.dumps(persons)}\n{json.dumps(agents)}\n{{"type": "turn_ended"}}\n{{"cut')
    assert last_message() == "All done."
    transcript.write_text(f"{json.dumps(agents)}\n{json.dumps(persons)}\n")
    assert last_message() == ""


def test_geminis_earlier_words_of_the_turn_are_left_out(tmp_path):
    transcript = tmp_path / "transcript.jsonl"
    transcript.write_text(json.dumps({"type": "gemini", "content": "All done."}))
    payload = {"hook_event_name": "AfterAgent", "prompt_response": "They pass. Now the rest.\nAll done."}
    event = adapter_of("gemini").decode(payload | {"transcript_path": str(transcript)}, {})
    assert event.last_message == "All done."
