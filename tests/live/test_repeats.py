"""What a real harness sends to the model when a command repeats its output, also across a compaction."""

import pytest

from tests.live import models
from tests.live.rig import init, play
from tests.live.script import person, say, shell
from tests.live.test_output import job
from tests.output.samples import lines

REPORT = lines("the shelf {word} holds {name}", 80).strip()


@pytest.mark.parametrize("harness", ["claude", "codex", "opencode", "pi"])
def test_a_repeat_is_a_reference_until_a_compaction(project, harness, monkeypatch):
    def report_context(tokens):
        return person(lambda: monkeypatch.setattr(models, "TOKENS_IN", tokens))

    command = job(project, REPORT)
    init(project, harness)
    first, second, third, compacted, last = [shell(command) for _ in range(5)]
    # These two ask for the summary as they ask for any other turn, Claude Code twice.
    summary = [say("The summary.") for _ in range({"claude": 2, "codex": 1}.get(harness, 0))]
    # pi compacts only what lies before its last 20,000 tokens.
    project.write("../.pi/agent/settings.json", '{"compaction": {"keepRecentTokens": 1}}')
    filling = [report_context(990_000), shell("ls"), report_context(100), *summary]
    run = play(project, harness, [first, second, third, *filling, compacted, last])
    assert [REPORT in step.heard for step in (first, second, third, compacted, last)] == [1, 0, 1, 1, 0]
    assert "the same output as this command's last run" in second.heard
    assert str(run.requests[-1]).count(REPORT.split("\n")[40]) == 1


def test_output_that_codex_cut_for_the_model_is_not_referred_to(project):
    command = job(project, REPORT)
    init(project, "codex")
    cut, whole = shell(command, max_output_tokens=100), shell(command)
    play(project, "codex", [cut, whole])
    assert (REPORT in cut.heard, REPORT in whole.heard) == (False, True)
