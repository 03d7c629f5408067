"""The built-in catalogue: its schema, its examples and its cache."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

import hdr
from hdr.effects.handlers import load_handler
from hdr.policy.document import schema
from hdr.policy.examples import example_mismatches
from hdr.programs.catalogue import built_in_catalogue
from hdr.programs.compile import all_names
from hdr.programs.model import Entry, Example, Wrapper
from tests.programs.entries import DOCUMENTS, ENTRIES

PACKAGE = Path(hdr.__file__).parent
KEYS = schema()["$defs"]["program"]["properties"]


def test_the_files_fit_the_schema():
    """Like an editor, this follows the reference to the policy's schema from the folder of the files."""
    folder = PACKAGE / "programs"

    def retrieve(path):
        return Resource.from_contents(json.loads((folder / path).read_text()))

    own = retrieve("schema.json").contents
    Draft202012Validator.check_schema(own)
    validator = Draft202012Validator(own, registry=Registry(retrieve=retrieve))
    assert [error.message for document in DOCUMENTS for error in validator.iter_errors(document)] == []
    assert not validator.is_valid({"program": [{"names": ["a"], "operand": ["read"]}]})


def test_the_code_asks_for_the_word_lists_that_exist():
    code = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    consoles = {f"{language}_consoles" for language in ("sql", "python", "ruby", "php")}
    asked = set(re.findall(r'word_list\("(\w+)"\)', code)) | consoles
    assert asked == {name for document in DOCUMENTS for name in document.get("words", {})}


def undescribed_keys(table):
    keys = table.get("properties", {})
    inner = [*keys.values(), *filter(None, [table.get("items")])]
    own = [key for key, value in keys.items() if "description" not in value and list(value) != ["$ref"]]
    return own + [key for each in inner for key in undescribed_keys(each)]


def test_the_schema_describes_every_key_and_trait():
    assert undescribed_keys(schema()["$defs"]["program"]) == []
    traits = KEYS["traits"]
    assert [name for name in traits["items"]["enum"] if f"`{name}`: " not in traits["description"]] == []


def test_the_types_have_the_keys_of_the_schema():
    assert Entry.__annotations__.keys() == {*KEYS, "subcommands"}
    assert Wrapper.__annotations__.keys() == KEYS["wrapper"]["properties"].keys()
    assert Example.__annotations__.keys() == KEYS["examples"]["items"]["properties"].keys()


def test_each_program_has_one_entry():
    counts = Counter(name for entry in ENTRIES for name in all_names(entry))
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_handler_exists():
    assert all(callable(load_handler(entry["handler"])) for entry in ENTRIES if "handler" in entry)


def test_every_subcommand_can_be_reached():
    for entry in ENTRIES:
        for name in [name for subcommand in entry.get("subcommand", []) for name in subcommand["names"]]:
            program = built_in_catalogue().find(entry["names"][0])
            for word in name.split():
                program = program.subcommand(word)
                assert program is not None, (entry["names"], name)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["names"][0])
def test_an_entry_does_what_its_examples_say(entry):
    assert entry["examples"]
    assert [cause for example in entry["examples"] for cause in example_mismatches(example, {})] == []


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("egrep", "grep"),
        ("tail", "tail"),
        ("python3.12", "python"),
        ("git.exe", "git"),
        ("mkfs.ext4", "mkfs"),
        ("Remove-Item", "remove-item"),
        ("install.sh", ""),
        ("patch.apply", ""),
        ("rm2", ""),
        ("CAT", ""),
    ],
)
def test_only_some_names_may_have_a_suffix_or_another_case(typed, name):
    assert built_in_catalogue().find(typed).name == name


LOAD = """
import os, sys
from hdr.programs.catalogue import built_in_catalogue
from hdr.state.home import State
print(built_in_catalogue(State(os.environ).cache, store=True).find("gmake").name, "tomllib" in sys.modules)
"""


@pytest.mark.cold
def test_the_files_are_parsed_once_and_again_if_the_cache_is_damaged(project):
    def load():
        return project.run(sys.executable, "-c", LOAD).stdout

    assert (load(), load()) == ("make True\n", "make False\n")
    cache = project.state / "cache/programs"
    cache.write_bytes(cache.read_bytes()[:500])
    assert (load(), load()) == ("make True\n", "make False\n")


def test_it_loads_where_nothing_can_be_stored(project):
    done = project.run(sys.executable, "-c", LOAD, env={"XDG_STATE_HOME": "/dev/null/state"})
    assert done.stdout == "make True\n"
