"""`hdr review` in a real terminal. Sessions are played through the real hook."""

import re

import pytest

from tests.live.terminal import Terminal
from tests.project import FILES, FROZEN_SPEC, HDR, Project

SCHEMA_RULE = """
[[rule]]
id = "schema"
verdict = "ask"
write = ["db/**"]
reason = "The schema is shared."
"""
PASSWORD = "Zq8rT2mVx91LpWs"
TOKEN = "ghp_" + "u8Kq2ZrT5mVx91LpWs3NbYc7HdJf4GaE6oRi"


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path, FILES | {"db/schema.sql": "create table a (id int);\n"})
    project.policy(FROZEN_SPEC + SCHEMA_RULE)
    return project


def review(project, *arguments, **options):
    return Terminal(project, HDR, "review", *arguments, **options)


def answer(terminal, key, *plan, typed=None):
    terminal.press(key)
    terminal.wait_for("Plan:", "esc cancel", *plan)
    if typed:
        terminal.type(typed)
    terminal.press("Enter")


def test_approving_lets_the_call_through_once(project, agent):
    assert agent.write("db/schema.sql", "create table b (id int);\n").decision == "ask"
    with review(project) as terminal:
        terminal.wait_for("1 thing needs you", "The schema is shared.", "+create table b (id int);")
        terminal.press("a")
        terminal.wait_for("Let this call through once", "-create table a (id int);")
        terminal.press("Escape")
        terminal.wait_for("1 thing needs you", without=["Plan:"])
        assert len(project.hdr_json("report")["needs_you"]) == 1
        answer(terminal, "a")
        terminal.wait_for("Approved once", "Nothing needs you")
        terminal.press("q")
        terminal.wait_for("Approved once: Write db/schema.sql", "exit status 0")
    assert agent.write("db/schema.sql", "create table b (id int);\n").decision == "pass"
    assert agent.write("db/schema.sql", "create table c (id int);\n").decision == "ask"


def test_approving_for_a_while_covers_other_edits_and_a_bad_span_can_be_corrected(project, agent):
    agent.write("db/schema.sql", "b\n")
    with review(project) as terminal:
        terminal.wait_for("1 thing needs you")
        answer(terminal, "w", "The rule schema will not ask about db/schema.sql", typed="soon")
        terminal.wait_for("'soon'", "Give a span")
        terminal.press("C-u")
        terminal.type("30m")
        terminal.press("Enter")
        terminal.wait_for("Approved until", "Nothing needs you")
    assert [agent.write("db/schema.sql", text).decision for text in "cd"] == ["pass", "pass"]
    assert agent.write("db/other.sql", "e").decision == "ask"


def test_a_later_session_hears_why_a_call_was_declined(project, agent):
    agent.shell("git push --force origin main")
    with review(project) as terminal:
        terminal.wait_for("1 thing needs you")
        terminal.type("dquit that; ask Yuna")  # without waiting for the plan
        terminal.wait_for("Say no to this call", "git push --force origin main", "quit that; ask Yuna")
        terminal.press("Enter")
        terminal.wait_for("Declined", "Nothing needs you")
    retry = project.agent("two").judge("git push -f origin main")
    assert retry.decision == "deny" and "quit that; ask Yuna" in retry.reason


def test_restoring_and_keeping_close_findings(project, agent):
    agent.script("echo changed > spec/api.md")
    agent.script("echo kept > spec/draft.md")
    with review(project) as terminal:
        terminal.wait_for("1 thing needs you", "-The agreed interface.", "+changed", "+kept")
        terminal.press("Enter")
        terminal.wait_for("2 files", "> M api.md")
        answer(terminal, "r", "Put spec/api.md back", "+The agreed interface.")
        terminal.wait_for("Restored spec/api.md", "> M draft.md", "+kept")
        answer(terminal, "k", "Keep the changes to spec/draft.md")
        terminal.wait_for("Accepted spec/draft.md")
        terminal.press("Escape")
        terminal.wait_for("Nothing needs you")
    assert (project.read("spec/api.md"), project.read("spec/draft.md")) == (FILES["spec/api.md"], "kept\n")
    assert agent.stop().decision == "pass"


def test_a_plan_that_is_out_of_date_is_shown_again_and_not_carried_out(project, agent):
    agent.script("echo first > spec/api.md")
    with review(project) as terminal:
        terminal.wait_for("1 thing needs you")
        terminal.press("k")
        terminal.wait_for("Plan: keep", "+first")
        agent.script("echo second > spec/api.md")
        terminal.press("Enter")
        terminal.wait_for("Something changed while you read the plan", "+second")
    assert [need["kind"] for need in project.hdr_json("report")["needs_you"]] == ["finding"]


def test_undoing_a_file_a_step_and_a_session(project, agent):
    agent.write("README.md", "# New\n")
    agent.shell("echo a > a.txt; echo b > b.txt; echo c > c.txt")
    with review(project) as terminal:
        terminal.wait_for("Nothing needs you", "enter steps")
        terminal.press("Enter")
        terminal.wait_for("2 steps", "enter files")
        terminal.press("Enter")
        terminal.wait_for("3 files", "A b.txt")
        terminal.press("Down")
        answer(terminal, "u", "remove  b.txt")
        terminal.wait_for("Changed 1 file, as step 3")
        assert sorted(path.name for path in project.root.glob("*.txt")) == ["a.txt", "c.txt"]
        terminal.press("Left")
        terminal.wait_for("3 steps", "> 2 echo a")
        answer(terminal, "u", "remove  a.txt", "remove  c.txt")
        terminal.wait_for("Changed 2 files, as step 4")
        assert (list(project.root.glob("*.txt")), project.read("README.md")) == ([], "# New\n")
        terminal.press("u")
        terminal.wait_for("already as they were", "esc back")
        terminal.press("Enter")
        terminal.wait_for("4 steps")
        terminal.press("Left")
        terminal.wait_for("undo the session")
        answer(terminal, "u", "restore README.md")
        terminal.wait_for("Changed 1 file, as step 5")
    assert project.git("status", "--short") == ""


def test_lost_work_comes_back_with_one_key(project, agent):
    project.write("notes.txt", "mine\n")
    agent.script("rm notes.txt")
    with review(project) as terminal:
        terminal.wait_for("Work that no commit holds is gone", "-mine")
        answer(terminal, "u", "restore notes.txt")
        terminal.wait_for("Nothing needs you")
    assert project.read("notes.txt") == "mine\n"


def test_running_sessions_of_every_project_update_live(project, agent):
    other = Project(project.home / "other", project.home)
    other.root.mkdir()
    other.git("init", "-q")
    agent.shell("ls")
    with review(project, "--all", size=(140, 40)) as terminal:
        terminal.wait_for("Nothing needs you", "running, step 1")
        other.write("notes.txt", "mine\n")
        assert other.agent("two").shell("rm notes.txt").decision != "pass"
        terminal.wait_for("1 thing needs you", "other: Asked for your approval")
        answer(terminal, "a", "rm notes.txt")
        terminal.wait_for("Nothing needs you")
        agent.shell("ls src")
        terminal.wait_for("project: running, step 2")
    assert other.agent("three").judge("rm notes.txt").decision == "pass"


def test_an_error_is_shown_and_the_view_goes_on(project, agent):
    agent.write("db/schema.sql", "b\n")
    with review(project) as terminal:
        terminal.wait_for("1 thing needs you")
        terminal.press("a")
        terminal.wait_for("esc cancel")
        for path in (project.state / "asks").iterdir():
            path.unlink()
        terminal.press("Enter")
        terminal.wait_for("no call is waiting under the code")
        terminal.press("Escape")
        terminal.wait_for("Sessions")
        terminal.press("C-r")
        terminal.wait_for("Nothing needs you", without=["exit status"])


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}])
def test_hostile_text_stays_text_and_no_secret_is_drawn(project, agent, env):
    hostile = "[bold red]x[/] [@click=app.quit]y \x1b]2;owned\x07\x1b[2J"
    agent.send("UserPromptSubmit", prompt=f"Go {hostile} {TOKEN} {PASSWORD}")
    project.write("message", f"Add {hostile} {TOKEN}")
    agent.shell("git commit -q --allow-empty -F message")
    agent.write("[red]a\x1b]2;owned\x07.txt", f"{hostile}\n{TOKEN}\n{PASSWORD}\nvisible\n")
    agent.script(f"echo {PASSWORD} visible > spec/api.md")
    agent.write("db/schema.sql", f"{hostile} {TOKEN} {PASSWORD} visible\n")
    # The password becomes known only after the journal has it.
    project.write(".env", f"DB_PASSWORD={PASSWORD}\n")
    raw = project.home / "output"
    with review(project, size=(200, 80), env=env) as terminal:
        terminal.tmux("pipe-pane", f"cat > {raw}")
        terminal.press("C-r")
        terminal.wait_for("things need you", "+[hdr-masked:env-value] visible")
        for _ in project.hdr_json("report")["needs_you"]:
            screen = terminal.wait_for(without=["Reading"])
            terminal.press("Down")
            terminal.wait_for(without=[screen])
        shown = "[bold red]x[/] [@click=app.quit]y"
        terminal.wait_for(f"Go {shown}", f"Add {shown}", f"+{shown}", "[red]a\\x1b]2;owned\\x07.txt")
        assert re.search(r"\x1b\[(\d;)*7m(\x1b\[\d+m)*> ", terminal.screen(styles=True))  # reverse video
        terminal.press("u")
        terminal.wait_for("Plan: undo", "-visible")
        colours = re.findall(r"\x1b\[(?:\d+;)*[349][1-8][;m]", terminal.screen(styles=True))
        assert bool(colours) == (not env)
    written = raw.read_text()
    assert "visible" in written
    assert not [text for text in (TOKEN[:12], PASSWORD, "\x1b]2;owned") if text in written]
