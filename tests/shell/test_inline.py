"""Inline code and queries. Their verdicts are among the cases of `tests/packs`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdr.effects.handlers.databases import mongo_wipe, sql_wipe
from hdr.effects.inline import read_inline
from hdr.effects.inline.evaluator import known_functions
from hdr.programs.catalogue import built_in_catalogue
from hdr.shell.model import Command, Unreadable, Word
from tests.shell.listing import HOME, spelled

OPTIONS = {"python3": "-c", "node": "-e", "ruby": "-e", "perl": "-e", "php": "-r"}


def found(program, code):
    command = Command([Word(program), Word(OPTIONS[program]), Word(code)], "/")
    command.entry = built_in_catalogue().find(program)
    inline = read_inline(command, {"HOME": HOME})
    if inline is None:
        return []
    touches = [f"{t.kind}{' -r' * t.recursive} {t.path.source}" for t in inline.files]
    return touches + [spelled(command) for command in inline.commands]


@pytest.mark.parametrize(
    ("program", "code", "expected"),
    [
        ("python3", "import shutil as s; d = 'a'; s.rmtree(f'{d}/b')", ["delete -r a/b"]),
        ("python3", "(Path.home() / 'a').write_text(open('b').read())", ["read b", "write /home/dev/a"]),
        ("python3", "os.chdir('a'); [os.remove(n) for n in ('b', 'c')]", ["delete a/b", "delete a/c"]),
        ("python3", "subprocess.run(['zap', 'a b', name])", ["zap|a b|?"]),
        ("python3", "shutil.rmtree(name)", ["delete -r a computed path"]),
        ("python3", "os.remove(name); items.remove('a'); print('os.remove(\"a\")')  # open('b')", []),
        ("node", "const {rm} = require('node:fs'); rm(`a/${1}`, {recursive: true})", ["delete -r a/..."]),
        ("node", "const c = require('child_process'); c.exec('zap'); /'/.exec('no')", ["zap"]),
        ("ruby", "FileUtils.rm_rf 'a' if `zap #{'b'}`", ["delete -r a", "zap|b"]),
        ("perl", "s/unlink 'a'/'/; unlink 'b', 'c'; open F, '>d'", ["delete b", "delete c", "write d"]),
        ("php", "unlink('a' . '/b'); // system('zap');", ["delete a/b"]),
    ],
)
def test_calls_are_found_and_text_is_not(program, code, expected):
    assert found(program, code) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select 1; /* ; */ drop table a.b", "drop table a.b"),
        ("with old as (select 1 where x) delete from a", "with old as () delete"),
        ("begin; truncate a; rollback; delete from b", "delete from b"),
        ("update a set b = (select c from d where e)", "update a set b ="),
        ("delete from a where b = ';drop table c'", ""),
        ("create table a(b int); drop table if exists a", ""),
        ("create function f() as $$ delete from a; $$", ""),
        ("alter table a drop constraint b", ""),
    ],
)
def test_the_statement_that_wipes_is_named(sql, expected):
    assert sql_wipe(sql) == expected


FIRST = {"python3": "os.remove('a');", "node": "fs.rmSync('a');", "ruby": "File.delete('a');"}
FIRST |= dict.fromkeys(["perl", "php"], "unlink('a');")
PIECES = [
    *"()[]{}'\"`\\/#.,;=+%$ \n",
    "open",
    "os.system",
    "rmtree",
    "exec",
    "f'",
    "qx",
    "s/",
    "for x in ",
    "x",
]


@settings(max_examples=250)
@given(
    st.sampled_from(sorted(OPTIONS)),
    st.lists(st.sampled_from(PIECES)).map("".join),
    st.sampled_from([1, 1, 70]),
)
def test_no_code_hides_the_call_before_it(program, code, times):
    assert isinstance(sql_wipe(code * times) + mongo_wipe(code * times), str)
    try:
        assert found(program, FIRST[program] + code * times)[0] == "delete a"
    except Unreadable as cause:
        assert str(cause)


@pytest.mark.parametrize("language", ["python", "javascript", "ruby", "perl", "php"])
def test_every_row_of_the_function_table_names_an_action(language):
    actions = known_functions(language)
    assert actions["eval"].__name__ == "evaluate"
    assert all(map(callable, actions.values()))


def test_an_option_m_after_the_code_is_a_module_only_for_python():
    command = Command([Word("perl"), Word("-e"), Word("unlink 'a'"), Word("-m")], "/")
    command.entry = built_in_catalogue().find("perl")
    assert [file.path.text for file in read_inline(command, {}).files] == ["a"]
