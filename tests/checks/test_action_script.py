"""The shell of action.yml, run as a GitHub runner would run it."""

import json
from pathlib import Path

import pytest
import yaml

from tests.checks.clones import clone, upstream
from tests.project import BIN

STEPS = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())["runs"]["steps"]


@pytest.fixture
def runner(tmp_path):
    origin = upstream(tmp_path)
    origin.write("spec/api.md", "Changed.\n")
    origin.commit()
    runner = clone(origin)
    (runner.home / "hdr").symlink_to(BIN.parent)
    return runner


def act(runner, **variables):
    env = (
        dict.fromkeys(STEPS[-1]["env"], "") | {"RUNNER_TEMP": str(runner.home), "BRANCH": "main"} | variables
    )
    return runner.run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[-1]["run"], env=env)


def test_no_expression_is_put_into_shell_text():
    assert ["${{" in step["run"] for step in STEPS if "run" in step] == [False, False]


def test_a_finding_fails_the_step_and_is_written_as_sarif(runner):
    done = act(runner, SARIF_FILE="spec/a b.sarif")
    assert (done.returncode, done.stdout.count("::error file=")) == (1, 1)
    assert len(json.loads(runner.read("spec/a b.sarif"))["runs"][0]["results"]) == 1


def test_inputs_are_data(runner):
    assert act(runner, ALLOW="policy\nfrozen-spec $(touch${IFS}ran)").returncode == 0
    assert act(runner, BASE="$(touch ran)", SARIF_FILE="out").returncode == 2
    assert runner.git("status", "--porcelain") == ""


def test_a_push_is_judged_from_the_commit_before_it(runner):
    assert act(runner, BEFORE=runner.git("rev-parse", "HEAD").strip()).returncode == 0
