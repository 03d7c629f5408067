"""action.yml under actionlint, and .pre-commit-hooks.yaml under pre-commit."""

import os
import shutil
from pathlib import Path

from tests.checks.clones import upstream
from tests.live.rig import TOOLS
from tests.project import BIN, Project

SOURCE = Path(__file__).parents[2]
EXAMPLE = (SOURCE / "docs/examples/hdr-check.yml").read_text()


def lint(project, workflow):
    actionlint = shutil.which("actionlint", path=f"{TOOLS}/actionlint/bin:{os.environ['PATH']}")
    assert actionlint, "actionlint is not installed: run scripts/live.sh"
    project.write("action.yml", (SOURCE / "action.yml").read_text())
    # actionlint reads an action's metadata only where the action is local.
    project.write(".github/workflows/hdr.yml", workflow.replace("OWNER/hdr@main", "./"))
    return project.run(actionlint)


def test_actionlint_accepts_the_example_and_really_reads_the_action(project):
    done = lint(project, EXAMPLE)
    assert (done.returncode, done.stdout) == (0, "")
    assert 'input "permit" is not defined' in lint(project, EXAMPLE.replace("allow:", "permit:")).stdout


def test_actionlint_accepts_the_projects_own_workflow(project):
    done = lint(project, (SOURCE / ".github/workflows/tests.yml").read_text())
    assert (done.returncode, done.stdout) == (0, "")


def test_pre_commit_installs_and_runs_the_hook(tmp_path):
    # A copy, since try-repo runs git in the repository that it is given and leaves out untracked files.
    source = Project.create(tmp_path / "source", files={})
    for name in ("hdr", "hooks", "plugins"):
        shutil.copytree(SOURCE / name, source.root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(SOURCE / name, source.root)
    source.commit()
    project = upstream(tmp_path)
    index = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "SSL_"))}
    env = index | {"PATH": "/usr/local/bin:/usr/bin:/bin"}
    project.git("rm", "spec/api.md")
    done = project.run(BIN / "pre-commit", "try-repo", source.root, env=env)
    assert (done.returncode, "FAIL  frozen-spec: spec/api.md deleted" in done.stdout) == (1, True), (
        done.stdout
    )
    project.git("restore", "--staged", "--worktree", ".")
    project.git("rm", "README.md")
    done = project.run(BIN / "pre-commit", "try-repo", source.root, env=env)
    assert (done.returncode, "Passed" in done.stdout) == (0, True), done.stdout
