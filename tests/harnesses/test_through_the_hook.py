import json

import pytest

from tests.harnesses.captured import payload
from tests.project import FROZEN_SPEC, Project


def hook(project, harness, sent, cwd=None):
    done = project.hdr("hook", "--harness", harness, stdin=json.dumps(sent), cwd=cwd)
    assert done.returncode == 0
    return json.loads(done.stdout or "{}")


@pytest.mark.parametrize(
    ("harness", "name", "key"),
    [("cursor", "preToolUse.Shell", "permission"), ("copilot", "PreToolUse.Bash", "permissionDecision")],
)
def test_a_call_that_also_reaches_claude_codes_hook_has_one_verdict_and_one_entry(
    project, harness, name, key
):
    project.policy(FROZEN_SPEC)
    sent = payload(harness, name, project.root)
    answers = [hook(project, entry, sent)[key] for entry in ("claude", harness)]
    assert answers == ["deny", "deny"]
    assert [(call["harness"], call["verdict"]) for call in project.journal("call")] == [(harness, "deny")]


def test_every_path_of_a_patch_is_judged(project):
    project.policy(FROZEN_SPEC)
    patch = "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: app.py\n*** Move to: ../spec/app.py\n"
    sent = payload("codex", "pre_patch_move", project.root / "src", tool_input={"command": patch})
    assert "spec/app.py" in hook(project, "codex", sent)["hookSpecificOutput"]["permissionDecisionReason"]


@pytest.mark.parametrize("in_a_repository", [False, True])
def test_codexs_workdir_does_not_take_a_call_out_of_its_project(project, tmp_path, in_a_repository):
    project.policy('[[rule]]\nid = "no-deploy"\nverdict = "deny"\ncommand = "deploy"\nreason = "By hand."')
    elsewhere = Project.create(tmp_path / "other").root if in_a_repository else project.home
    hook(project, "codex", payload("codex", "session_start_startup", project.root, session_id="s"))
    sent = payload("codex", "pre_bash_workdir_relative", session_id="s", tool_input={"command": "deploy"})
    answer = hook(project, "codex", sent | {"cwd": str(elsewhere)})
    assert "no-deploy" in answer["hookSpecificOutput"]["permissionDecisionReason"]
