import hashlib
import json
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NotRequired, get_args, get_origin, get_type_hints, is_typeddict

import pytest

import hdr
from hdr.state import records
from hdr.state.home import DamagedState, Folder, State, StateError, file_name
from hdr.state.session import Session


@pytest.fixture
def session(tmp_path):
    return Session.of(State({"HOME": str(tmp_path)}), "claude", "one")


def lines(session):
    with open(session.journal_path, "rb") as file:
        return file.read().splitlines()


def test_each_line_is_chained_to_the_one_before(session):
    session.record("/p", [{"type": "start"}, {"type": "end"}])
    first, second = lines(session)
    assert json.loads(first)["hash"] == hashlib.sha256(first.rpartition(b',"hash":')[0]).hexdigest()
    assert json.loads(second)["prev"] == json.loads(first)["hash"]


def test_a_torn_line_costs_only_itself(session):
    session.record("/p", [{"type": "start"}])
    with open(session.journal_path, "ab") as file:
        file.write(b'{"v":1,"seq":2,"ti')
    session.record("/p", [{"type": "end"}])
    first, torn, last = lines(session)
    assert torn == b'{"v":1,"seq":2,"ti'
    assert (json.loads(last)["seq"], json.loads(last)["prev"]) == (2, json.loads(first)["hash"])


def test_the_chain_goes_on_after_the_head_is_lost(session):
    session.record("/p", [{"type": "start"}])
    session.folder.write_bytes("session.json", b'{"he')
    session.record("/p", [{"type": "end"}])
    assert [json.loads(line)["seq"] for line in lines(session)] == [1, 2]


def test_state_is_private(project, agent):
    agent.write("notes.txt", "text\n")
    paths = [project.state, *project.state.glob("*"), *project.state.glob("journals/*")]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


@pytest.mark.parametrize(("content", "error"), [(b'{"version":2}', StateError), (b"[", DamagedState)])
def test_a_document_that_cannot_be_read_is_an_error(tmp_path, content, error):
    (tmp_path / "doc").write_bytes(content)
    with pytest.raises(error, match="doc"):
        Folder(str(tmp_path)).read("doc")


@pytest.mark.parametrize("text", ["../../etc/passwd", "", "a/b", "x" * 500, "\ud800"])
def test_any_id_makes_a_plain_file_name(text):
    assert file_name(text).replace("-", "").isalnum()
    assert file_name(text) != file_name(text + "/")


SCHEMA = json.loads((Path(hdr.__file__).parent / "report/journal.schema.json").read_text())
JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def assert_same_type(hint, schema):
    schema = SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if is_typeddict(hint):
        fields = get_type_hints(hint, include_extras=True)
        own = {name: fields[name] for name in fields.keys() - SCHEMA["properties"].keys()}
        assert own.keys() == schema.get("properties", {}).keys()
        assert own.keys() & hint.__required_keys__ == set(schema.get("required", ()))
        for name, field in own.items():
            field = get_args(field)[0] if get_origin(field) is NotRequired else field
            assert_same_type(field, schema["properties"][name])
    elif get_origin(hint) is Literal:
        assert set(get_args(hint)) == set(schema["enum"])
    elif get_origin(hint) is Mapping:
        assert schema["type"] == "object"
    elif get_origin(hint) in (list, Sequence):
        assert_same_type(get_args(hint)[0], schema["items"])
    else:
        names = [JSON_TYPES[each] for each in get_args(hint) or [hint]]
        assert schema["type"] == (names if len(names) > 1 else names[0])


def test_the_record_types_agree_with_the_journals_schema():
    by_name = {get_args(each.__annotations__["type"])[0]: each for each in get_args(records.Record)}
    assert list(by_name) == SCHEMA["properties"]["type"]["enum"]
    assert {*records.CommonFields.__annotations__, "type"} == SCHEMA["properties"].keys()
    for name, hint in by_name.items():
        assert_same_type(hint, SCHEMA["$defs"][name])
