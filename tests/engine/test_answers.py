"""A person sees what a stopped call proposed, and answers it: once, for a while, or with no."""

import json
import re
import time

import pytest

ASK_FIRST = '[[rule]]\nid = "ask-first"\nverdict = "ask"\nwrite = ["spec/**"]\nreason = "Shared."\n'
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture(autouse=True)
def policy(project):
    project.policy(ASK_FIRST)


def code_of(answer):
    return re.search(r"hdr accept (\w+)", answer.reason)[1]


def questions(project):
    return [need["subject"] for need in project.hdr_json("report")["needs_you"] if need["kind"] == "question"]


def test_a_stopped_edit_can_be_seen_without_its_secrets(project, agent):
    agent.write("spec/api.md", f"<b>Another interface.</b>\ntoken = {TOKEN}\n")
    shown = project.hdr("diff", "1")
    assert "-The agreed interface.\n+<b>Another interface.</b>\n" in shown.stdout
    assert "Step 1 was stopped" in shown.stderr
    assert project.run("git", "apply", "--check", stdin=shown.stdout).returncode == 0
    project.hdr("report", "--html", "../page.html")
    assert "+&lt;b&gt;Another interface." in project.read("../page.html")
    stored = b"".join(path.read_bytes() for path in project.state.rglob("*") if path.is_file())
    assert TOKEN.encode() not in stored


def test_a_stopped_command_shows_what_it_would_remove(project, agent):
    agent.judge("rm spec/api.md; sed -i s/a/b/ spec/draft.md")
    shown = project.hdr_json("diff", "1")
    assert shown["proposed"].startswith("rm spec/api.md") and "-The agreed interface." in shown["patch"]
    assert shown["left_out"] == {"spec/draft.md": "its new content is known only when the call runs"}


def test_an_agent_hears_in_a_later_session_why_it_was_declined(project, agent):
    code = code_of(agent.judge("git push --force origin main"))
    assert "hears your reason" in project.hdr("decline", code, "--why", "Others build on main.").stdout
    assert questions(project) == []

    later = project.agent("two")
    again = later.judge("git push -f origin main 2>&1 | tail -1")
    assert again.decision == "deny" and "Others build on main." in again.reason
    assert questions(project) == []
    project.hdr("accept", code_of(again))
    assert later.judge("git push -f origin main 2>&1 | tail -1").decision == "pass"


def test_another_edit_of_a_declined_file_is_asked_about_with_the_reason(project, agent):
    project.hdr("decline", code_of(agent.write("spec/api.md", "One.\n")), "--why", "It is signed.")
    assert agent.write("spec/api.md", "One.\n").decision == "deny"
    other = agent.write("spec/api.md", "Two.\n")
    assert other.decision == "ask" and "It is signed." in other.context


def test_an_approval_for_a_while_covers_those_paths_by_any_tool_until_it_ends(project, agent):
    code = code_of(agent.write("spec/api.md", "One.\n"))
    agent.judge("echo more >> spec/api.md")
    assert "in any spelling" in project.hdr("accept", code, "--for", "2h").stdout
    assert questions(project) == []

    later = project.agent("two")
    assert later.shell("sed -i s/agreed/new/ spec/api.md").decision == "pass"
    assert later.judge("echo x > spec/api.md; echo x > spec/draft.md").decision == "ask"
    assert project.hdr("check").returncode == 0
    assert "Allowed for a while" in project.hdr("report").stdout

    (file,) = project.state.glob("trees/*/answers.json")
    stored = json.loads(file.read_text())
    stored["answers"][0]["until"] = time.time() - 1
    file.write_text(json.dumps(stored))
    assert later.judge("echo x > spec/api.md").decision == "ask"


@pytest.mark.parametrize(
    ("approved", "alike", "others"),
    [
        (
            "git push --force origin main",
            ["git push -f origin HEAD:main", "cd src && git push origin +main"],
            ["git push -f origin other", "git push -f backup main"],
        ),
        (
            "kubectl delete namespace a --context=test",
            ["sudo kubectl delete namespace a --context test --force 2>&1 | tail"],
            ["kubectl delete namespace b --context=test", "kubectl delete namespace a --context=test --all"],
        ),
        ("terraform destroy", ["terraform destroy -auto-approve"], ["cd src && terraform destroy"]),
    ],
)
def test_an_approval_for_a_while_covers_a_command_in_any_spelling(project, agent, approved, alike, others):
    code = code_of(agent.judge(approved))
    project.hdr("accept", code, "--for", "1h30m")
    verdicts = [agent.judge(command).decision for command in (*alike, *others)]
    assert verdicts == ["pass"] * len(alike) + ["ask"] * len(others)
    project.hdr("decline", code)
    assert agent.judge(approved).decision == "deny"


def test_a_question_leaves_the_list_when_the_agent_got_there_another_way(project, agent):
    project.write("src/app.py", "A person's edit.\n")
    agent.judge("git checkout -- src/app.py")
    agent.judge("rm spec/draft.md")
    assert len(questions(project)) == 2
    agent.shell("git commit -qam Keep")
    assert questions(project) == ["rm spec/draft.md"]


def test_a_forced_push_waits_no_longer_once_the_branch_is_pushed(project, agent):
    project.git("init", "--bare", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    agent.judge("git push --force origin main")
    assert len(questions(project)) == 1
    agent.shell("git push -q origin main")
    assert questions(project) == []


@pytest.mark.parametrize(("response", "waits"), [("The user doesn't want to proceed.", 0), ("hdr needs", 1)])
def test_a_question_leaves_the_list_only_if_a_person_refused_it_at_the_prompt(
    project, agent, response, waits
):
    agent.judge("rm spec/draft.md")
    agent.send("PostToolBatch", tool_calls=[agent.last | {"tool_response": response}])
    assert len(questions(project)) == waits


def test_answers_are_out_of_an_agents_reach(project, agent):
    code = code_of(agent.judge("rm spec/draft.md"))
    for command in (f"decline {code}", f"accept {code} --for 2h"):
        assert agent.judge(f"hdr {command}").decision == "deny"
        assert project.hdr(*command.split(), env={"CLAUDECODE": "1"}).returncode == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("accept 0123abcd --for soon", "does not understand"),
        ("accept 0123abcd --for 99d", "more than 30 days"),
        ("accept spec/api.md --for 2h", "goes with a CODE"),
        ("decline 0123abcd", "no call is waiting"),
    ],
)
def test_a_mistaken_answer_names_the_cause(project, words, cause):
    done = project.hdr(*words.split())
    assert done.returncode == 2 and cause in done.stderr


def test_the_report_says_how_long_an_approval_lasts_and_shows_only_real_changes(project, agent):
    project.write("../Documents/letter.txt", "Dear all\n")
    project.write("Makefile", "clean:\n\trm -rf build ~/Documents\n")
    project.commit()
    assert agent.judge("make clean").decision == "ask"
    assert "let it through until the script changes" in project.hdr("report").stdout
    shown = project.hdr("diff", "1", "--name-status").stdout
    assert ("Documents" in shown, "build" in shown) == (True, False)
