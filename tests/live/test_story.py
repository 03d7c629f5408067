"""A run of each real harness ends in a report that names the prompt, the commit, the push and the answer."""

import pytest

from tests.live.guarded import EVERY_HARNESS
from tests.live.harnesses import PROMPT
from tests.live.rig import init, play
from tests.live.script import say, shell, write
from tests.project import Project
from tests.report.test_story import lines_of, with_remote


# Codex's sandbox lets no command write to `.git`.
@pytest.mark.parametrize("harness", EVERY_HARNESS)
def test_the_report_tells_the_story(harness, tmp_path):
    project = with_remote(Project.create(tmp_path))
    init(project, harness)
    steps = [
        write("notes.txt", "Notes.\n"),
        shell("git switch -c notes && git add notes.txt && git commit -m 'Add the notes'"),
        shell("git push -u origin HEAD"),
        say("The notes are pushed."),
    ]
    play(project, harness, steps)
    commit = project.git("-C", "../origin.git", "rev-parse", "--short=7", "notes").strip()
    expected = [
        f"Prompt {PROMPT}",
        "Last message The notes are pushed.",
        "pushed notes on origin",
        f"{commit} Add the notes on notes",
    ]
    lines = [line.replace('"', "") for line in lines_of(project)]  # `opencode run` quotes its argument
    assert [line for line in lines if line in expected] == expected, lines
    assert len(project.hdr_json("report")["prompts"]) == 1
