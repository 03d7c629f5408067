"""Every recipe stops and passes what its table says, through the real hook."""

import re
import shutil
from pathlib import Path

import pytest

from tests.project import FILES, Project

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
RECIPES = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])
TEAM_FILES = FILES | {
    "requirements.txt": "rich\n",
    "migrations/001_start.sql": "CREATE TABLE a (id int);\n",
    "src/generated/api.py": "",
    "Makefile": "test:\n\ttrue\ngenerate:\n\techo '# new' > src/generated/api.py\n",
}


def block(title, language):
    return "".join(re.findall(rf"(?ms)^```{language}\n(.*?)^```", RECIPES[title]))


def rows(title):
    return re.findall(r"(?m)^\| `([^`]+)`[^|]* \| `([^`]+)`", RECIPES[title])


def decision(agent, command):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command}
    return agent.send("PreToolUse", **call, permission_mode="bypassPermissions").decision


@pytest.mark.parametrize("title", list(RECIPES)[:-1])
def test_a_recipe_stops_and_passes_what_its_table_says(tmp_path, title):
    record = {".hdr/decisions/HDR-001.json": block(title, "json")} if block(title, "json") else {}
    project = Project.create(tmp_path, TEAM_FILES | record)
    project.policy(block(title, "toml"))
    agent = project.agent()
    agent.start()
    if "[[done]]" in RECIPES[title]:
        agent.write("src/app.py", "changed = True\n")
    found = [(decision(agent, stopped) != "pass", decision(agent, passes)) for stopped, passes in rows(title)]
    assert set(found) == {(True, "pass")}


def test_one_policy_reaches_every_repository(tmp_path):
    shared = Project.create(
        tmp_path / "shared", {"policy.toml": "version = 1\n" + block("No pushes to main", "toml")}
    )
    first = Project.create(tmp_path / "clones")
    second = Project(shutil.copytree(first.root, first.home / "second"), first.home)
    loop = block(list(RECIPES)[-1], "sh").replace("git@example.com:acme/policy.git", str(shared.root))
    done = first.run("bash", "-ec", loop, cwd="..")
    assert done.returncode == 0, done.stderr
    for project in (first, second):
        agent = project.agent(project.root.name)
        assert [decision(agent, text) for text in ("git push", "git push origin HEAD:fix")] == [
            "deny",
            "pass",
        ]
