"""Loops, `[limits]`, and checks that are due before a command."""

import json

import pytest

from hdr.state.session import Session

TESTS_BEFORE_PUSH = '[[done]]\nid = "tests"\nwhen = ["src/**"]\ncommand = "make test"\nbefore = "git push"\n'


def told(agent, command, output="", status=0):
    assert agent.judge(command).decision == "pass"
    return agent.after(output, status).context


def test_the_agent_hears_once_of_a_loop_and_the_report_lists_it(project):
    agent = project.agent()
    heard = [told(agent, "cat status", f"timeout after 3.{number}s") for number in range(10)]
    assert [number for number, text in enumerate(heard, 1) if text] == [8]
    assert "`cat status` gave the same result 8 times" in heard[7]
    report = project.hdr_json("report")
    assert ([notice["kind"] for notice in report["notices"]], report["needs_you"]) == (["session.loop"], [])


def test_starting_the_same_subagent_again_and_again_is_a_loop(project):
    agent = project.agent()
    heard = [agent.before("Agent", prompt="Audit it.", description=f"try {n}").context for n in range(8)]
    assert "session.loop" in heard[-1] and not any(heard[:-1])


def test_a_policy_can_stop_a_loop_until_something_changes(project):
    project.policy('[verdicts]\n"session.loop" = "deny"')
    agent = project.agent()
    for _ in range(8):
        told(agent, "cat status")
    assert agent.judge("cat status").decision == "deny"
    agent.write("src/app.py", "x = 1\n")
    assert agent.judge("cat status").decision == "pass"


@pytest.mark.parametrize(
    ("command", "output"), [("sleep 5; cat status", "waiting"), ("cat status", "{} left")]
)
def test_polling_that_waits_and_a_result_that_changes_are_no_loop(project, command, output):
    agent = project.agent()
    assert not any(told(agent, command, output.format(number)) for number in range(9))


def test_past_a_limit_the_agent_can_only_look(project):
    project.policy("[limits]\ncalls = 2")
    agent = project.agent()
    answers = [agent.judge(command) for command in ("touch a", "touch b", "touch c", "ls", "git push")]
    assert [answer.decision for answer in answers] == ["pass", "pass", "ask", "pass", "ask"]
    assert "[limits] has calls = 2" in answers[2].reason


def test_subagents_are_limited_and_a_second_registration_counts_nothing(project):
    project.policy("[limits]\nsubagents = 1")
    agent = project.agent()
    assert agent.before("Agent", prompt="one").decision == "pass"
    assert agent.send("PreToolUse", **agent.last).decision == "pass"
    assert agent.before("Agent", prompt="two").decision == "ask"


def test_minutes_leave_out_the_pause_between_turns(project):
    project.policy("[limits]\nminutes = 5")
    agent = project.agent()

    def let_an_hour_pass():
        with (session := Session.of(project.workspace().state, "claude", "one")):
            session.data["seen"] -= 3600

    agent.stop()
    let_an_hour_pass()
    assert agent.judge("make").decision == "pass"
    let_an_hour_pass()
    agent.after()
    assert "minutes = 5" in agent.judge("make").reason


def test_raising_a_limit_waits_for_a_person(project):
    project.policy("[limits]\ncalls = 0")
    project.agent().start()
    project.write(".hdr/policy.toml", "version = 1\n[limits]\ncalls = 9\n")
    assert project.agent().judge("touch a").decision == "ask"
    assert "[limits] calls is raised or removed" in project.hdr("accept", "--policy").stdout


@pytest.mark.parametrize(("cost", "decision"), [(30, "ask"), (None, "pass")])
def test_a_cost_is_enforced_where_it_is_known_and_else_said_not_to_be(project, cost, decision):
    project.policy("[limits]\ncost_usd = 25")
    entries = [
        {"type": "assistant", "message": {"id": "m", "usage": {"input_tokens": 1, "output_tokens": 1}}}
    ]
    entries += [{"type": "cost-state", "totalCostUSD": cost}] if cost else []
    transcript = project.home / "transcript.jsonl"
    transcript.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    call = {"tool_name": "Bash", "tool_input": {"command": "touch a"}, "tool_use_id": "1"}
    answer = project.agent().send("PreToolUse", transcript_path=str(transcript), **call)
    assert answer.decision == decision
    assert ("is not enforced" in answer.notice) == (cost is None)
    assert ("is not enforced" in project.hdr("report").stdout) == (cost is None)


def test_a_check_is_due_before_a_push(project):
    project.policy(TESTS_BEFORE_PUSH)
    agent = project.agent()
    assert agent.judge("git push").decision == "pass"
    assert "this call changes src/app.py" in agent.judge("echo >> src/app.py; git push").reason
    agent.write("src/app.py", "x = 1\n")
    commands = ["git push", "make test; git push", "git push && make test", "make test && git push"]
    assert [agent.judge(command).decision for command in commands] == ["deny", "deny", "deny", "pass"]
    told(agent, "make test", status=2)
    assert "`make test` failed" in agent.judge("git push").reason
    told(agent, "make test")
    assert agent.judge("git commit -qam x && git push").decision == "pass"
