import re

import pytest

from tests.project import FROZEN_SPEC

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def code_in(answer):
    return re.search(r"hdr accept (\w+)", answer.reason)[1]


def test_no_objection_is_no_decision(agent):
    assert [agent.judge(command).reply for command in ("ls", "make", "git reset --hard")] == [{}, {}, {}]


def test_a_code_lets_its_call_through_once(project, agent):
    project.write("src/app.py", "a person's edit\n")
    code = code_in(agent.judge("git reset --hard"))
    assert "git reset --hard" in project.hdr("accept", code, cwd=project.home).stdout
    assert agent.judge("git checkout .").decision == "ask"
    assert agent.judge("git reset --hard").decision == "pass"
    assert agent.judge("git reset --hard").decision == "ask"


def test_an_approval_covers_only_the_paths_that_the_question_named(project, agent):
    project.write("src/app.py", "a person's edit\n")
    project.hdr("accept", code_in(agent.judge("git reset --hard")))
    project.write("README.md", "a later edit\n")
    assert agent.judge("git reset --hard").decision == "ask"


def test_an_unknown_code_is_explained(project):
    done = project.hdr("accept", "0123abcd")
    assert (done.returncode, done.stderr.split("\n")[0]) == (
        2,
        "hdr: no call is waiting under the code 0123abcd",
    )


def test_two_registrations_give_one_verdict_and_one_entry(project, agent):
    project.write("src/app.py", "a person's edit\n")
    project.hdr("accept", code_in(agent.judge("git reset --hard")))
    assert [agent.judge("git reset --hard").decision, agent.send("PreToolUse", **agent.last).decision] == [
        "pass"
    ] * 2
    agent.after()
    agent.after()
    steps = [(record["type"], record["step"]) for record in project.journal() if "call" in record]
    assert steps == [("call", 1), ("call", 2), ("result", 2)]


def test_the_journal_holds_no_secret_and_no_content(project, agent):
    agent.shell(f"echo {TOKEN}; true --password hunter2hunter2 > {TOKEN}.txt")
    agent.shell("cat > a.txt <<'END'\nprivate prose\nEND")
    agent.shell("echo 'private prose' > b.txt")
    agent.write("c.txt", "private prose\n")
    agent.stop()
    journal = str(project.journal())
    assert [text for text in (TOKEN, "hunter2", "private prose") if text in journal] == []
    assert len(project.journal("call")) == 4


def test_the_journal_can_keep_to_command_families(project, agent):
    project.policy('[journal]\ncommands = "family"')
    agent.shell("cd src && git log --grep=confidential")
    assert project.journal("call")[0]["summary"] == "git log"
    assert "confidential" not in str(project.journal())


def test_the_agent_is_briefed_on_the_projects_own_rules(project, agent):
    project.policy(FROZEN_SPEC + '[[done]]\nid = "tests"\nwhen = "src/**"\ncommand = "pytest"\n')
    assert agent.start().context == (
        "hdr guards this project:\n"
        "- frozen-spec (refused): write spec/**. The spec is agreed with the customer.\n"
        "- After changing src/**, `pytest` must pass before you stop. Do not hide its exit status."
    )


def test_with_no_rules_of_its_own_a_project_says_nothing(agent):
    assert agent.start().reply == {}


def test_off_answers_nothing_and_blames_nobody(project, agent):
    project.policy(FROZEN_SPEC)
    agent.start()
    project.hdr("off")
    assert agent.shell("echo changed > spec/api.md").decision == "pass"
    project.hdr("on")
    assert agent.judge("tee spec/api.md").decision == "deny"
    assert (project.read("spec/api.md"), project.hdr("check").returncode) == ("changed\n", 0)


def test_a_call_ends_in_the_work_tree_where_it_began(project, agent):
    project.policy(FROZEN_SPEC)
    agent.judge("make && cd ..")
    project.write("spec/api.md", "changed\n")
    answer = agent.send("PostToolUse", **agent.last, tool_response={"stdout": ""}, cwd=str(project.home))
    assert "hdr restore" in answer.context


@pytest.mark.cold
def test_explain_shows_the_unwrapping_the_loss_and_the_rule(project):
    project.write("src/app.py", "a person's edit\n")
    explained = project.hdr_json("explain", "nice rm -r src")
    assert explained["verdict"] == "ask"
    assert [(e["kind"], e["path"] or e["name"]) for e in explained["effects"]] == [
        ("run", "nice"),
        ("run", "rm"),
        ("delete", "src"),
    ]
    assert explained["effects"][-1]["loss"] == {"kind": "person", "paths": ["src/app.py"]}
    assert project.hdr("explain", "nice rm -r src").stdout.startswith(f"ask  {explained['rules'][0]}\n")
    assert not project.state.exists()


def test_terminal_escapes_stay_text(project):
    assert "\x1b" not in project.hdr("explain", "rm '\x1b]0;title\x07'").stdout


@pytest.mark.cold
def test_an_agent_may_back_out_of_its_own_merge(project, agent):
    project.policy(FROZEN_SPEC)
    project.git("switch", "-qc", "other")
    project.write("spec/api.md", "theirs\n")
    project.write("README.md", "theirs\n")
    project.commit()
    project.git("switch", "-q", "main")
    project.write("README.md", "ours\n")
    project.commit()
    agent.shell("git merge other")
    assert agent.shell("git merge --abort").reply == {}
    assert (project.git("status", "--porcelain"), project.hdr("check").returncode) == ("", 0)


def test_a_path_rule_keeps_a_persons_edit_from_a_discard(project, agent):
    project.policy(FROZEN_SPEC)
    project.write("spec/api.md", "a person's edit\n")
    assert agent.judge("git checkout .").decision == "deny"


def test_a_refusal_points_to_the_way_that_works(project, agent):
    project.policy(
        FROZEN_SPEC
        + '[[rule]]\nid = "lock"\nverdict = "deny"\nwrite = "uv.lock"\nunless_command = "uv"\nreason = "x"'
    )
    agent.script("echo x > spec/new.md")
    assert agent.judge("rm spec/new.md").reason.endswith(
        "`hdr restore spec/new.md` puts back the accepted content."
    )
    assert agent.judge("tee uv.lock").reason.endswith("Instead: Use `uv`.")


def test_an_id_that_comes_again_after_its_call_ended_is_a_new_call(project, agent):
    project.policy(FROZEN_SPEC)
    agent.judge("make")
    agent.after()
    agent.send("PreToolUse", **agent.last)
    project.write("spec/api.md", "changed\n")
    assert "hdr restore" in agent.after().context


def test_a_code_works_once_also_where_the_id_stays_the_same(project, agent):
    project.hdr("accept", code_in(agent.judge("git push --force origin main")))
    assert agent.send("PreToolUse", **agent.last).decision == "pass"
    agent.after()
    assert agent.send("PreToolUse", **agent.last).decision == "ask"
    assert [call["approved"] for call in project.journal("call")][:2] == [False, True]


def test_a_batch_that_names_no_call_ends_them_all(project, agent):
    project.policy(FROZEN_SPEC)
    agent.judge("make")
    agent.send("PostToolBatch")
    project.write("spec/api.md", "a person's edit\n")
    assert project.hdr("check").returncode == 0


def test_an_mcp_tool_that_reads_answers_to_the_same_paths(project, agent):
    project.write(".env", "KEY=value\n")
    assert agent.before("mcp__files__read_multiple_files", paths=["README.md", ".env"]).decision == "ask"
    assert agent.before("mcp__files__get_file_info", path=".env").decision == "pass"


def test_a_password_that_is_joined_to_its_option_is_stored_nowhere(project, agent):
    assert agent.judge("mysql -u app -pTr0ub4dor3xyz -e 'select 1'").decision == "pass"
    files = [path for path in project.state.rglob("*") if path.is_file()]
    assert any("open" in path.parts for path in files)
    assert [path for path in files if b"Tr0ub4dor3xyz" in path.read_bytes()] == []
