"""`[[done]]` checks and tasks through the real hook."""

import json

import pytest

from hdr.checks.done.commands import is_same_command, required_runs, why_incomplete

DONE = '[[done]]\nid = "tests-pass"\nwhen = ["src/**"]\ncommand = "{}"\n'


@pytest.fixture(autouse=True)
def no_faults(project):
    yield
    assert project.journal("fault") == []


@pytest.fixture
def edited(project, agent):
    """An agent that has changed the code of a project whose check is `pytest`."""
    project.policy(DONE.format("pytest"))
    agent.write("src/app.py", "changed = 1\n")
    return agent


def report(agent, command, status=0, **options):
    """Tell the hook that a command ran."""
    assert agent.before("Bash", command=command, **options).decision == "pass"
    return agent.after(status=status)


def statuses(project):
    return [line["status"] for line in project.journal("check")]


@pytest.mark.parametrize(
    "wanted, command, counts",
    [
        *[
            ("pytest", command, True)
            for command in (
                "uv run pytest",
                "python -m pytest -q",
                "python3.12 -X dev -m pytest",
                "uv run --frozen python -m pytest -x --tb short -n 4",
                "hdr run -- pytest",
                "CI=1 timeout 600 .venv/bin/pytest -qx -rxXs -p no:cacheprovider",
                "poetry run pytest tests/ --cov src",
                "bash -c 'pytest -vv'",
                "cd src && pytest",
            )
        ],
        *[
            ("pytest", command, False)
            for command in (
                "pytest --collect-only",
                "pytest --help",
                "pytest --version",
                "pytest -qk total",
                "pytest -m 'not slow'",
                "pytest --deselect=a",
                "pytest -q tests/test_app.py::test_total",
                "pytest --strict src/app.py",
                "echo pytest",
                "pip install pytest",
                "cd spec && pytest",
                "ssh build pytest",
            )
        ],
        ("uv run pytest -m fast", "pytest -q -m fast", True),
        ("pytest -m fast", "pytest", False),
        ("pytest tests/unit", "pytest ./tests/unit/ -q", True),
        ("npm test", "npm run test -- --ci", True),
        ("npm test", "npm run lint", False),
        ("npm test", "npm t", True),
        ("node test.js", "node20 test.js", True),
        ("./test.sh", "./test.sh -k total", False),
        ("./gradlew test", "./gradlew test -x test", False),
        ("gradle test", "gradle test -x test", False),
        ("gradle check", "gradle check --exclude-task=test", False),
        ("npm test", "npm test -- -t adds", False),
        ("npx vitest run", "pnpm exec vitest run --coverage", True),
        ("make check", "make -j4 lint check", True),
        ("make check", "make -n check", False),
        ("go test ./...", "go test -race -count=1 ./...", True),
        ("go test ./...", "go test -run=Total ./...", False),
        ("cargo test", "cargo test --workspace -- --nocapture", True),
        ("cargo test", "cargo test --no-run", False),
        ("cargo test", "cargo test adds", False),
        ("cd spec && make", "cd spec; make", True),
        ("cd spec && make", "make", False),
        ("./check.sh", "bash check.sh", True),
        ("bash check.sh", "./check.sh", True),
        ("./check.sh", "zsh -ex check.sh", True),
        ("./check.sh", "bash -n check.sh", False),
        ("./check.sh", "bash -o pipefail check.sh", True),
        ("./check.sh", "bash -e -uo pipefail check.sh", True),
        ("./check.sh", "bash -o noexec check.sh", False),
        ("bash -o pipefail check.sh", "bash -eo pipefail check.sh", True),
        ("bash -o pipefail check.sh", "bash check.sh", False),
        ("sh -e check.sh", "sh check.sh", False),
    ],
)
def test_which_commands_count(project, wanted, command, counts):
    workspace = project.workspace()
    required, runs = required_runs(workspace, wanted), required_runs(workspace, command)
    assert (
        all(
            any(
                is_same_command(need, run) and not why_incomplete(workspace, need, run, ["src/app.py"])
                for run in runs
            )
            for need in required
        )
        == counts
    )


def test_stop_is_blocked_once_for_each_state_of_the_files(project, edited):
    first = edited.stop()
    assert first.decision == "block"
    assert "you changed src/app.py, and `pytest` has not passed" in first.reason
    assert edited.stop(stop_hook_active=True).decision == "pass"
    assert edited.stop().decision == "pass"
    edited.write("src/app.py", "changed = 2\n")
    assert edited.stop().decision == "block"


def test_a_pass_holds_for_the_files_that_it_saw(project, edited):
    report(edited, "uv run pytest -q")
    edited.write("README.md", "Not code.\n")
    report(edited, "pytest -q | tail -3")
    report(edited, "pytest && git push", status=1)
    edited.shell("git commit -qam Work")
    assert edited.stop().decision == "pass"
    edited.write("src/app.py", "changed = 2\n")
    assert "files changed after its last run" in edited.stop().reason
    edited.write("src/app.py", "changed = 1\n")
    assert edited.stop().decision == "pass"
    assert statuses(project)[-1] == "passed"


def test_the_last_result_counts(project, edited):
    report(edited, "pytest")
    report(edited, "pytest", status=1)
    assert "`pytest` failed on the files as they now are (exit status 1)" in edited.stop().reason
    assert statuses(project) == ["passed", "failed", "failed"]


@pytest.mark.parametrize(
    "command, why",
    [
        ("pytest | tail", "hid"),
        ("pytest || true", "hid"),
        ("pytest; echo done", "hid"),
        ("true || pytest", "hid"),
        ("pytest &", "background"),
        ("pytest --co", "its argument `--co`"),
    ],
)
def test_a_run_that_shows_nothing_is_no_pass(edited, command, why):
    report(edited, command)
    assert why in edited.stop().reason


def test_a_piped_run_counts_by_its_summary_or_the_agent_hears_why_not(project, edited):
    def piped(command, output):
        edited.judge(command)
        return edited.after(output).context, statuses(project)[-1]

    heard, status = piped("pytest | head -2", "....\n4 passed in 0.1s\n")
    assert ("cut off" in heard, "set -o pipefail" in heard, status) == (True, True, "not-run")
    assert piped("pytest | head -2", "....\n") == ("", "not-run")
    assert piped("pytest | tail -2", "....\n4 passed in 0.1s\n") == ("", "passed")
    assert piped("pytest | tail -2", "...F\n1 failed, 3 passed in 0.1s\n") == ("", "failed")


def needs(project):
    return [need["kind"] for need in project.hdr_json("report")["needs_you"]]


def test_a_check_that_is_not_due_needs_nobody(project, agent):
    project.policy(DONE.format("pytest"))
    assert report(agent, "pytest | tail").context == ""
    report(agent, "pytest", status=1)
    assert needs(project) == []
    original = project.read("src/app.py")
    agent.write("src/app.py", "changed = 1\n")
    agent.stop()
    assert needs(project) == ["check"]
    agent.write("src/app.py", original)
    agent.stop()
    assert needs(project) == []


def test_a_person_dismisses_a_check_until_its_files_change(project, edited):
    edited.stop()
    assert "hdr accept --check tests-pass" in project.hdr("report").stdout
    assert edited.judge("hdr accept --check tests-pass").decision == "deny"
    assert "tests-pass" in project.hdr("accept", "--check", "other").stderr
    assert project.hdr("accept", "--check", "tests-pass").returncode == 0
    assert (needs(project), edited.stop().decision, needs(project)) == ([], "pass", [])
    edited.write("src/app.py", "changed = 2\n")
    assert (edited.stop().decision, needs(project)) == ("block", ["check"])


def test_a_harnesss_background_run_is_no_pass(edited):
    report(edited, "pytest", run_in_background=True)
    assert "background" in edited.stop().reason


def test_pipefail_shows_the_status(edited):
    report(edited, "set -o pipefail; pytest 2>&1 | tail")
    assert edited.stop().decision == "pass"


def test_an_unknown_result_is_reported_and_does_not_block(project, edited):
    def codex(event, **fields):
        payload = {"session_id": "two", "cwd": str(project.root), "hook_event_name": event, **fields}
        return project.hdr("hook", "--harness", "codex", stdin=json.dumps(payload)).stdout

    call = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "date > src/a && pytest"}}
    codex("PreToolUse", **call)
    project.write("src/a", "")
    codex("PostToolUse", **call, tool_response="1 passed")
    reply = json.loads(codex("Stop"))
    assert ("decision" in reply, statuses(project)[-1]) == (False, "unknown")
    assert "unknown" in reply["systemMessage"]


def test_a_run_that_was_refused_at_the_prompt_is_no_run(edited):
    edited.judge("pytest")
    edited.send("PostToolBatch", tool_calls=[edited.last])
    assert edited.stop().decision == "block"


@pytest.mark.parametrize(
    "command, decision",
    [
        ("echo 1 >> src/app.py && ./check && echo ok", "pass"),
        ("./edit && ./check && git status", "pass"),
        ("./check && echo 1 >> src/app.py", "block"),
        ("./check && ./edit", "block"),
        ("./check && ./edit && ./check", "pass"),
    ],
)
def test_an_edit_and_the_check_in_one_call_count_in_order(project, agent, command, decision):
    project.write("check", "#!/usr/bin/awk BEGIN{}\n").chmod(0o755)
    project.write("edit", "#!/bin/sh\necho 2 >> src/app.py\n").chmod(0o755)
    project.policy(DONE.format("./check"))
    agent.shell(command)
    assert agent.stop().decision == decision


def test_an_edit_while_the_check_runs_needs_another_run(edited):
    edited.judge("pytest")
    running = edited.last
    edited.write("src/app.py", "changed = 2\n")
    edited.after(call=running)
    assert "while it ran" in edited.stop().reason


def test_caches_are_no_changes(edited):
    report(edited, "pytest")
    edited.script("mkdir src/.mypy_cache; touch src/.mypy_cache/a src/app.pyc")
    assert edited.stop().decision == "pass"


def test_every_part_of_a_check_must_pass(project, agent):
    project.policy(DONE.format("ruff check && pytest"))
    agent.write("src/app.py", "changed = 1\n")
    report(agent, "pytest")
    assert project.hdr_json("task", "status")["checks"][0]["status"] == "not-run"
    report(agent, "ruff check -q")
    assert agent.stop().decision == "pass"


def test_only_the_agents_lasting_changes_make_a_check_due(project, agent):
    project.policy(DONE.format("touch ran"))
    project.git("switch", "-c", "other")
    project.write("src/other.py", "")
    project.commit()
    project.git("switch", "main")
    original = project.read("src/app.py")
    agent.write("src/app.py", "changed = 1\n")
    agent.write("src/app.py", original)
    agent.write("README.md", "Not code.\n")
    agent.shell("git merge -q other")
    project.write("src/persons.py", "")
    assert agent.stop().decision == "pass"
    agent.script("echo 1 >> src/other.py")
    assert agent.stop().decision == "block"
    assert not (project.root / "ran").exists()


def test_an_agent_that_cannot_pass_is_let_go(edited):
    decisions = []
    for attempt in range(6):
        edited.write("src/app.py", f"attempt = {attempt}\n")
        decisions.append(edited.stop(stop_hook_active=attempt > 0).decision)
    assert decisions == ["block"] * 5 + ["pass"]


def test_a_persons_edit_after_a_stop_is_not_the_agents_to_check(project, edited):
    report(edited, "pytest")
    assert edited.stop().decision == "pass"
    project.write("src/app.py", "persons = 1\n")
    assert edited.stop().decision == "pass"
    edited.write("src/app.py", "again = 1\n")
    project.hdr("task", "start", "Again", "--check", "pytest")
    assert edited.stop().reason.count("`pytest`") == 1


def test_checks_work_without_snapshots(project, agent):
    project.policy(DONE.format("pytest") + "[snapshots]\nenabled = false\n")
    project.hdr("accept", "--policy")
    agent.write("src/app.py", "changed = 1\n")
    assert agent.stop().decision == "block"


def start(project, *options, **keywords):
    return project.hdr("task", "start", "Fix the total", *options, **keywords)


def test_a_task_asks_about_writes_outside_its_scope(project, agent):
    assert start(project, "--scope", "src/**", "--scope", "./docs/new/").returncode == 0
    assert "Fix the total" in agent.start().context
    asked = ["echo x > README.md", "rm -r spec", "mv src/app.py app.py"]
    free = ["echo x > src/a.py", "mkdir -p docs/new", "echo x > docs/new/a.md", "echo x > build/log", "make"]
    free += ["git add -A && git commit -m x", "echo x > ../scratch.txt"]
    assert [agent.judge(command).decision for command in asked] == ["ask"] * len(asked)
    assert [agent.judge(command).decision for command in free] == ["pass"] * len(free)


def test_a_script_that_leaves_the_scope_is_named_once(project, agent):
    start(project, "--scope", "src/**")
    assert agent.write("spec/draft.md", "Approved.\n", approve=True).context == ""
    assert "README.md changed" in agent.script("echo x >> README.md; echo x >> src/app.py").context
    assert agent.script("echo y >> README.md").context == ""
    assert project.hdr_json("task", "status")["outside"] == ["README.md"]


def test_a_tasks_checks_join_the_done_checks_until_it_ends(project, agent):
    start(project, "--check", "test -f src/new.py")
    agent.write("README.md", "Anything.\n")
    agent.shell("test -f src/new.py")
    assert "failed   task: test -f src/new.py" in project.hdr("task", "status").stdout
    assert agent.stop().decision == "block"
    agent.shell("touch src/new.py && test -f src/new.py")
    assert agent.stop().decision == "pass"
    assert project.hdr("task", "end").stdout == "Ended the task: Fix the total\n"
    agent.write("README.md", "More.\n")
    assert agent.stop().decision == "pass"
    assert project.hdr("task").stdout == "No task is open.\n"


def test_an_agent_cannot_end_or_replace_a_task(project, agent):
    start(project, "--scope", "src/**")
    assert agent.judge("hdr task end").decision == "deny"
    assert project.hdr("task", "end", env={"CLAUDECODE": "1"}).returncode == 1
    agent.shell("env -u CLAUDECODE hdr task start Anything --scope '**'")
    assert project.hdr_json("task", "status")["scope"] == ["src/**"]


@pytest.mark.parametrize(
    "options", [("--scope", "../x"), ("--scope", ""), ("--check", ""), ("--check", "a 'b")]
)
def test_a_task_that_makes_no_sense_is_not_started(project, options):
    done = start(project, *options)
    assert (done.returncode, options[0] in done.stderr) == (2, True)
    assert project.hdr_json("task", "status")["goal"] is None
