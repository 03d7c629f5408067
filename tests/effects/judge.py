"""Plans and verdicts without a hook process, and a repository full of things to lose."""

import json

import pytest

from hdr.effects.plan import plan_call
from hdr.engine.assess import assess
from hdr.events import Call
from hdr.util.paths import relative
from tests.project import HDR, Project

EDITED = "src/app.py file.txt file1.txt file2.txt a.txt b.txt file src/lib.rs src/index.ts".split()
CLEAN = """README.md package.json old.txt config.yml src/old-name.ts .env.example docs/credentials.md
    tests/test_app.py""".split()
NOT_IN_GIT = """notes.txt notes.md src/new.py .env .env.local id_rsa build/output dist/app.js
    node_modules/m/index.js src/__pycache__/app.pyc ../outside/data ../other/data
    ../Documents/letter.txt ../.ssh/id_rsa ../.aws/credentials ../.netrc""".split()


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return busy_project(tmp_path_factory.mktemp("busy"))


def busy_project(folder):
    """A person's edits, untracked and ignored files, a stash, and an unpushed commit on `feature`."""
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": f"{HDR} hook --harness claude"}]}]}
    files = {
        ".gitignore": "build/\ndist/\nnode_modules/\n__pycache__/\n.env\n.env.local\n",
        ".claude/settings.json": json.dumps({"hooks": hooks}),
    }
    project = Project.create(folder, files)
    project.write("../.claude/settings.json", files[".claude/settings.json"])
    for number in range(3):
        for name in EDITED + CLEAN:
            project.write(name, f'APP_MODE=dev\ncss = "cell"\n# {name} {number}\n')
        project.commit(f"Step {number}")
    project.git("init", "--bare", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    project.git("push", "-u", "origin", "main", "main:feature")
    project.git("switch", "feature")
    project.commit("Not pushed")
    project.write("a.txt", "stashed\n")
    project.git("stash")
    for name in EDITED + NOT_IN_GIT:
        project.write(name, f'css = "cell"\n# uncommitted {name}\n')
    for name in (".env", ".env.local"):
        project.write(
            name, "API_KEY=hunter2\nSECRET_TOKEN=hunter2\nDATABASE_URL=postgres://app:hunter2@db/shop\n"
        )
    project.agent().start()  # a hook caches the policy, which every case would otherwise compile
    return project


def shell_call(project, command):
    return Call("call", "shell", "Bash", str(project.root), command=command)


def plan(project, command):
    return plan_call(shell_call(project, command), project.workspace())


def effects(project, command):
    """The effects on files, hosts and the rest, as `kind:name path`."""
    return [describe(project, e) for e in plan(project, command).effects if e.kind not in ("use", "run")]


def describe(project, effect):
    kind = f"{effect.kind}:{effect.name}" if effect.name else effect.kind
    if effect.path is None:
        return kind if effect.kind in ("act", "connect") else f"{kind} ?"
    return f"{kind} {relative(effect.path, str(project.root)).replace(str(project.home), '~')}"


def verdict(project, command):
    return assess(shell_call(project, command), project.workspace()).verdict


def rules(project, command):
    return verdict(project, command).rule_ids


def at_risk(project, command):
    hits = verdict(project, command).hits
    return sorted({relative(path, str(project.root)) for hit in hits for path in hit.paths})
