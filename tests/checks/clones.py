"""An upstream repository with a policy, and fresh clones of it that have no state."""

import json

from tests.checks.records import FILE, TSCONFIG, entry, record
from tests.project import FILES, FROZEN_SPEC, LOCKFILE, Project

POLICY = f"""version = 1
{FROZEN_SPEC}
[[waiver]]
rule = "frozen-spec"
paths = ["spec/draft.md"]
justification = "Still being drafted."

[[rule]]
id = "no-debugger"
verdict = "deny"
content = 'breakpoint\\(\\)'
reason = "It hangs the server."
{LOCKFILE}
[[rule]]
id = "no-deploy"
verdict = "deny"
command = "make deploy"
reason = "Only CI deploys."
"""
HOOKS = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "hdr hook --harness claude"}]}]}}
GUARDED = FILES | {
    ".hdr/policy.toml": POLICY,
    FILE: record(),
    ".hdr/decisions/HDR-008.json": record(entry({"kind": "append_only", "path": "migrations"}), id="HDR-008"),
    ".claude/settings.json": json.dumps(HOOKS),
    "tsconfig.json": TSCONFIG,
    "migrations/1.sql": "create table a;\n",
    "src/debug.py": "breakpoint()\n",
    "tests/test_app.py": "def test_total():\n    assert total([1, 2]) == 3\n",
}


def upstream(folder, **options):
    """A guarded repository that is on the branch `work`."""
    project = Project.create(folder, GUARDED, **options)
    project.git("switch", "-c", "work")
    return project


def clone(project, *options):
    home = project.home.parent / "runner"
    project.git("clone", "-q", *options, f"file://{project.root}", home / "checkout")
    return Project(home / "checkout", home)
