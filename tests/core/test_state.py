import hashlib
import json
import stat

import pytest

from hdr.state.folder import DamagedState, Folder, StateError
from hdr.state.home import State, file_name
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
