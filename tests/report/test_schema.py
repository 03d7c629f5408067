import json
import re
from importlib.resources import files
from pathlib import Path

import duckdb
import jsonschema
import pytest

from tests.project import Project
from tests.report.sessions import POLICY, play_busy_session

SCHEMA = json.loads(files("hdr.report").joinpath("journal.schema.json").read_text())
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    """A journal with a line of every type."""
    project = Project.create(tmp_path_factory.mktemp("eventful"))
    project.write("tests/test_app.py", "def test_total():\n    assert total([1, 1]) == 2\n")
    project.write("tests/test_other.py", "def test_other():\n    assert True\n")
    agent = play_busy_session(project)
    project.write(".hdr/policy.toml", f'version = 1\n{POLICY}\n[[done]]\nid = "tests"\ncommand = "pytest"\n')
    project.hdr("accept", "--policy", "spec/api.md")
    agent.write("tests/test_other.py", "def test_other(:\n")
    agent.script("sed -i 's/assert.*/pass/' tests/test_app.py")
    agent.script("echo 'def broken(:' >> tests/test_app.py")
    agent.send("UserPromptSubmit", prompt="Commit it all.")
    agent.shell("git commit -qm Wip README.md")
    agent.stop(last_assistant_message="Committed.")
    project.hdr("undo", "--yes")
    agent.send("PostToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_use_id="unannounced")
    agent.send("SessionEnd")
    project.hdr("off")
    return project


def test_real_journals_fit_the_published_schema(eventful):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    records = eventful.journal()
    assert {record["type"] for record in records} == set(SCHEMA["properties"]["type"]["enum"])
    for record in records:
        jsonschema.Draft202012Validator(SCHEMA).validate(record)
        described = SCHEMA["properties"] | SCHEMA["$defs"][record["type"]].get("properties", {})
        assert set(record) <= set(described), record["type"]


def test_the_manual_names_every_type():
    section = (DOCS / "formats.md").read_text().partition("## The journal")[2].partition("\n## ")[0]
    assert [name for name in SCHEMA["properties"]["type"]["enum"] if f"`{name}`" not in section] == []


def test_the_manuals_duckdb_query_runs_even_over_a_torn_line(eventful, tmp_path):
    journal = (eventful.state / "journals/claude-one.jsonl").read_bytes()
    copy = tmp_path / ".local/state/hdr/journals/claude-one.jsonl"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(journal[:50] + b"\n" + journal)
    (query,) = re.findall(r"```sql\n(.*?)```", (DOCS / "reports.md").read_text(), re.S)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute(f"SET home_directory = '{tmp_path}'")
        rows = database.execute(query).fetchall()
    assert [row[1:] for row in rows] == [("claude", "frozen-spec", 1, 0), ("claude", "git.discard", 0, 1)]
