"""A harness is one folder, one name in `NAMES` and its registration. These tests keep it so."""

import ast
import json
import re
import tomllib
from pathlib import Path

import pytest

from hdr.harnesses import NAMES, HarnessFacts, adapter_of, all_facts, read_table, toml_text
from hdr.harnesses.adapter import Adapter
from hdr.harnesses.profile import Profile, profile_of, registrations_in
from hdr.install.shipped import shipped_hooks, shipped_plugin
from tests.harnesses import captured

CHECKOUT = Path(__file__).parents[2]
HARNESSES = CHECKOUT / "hdr/harnesses"
# Text that may name a harness although it is outside the harnesses' folders.
EXCEPTIONS = {
    "claude_hook",  # a released kind of check in decision records
    "Also shorten and mask the output of failed commands (Claude Code on Linux).",
}


def test_the_registry_lists_every_folder():
    assert {path.parent.name for path in HARNESSES.glob("*/__init__.py")} == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_the_folder_is_complete(name):
    adapter, profile = adapter_of(name), profile_of(name)
    assert adapter.name == profile.facts.name == name
    assert {"session_start", "before", "after", "stop"} <= set(adapter.event_names)
    assert set(adapter.context_events) <= set(adapter.event_names)
    assert "shell" in adapter.tool_names
    assert bool(profile.transcripts) == (HARNESSES / name / "transcript.py").exists()
    assert profile.local_copy in ("", *profile.facts.project_files)
    assert not profile.shell_prefix or profile.shell_prefix.file_name in profile.facts.user_files
    assert bool(profile.off_switches) == bool(profile.switch_word)
    assert captured.names(name)


@pytest.mark.parametrize("name", NAMES)
def test_the_hook_reads_the_data_as_tomllib_does(name):
    text = (HARNESSES / name / "harness.toml").read_text()
    assert toml_text(name) == text
    tables = tomllib.loads(text)
    assert {"facts", "events", "tools", "adapter", "profile", "docs"} <= set(tables)
    for table in set(tables) - {"profile"}:
        assert list(read_table(name, table).items()) == list(tables[table].items())


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("table", "base"), [("facts", HarnessFacts), ("adapter", Adapter), ("profile", Profile)]
)
def test_the_data_has_the_keys_and_types_that_its_class_declares(name, table, base):
    values = tomllib.loads(toml_text(name))[table]
    assert [key for key in base.__annotations__ if not hasattr(base, key) and key not in values] == []
    for key, value in values.items():
        declared = str(base.__annotations__.get(key) or type(getattr(base, key)).__name__)
        outermost = declared.partition("[")[0].rpartition(".")[2]
        assert outermost == {list: "Sequence", dict: "Mapping", str: "str", bool: "bool"}[type(value)], key


@pytest.mark.parametrize("name", NAMES)
def test_an_event_or_a_tool_has_one_kind(name):
    for names_by_kind in (adapter_of(name).event_names, adapter_of(name).tool_names):
        names = [each for names in names_by_kind.values() for each in names]
        assert len(names) == len(set(names))


@pytest.mark.parametrize("name", NAMES)
def test_the_registration_is_shipped(name):
    if profile_of(name).uses_plugin:
        assert 'const HDR = "/bin/hdr"' in shipped_plugin(name, "/bin/hdr")
    else:
        registrations = registrations_in(shipped_hooks(name))
        assert len(registrations) >= 4
        assert all(f" hook --harness {name}" in each.command for each in registrations)


@pytest.mark.parametrize("name", NAMES)
def test_the_schema_and_the_docs_list_it(name):
    schema = json.loads((CHECKOUT / "hdr/policy/schemas/decision.schema.json").read_text())
    assert name in schema["$defs"]["harness"]["enum"]
    facts, page = all_facts()[name], (CHECKOUT / "docs/harnesses.md").read_text()
    [row] = [line for line in page.splitlines() if line.startswith(f"| `{name}` |")]
    assert f"`{facts.project_files[0]}`" in row
    assert (
        f"`{facts.user_folder({'HOME': '/nowhere'}).replace('/nowhere', '~')}/{facts.user_files[0]}`" in row
    )
    assert f"| {facts.title} |" in page


def test_the_shell_prefix_runs_the_module_that_installed_scripts_name():
    assert '-I -m hdr.output.prefix "$1"' in profile_of("claude").shell_prefix.script("python")


@pytest.mark.parametrize(
    ("name", "switch", "events"),
    [
        ("gemini", {}, {"AfterAgent", "Stop"}),
        ("gemini", {"hooksConfig": {"enabled": False}}, set()),
        ("gemini", {"disableAllHooks": True}, {"AfterAgent", "Stop"}),
        ("claude", {}, {"AfterAgent"}),
        ("claude", {"disableAllHooks": True}, set()),
    ],
)
def test_a_switch_or_an_alias_counts_only_in_its_own_harness(name, switch, events):
    settings = {"hooks": {"AfterAgent": [{"hooks": [{"command": "hdr hook"}]}]}, **switch}
    assert profile_of(name).registered_events(json.dumps(settings)) == events


def mentions_of_harnesses(source):
    """The strings and identifiers that name a harness. Docstrings and comments may give examples."""
    tree = ast.parse(source)
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    in_text = re.compile(rf"(?<![a-z-])({'|'.join(NAMES)})(?![a-z])", re.IGNORECASE)
    # `cursor` and `pi` are ordinary words in a name.
    in_name = re.compile("|".join(set(NAMES) - {"cursor", "pi"}), re.IGNORECASE)
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str) and node not in docstrings and node.value not in EXCEPTIONS:
                found += in_text.findall(node.value)
        else:
            names = [value for _, value in ast.iter_fields(node) if isinstance(value, str)]
            found += in_name.findall(" ".join(names))
    return found


def test_mentions_are_found_in_code_and_not_in_docstrings():
    source = '"""For Codex."""\nif harness == "pi" or is_claude(cursor): open(".gemini/x")  # opencode'
    assert sorted(mentions_of_harnesses(source)) == ["claude", "gemini", "pi"]


def test_no_code_outside_their_folders_names_a_harness():
    found = {
        str(path.relative_to(CHECKOUT)): mentions
        for path in (CHECKOUT / "hdr").rglob("*.py")
        if path.parent.parent != HARNESSES and (mentions := set(mentions_of_harnesses(path.read_text())))
    }
    assert found.pop("hdr/harnesses/__init__.py") == set(NAMES)
    assert found.pop("hdr/cli/demo/agent.py") == {"claude"}  # the demo plays one harness
    assert found.pop("hdr/policy/decision_records.py") == {"claude"}  # the meaning of `claude_hook`
    assert not found
