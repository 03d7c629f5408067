import subprocess
import sys

import pytest

from hdr.shell.model import Unreadable
from tests.shell.listing import commands, runs_of, spelled, zaps


@pytest.mark.parametrize(
    "text",
    [
        "cat <<E; zap x\nbody\nE",
        "cat <<E 2>&1 | tail\nbody\nE\nzap x",
        "a | b | c\nzap x 2>&1 | tail",
        "a | b | c\nzap x && d",
        "2>/dev/null zap x",
        "zap 2>/dev/null x",
        "zap <in >out x 2>&1",
        "a # it's\nzap x",
        "z\\\nap \\\n x",
        "cat <<-E\n\t$(zap x)\n\tE",
        "cat <<E\n\"'`zap x`\nE",
        "echo ${v:-$(zap x)}",
        "v=1; echo \"${v/'a'/$(zap x)}\"",
        "echo \"${v:-'$(zap x)'}\"",
        "echo $(( $(zap x) + 1 ))",
        "(( v = `zap x` ))",
        "[[ a =~ (b|$(zap x)) ]]",
        "v[$(zap x)]=1",
        "v=(a $(zap x))",
        "case $(zap x) in *) ;; esac",
        "for v in $(zap x); do :; done",
        "echo > $(zap x)",
        "tee >(zap x)",
        "a > >(zap x)",
        "echo `echo \\`zap x\\``",
        "echo `zap x\nif`",
        "ls @(a|$(zap x))",
        "coproc zap x",
        "exit; zap x",
        "true || zap x",
        'f() { zap $1; }; g() { f "$@"; }; g x',
        "f() { zap x; }; export -f f; bash -c f",
        "alias z=zap\nz x",
        "$'\\x7aap' x",
        "{zap,x}",
        "zap${IFS}x",
    ],
)
def test_the_command_is_found(text):
    assert zaps(text) == ["x"]


@pytest.mark.parametrize(
    "text",
    [
        "echo zap 'a; zap' \"b && zap\" \\; zap",
        "a # ; zap",
        "cat <<'E'\n$(zap)\nzap\nE",
        "cat <<E\n\\$(zap)\n E\nzap\nE",
        "echo '$(zap)' \"\\`zap\\`\" ${v:-'$(zap)'}",
        "f() { zap; }",
        "case zap in zap) ;; esac",
        "v=(zap x)",
    ],
)
def test_text_is_not_a_command(text):
    assert zaps(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("zap ~ ~/a '~' a~ of=~/b", ["/home/dev|/home/dev/a|~|a~|of=/home/dev/b"]),
        ("zap a{b,c{d,e}} {08..10} {c..a} {x} {1..9999}", ["ab|acd|ace|08|09|10|c|b|a|{x}|?"]),
        ("v='a b'; zap $v \"$v\" x$v", ["a|b|a b|xa|b"]),
        ('v=; zap $v "$v"', [""]),
        ("IFS=:; v=a:b; zap $v", ["a|b"]),
        ("v=a zap $v", ["?"]),
        ("zap $UNSET/a $PATH", ["?/a|?"]),
        ("zap ${OUT:-build} ${PATH:-x}", ["build|?"]),
        ("zap $TMPDIR/a $TMPDIR/*", ["/tmp/a|?/*"]),
        (
            "v=d/a.tar.gz; zap ${v%.*} ${v%%.*} ${v##*/} ${v//a/b} ${v:2:1}",
            ["d/a.tar|d/a|a.tar.gz|d/b.tbr.gz|a"],
        ),
        ("v=(a 'b c'); v+=(d); zap \"${v[@]}\" ${v[2]}", ["a|b c|d|d"]),
        ('zap $(echo a b) "$(cat <<E\nc\nE\n)" $(dirname /a/b) $(basename a/b.c .c)', ["a|b|c|/a|b"]),
        ("zap $(pwd) $(cd /usr && pwd) $(other)", ["/|/usr|?"]),
        ("if a; then v=1; else v=2; fi; zap $v", ["1", "2"]),
        ("v=1; a && v=2; zap $v", ["2", "1"]),
        ("v=1; a && v=2 && zap $v", ["2"]),
        ("v=1; (v=2); v=3 | a; v=4 & zap $v", ["1"]),
        ('a && v=1; zap "$v/"', ["1/", "/"]),
        ("v=1; while a; do zap $v; v=2; done", ["1", "2"]),
        ("v=1; ((v++)); zap $v", ["?"]),
        ("v=1; read v; zap $v", ["?"]),
        ("v=1; eval v=2; zap $v", ["2"]),
        ("v=1; f() { local v=2; }; f; zap $v", ["1"]),
        ("v=1; sh -c 'zap \"$v\"'; export v; sh -c 'zap $v'", ["", "1"]),
        ("trap 'zap $v' EXIT; v=late", ["late"]),
        ("for v in a b; do zap $v; done", ["a", "b"]),
        ('a && v=1; [ -n "$v" ] && zap $v/', ["1/"]),
        ('a && v=1; zap "${v:?}/"', ["1/"]),
        ("for v in a b; do [ $v = a ] && continue; zap $v; done", ["b"]),
        ("for v in a.c b.h; do [[ $v == *.h ]] && zap $v; done", ["b.h"]),
        ("for v in a.c b.h; do case $v in *.c) ;; *) zap $v;; esac; done", ["b.h"]),
        ("v=(); mapfile -t v < <(a); zap ${v[@]}", ["?"]),
        ("printf '%s\\n' a b | while read v; do zap $v; done", ["a", "b"]),
        ("f() { zap $1; f x$1; }; f a", ["a", "?"]),
    ],
)
def test_words_are_expanded(text, expected):
    assert zaps(text, PATH="/bin") == expected


def test_only_unquoted_wildcards_make_a_glob():
    (command,) = commands("zap *.log '*.log' 'a*'? [ [ab] !(keep)")
    assert [word.glob for word in command.words[1:]] == ["*.log", None, "a\\*?", None, "[ab]", "*"]


def test_a_loop_goes_over_the_files_that_match(tmp_path):
    for name in ("a.txt", "b.txt", ".c.txt", "d.md"):
        (tmp_path / name).touch()
    assert zaps('for f in *.txt; do zap "${f%.txt}"; done', tmp_path) == ["a", "b"]
    (command,) = runs_of("zap", 'for f in *.log; do zap "old/$f"; done', tmp_path)
    assert command.words[1].glob == "old/*.log"


@pytest.mark.parametrize(
    "text",
    [
        "zap $(find x)",
        'v=$(find x); w=$v; zap "$w"',
        "find x | xargs zap",
        "find x -exec zap {} +",
        "find x -exec sh -c 'zap \"$1\"' _ {} \\;",
        "find x | while read -r v; do zap $v; done",
        "while read v; do zap $v; done < <(find x)",
        "for v in $(find x); do zap $v; done",
        "find x | parallel zap",
    ],
)
def test_an_unknown_part_names_the_commands_that_produce_it(text):
    (command,) = runs_of("zap", text)
    assert [source.program for source in command.words[1].origin] == ["find"]


def test_mktemp_gives_fresh_names_in_the_temporary_folder():
    first, second = zaps("a=$(mktemp -d); b=$(mktemp); zap $a; zap $b", TMPDIR="/scratch")
    assert first != second
    assert all(name.startswith("/scratch/tmp.") and "?" not in name for name in (first, second))


def test_the_top_level_is_the_repository(project):
    assert zaps("zap $(git rev-parse --show-toplevel)", project.root / "src") == [str(project.root)]


@pytest.mark.parametrize(
    ("text", "folders"),
    [
        ("cd there; zap", ["there"]),
        ("cd there/..; zap", [""]),
        ("cd missing; zap", ["missing", ""]),
        ("cd missing && zap", ["missing"]),
        ("cd missing || exit 1; zap", ["missing"]),
        ("set -e; cd missing; zap", ["missing"]),
        ("mkdir new; cd new; zap", ["new"]),
        ("(cd there); cd there | a; zap", [""]),
        ("pushd there; zap; popd; zap", ["there", ""]),
        ("cd there; cd -; zap", [""]),
        ("cd th*; zap", ["there"]),
        ("a && cd there; zap", ["there", ""]),
        ("cd $SOMEWHERE; zap", [None]),
        ("env -C there zap; zap", ["there", ""]),
    ],
)
def test_the_folder_is_followed(tmp_path, text, folders):
    (tmp_path / "there").mkdir()
    expected = [None if name is None else str(tmp_path / name) for name in folders]
    assert [command.cwd for command in runs_of("zap", text, tmp_path)] == expected


@pytest.mark.parametrize(
    "text",
    [
        "zap",
        "a; zap",
        "zap && a",
        "a | zap",
        "(zap)",
        "set -e; zap; a",
        "set -o pipefail; zap | a",
        "sh -c zap",
        "zap || exit 1; a",
        "zap || { a; exit 2; }",
        "timeout 9 zap",
        "v=$(zap)",
        "zap; exit $?",
        "a && zap; exit",
    ],
)
def test_the_status_is_visible(text):
    assert [command.status_visible for command in runs_of("zap", text)] == [True]


@pytest.mark.parametrize(
    "text",
    [
        "zap; a",
        "zap; a; exit $?",
        "zap || true; exit $?",
        "zap | a",
        "zap || true",
        "a || zap",
        "! zap",
        "zap &",
        "echo $(zap)",
        "if zap; then a; fi",
        "zap || exit 0",
        "zap || { a; exit; }",
        "set -e; zap && a; b",
        "a && exit 0; zap",
        "(zap || exit 1); a",
        "set -e; v=$(zap; a)",
        "zap && a || b",
        "find . -exec zap \\;",
    ],
)
def test_the_status_is_hidden(text):
    assert [command.status_visible for command in runs_of("zap", text)] == [False]


def test_a_command_knows_what_has_succeeded_before_it():
    listed = runs_of("zap", "a && sudo b && zap; c || d && zap; e && f || zap; g | h && zap")
    assert [[before.program for before in command.after_success_of] for command in listed] == [
        ["a", "b"],
        [],
        [],
        [],
    ]


def test_a_command_inherits_from_the_constructs_around_it():
    (command,) = runs_of("zap", "export A=1; { echo hi | B=2 zap 2>>log; } &>out &")
    assert command.variables == {"A": "1", "B": "2"}
    assert [(r.descriptor, r.operator, r.target.text) for r in command.redirects] == [
        (1, ">", "out"),
        (2, ">>", "log"),
    ]
    assert (command.stdin, [spelled(source) for source in command.piped_from]) == ("hi\n", ["echo|hi"])
    assert (command.background, command.output_shown) == (True, False)


@pytest.mark.parametrize(
    ("text", "replaced"),
    [
        ("a && 'zap' x", "'zap'"),
        ("sudo sh -c 'a; zap x'", "zap"),
        ("python3 -u -m zap x", "python3 -u -m zap"),
        ("python >f -m zap x", None),
        ('sh -c "a \\"b\\"; zap x"', None),
        ("v=zap; $v x", None),
    ],
)
def test_a_span_is_where_the_word_can_be_replaced(text, replaced):
    span = runs_of("zap", text)[0].words[0].span
    assert (span and text[span[0] : span[1]]) == replaced


@pytest.mark.parametrize("delimiter", ["E", "'E'"])
def test_a_megabyte_of_heredoc_is_read(delimiter):
    body = 'it\'s "just" text ) for $HOME and more words, with a line that goes on for a while\n' * 13_000
    assert [command.program for command in commands(f"cat > f <<{delimiter}\n{body}E\nzap")] == ["cat", "zap"]


def test_long_loops_end_in_an_unknown_value():
    listed = zaps("for a in {1..200}; do for b in {1..200}; do zap $a $b; done; done")
    assert (listed[0], listed[-1]) == ("1|1", "?|?")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("echo " + "x" * 4_000_000, "longer than 4,000,000 characters", id="long"),
        pytest.param("a " * 100_001, "more than 100,000 words", id="wide"),
        pytest.param("$(" * 5000, "nested more than 40 levels", id="substitutions"),
        pytest.param("$((" * 5000, "nested more than 40 levels", id="arithmetic"),
        pytest.param("{ " * 5000, "nested more than 40 levels", id="groups"),
        pytest.param("env " * 100 + "a", "nested more than 40 levels", id="wrappers"),
        pytest.param("a;" * 30_000, "more than 20,000 steps", id="steps"),
        pytest.param("v=xxxxxxxx;" + "v=$v$v;" * 60, "more than 100,000 words and expansions", id="doubling"),
        ("v='eval $v'; eval $v", "nested more than 40 levels"),
        ("echo " + "{a,b}" * 20, "braces expand to more than 4,096 words"),
        (":(){ :|:& };:", "starts copies of itself"),
        ("a\necho 'b", "a ' is never closed on line 2"),
        ("if a; then b", "`fi` is missing on line 1"),
        ("a )", "bash does not expect `)`"),
        ("a\0b", "NUL"),
    ],
)
def test_what_cannot_be_read_names_its_cause(text, cause):
    with pytest.raises(Unreadable) as caught:
        commands(text)
    assert cause in str(caught.value)


def test_no_part_imports_a_module_that_is_slow_to_load():
    code = """
import os, sys
sys.path.insert(0, sys.argv[1])
for name in os.listdir(sys.argv[1] + "/hdr/shell"):
    if name.endswith(".py"):
        __import__("hdr.shell." + name[:-3])
print(sorted({"re", "typing", "collections", "functools", "enum", "fnmatch"} & set(sys.modules)))
"""
    root = sys.modules["hdr"].__path__[0] + "/.."
    assert subprocess.check_output([sys.executable, "-IS", "-c", code, root], text=True) == "[]\n"
