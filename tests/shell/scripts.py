"""Generates bash scripts. Those from `scripts()` are safe to run: their only program is `mark`."""

from hypothesis import strategies as st

WORDS = [
    *[
        "a",
        "b1",
        "-f",
        "--x=y",
        "'s q'",
        '"d q"',
        "''",
        r"e\ f",
        r"\$v",
        "$'t\\tu'",
        '$"l"',
        "a#b",
        "é",
        "x=~/y",
    ],
    *["$v", '"$v"', "${v}z", '"$w"', "$w", '"$@"', "$1", "$#", '"$*"', '"${list[@]}"', "${list[1]}", "${#v}"],
    *[
        "${v:-d}",
        '"${w:+p q}"',
        "${v%b}",
        "${v##*/}",
        "${w/a/z}",
        "${v:1}",
        "${v^^}",
        "${u:=n}",
        "$((1 + 2))",
    ],
    *[
        "{a,b}",
        "p{1..3}",
        "{a,{b,c}}d",
        "{}",
        "{a}",
        "'{a,b}'",
        "~",
        "~/x",
        '"~"',
        "$HOME",
        "$PWD",
        "do",
        "}",
    ],
    *["$(echo o p)", '"$(echo o p)"', "`echo t`", "$(printf '%s-' 1 2)", "$(basename /a/b.c .c)", "co\\\nnt"],
]
STATEMENTS = [
    *["v=a/b", "v=", "w='a b'", "w=$v", "v+=c", "export v=e", "unset w", "list=(1 '2 3')", "list+=($w)"],
    *[
        "set -- p 'q r'",
        "shift",
        "true",
        "false",
        "[[ $v == a* ]]",
        "((1))",
        '[ -n "$w" ]',
        "[ ! $v = 0 ]",
        "[[ $w != 'a b' ]]",
        "test $w",
        "cd sub",
        "cd missing",
        "cd $HOME",
    ],
    *["read -r v w <<< '1 2 3'", "local v=l", "set -e", "f", "f x $v", "declare w=d", "printf -v v %s p"],
]
FORMS = [
    *[
        "@ && @",
        "@ || @",
        "@ &&\n@",
        "@ | @",
        "@ |& @",
        "{ @; @; }",
        "{ @\n@\n}",
        "( @ )",
        "(@;@)",
        "{ ! @; }",
    ],
    *["{ @ & wait; }", "{ @; } 2>/dev/null", "{ @ # it's a comment )\n}", "{ time @; }"],
    *["if @; then @; fi", "if @; then @; elif @\nthen @; else @; fi", "for v in % %; do @; done"],
    *["for w in %\ndo @; break; done", "for v in 1 2; do @ && continue; @; done", "for v; do @; done"],
    *["for ((i=0; i<2; i++)); do @; done", "while @; do @; break; done", "until @; do break; done"],
    *["case % in a|b) @;; (c*) @;& *) @;; esac", "case $v in\n a*) @\n ;;&\n *) @\nesac"],
    *['{ g() { mark g "$@"; }; g % %; }', "{ function h { @; }; h %; }", "( @; exit 0; )"],
    *['mark "$( @ )"', "mark $( @ )x", "v=$( @ )", "mark ${n:-$( @ )}", 'mark "${n:-"$( @ )"}"'],
    *["[[ -n $( @ ) ]]", ": $(( $( @ >/dev/null ) 1 ))", "list=( $( @ ) )", "cat <( @ )", ": <<< $( @ )"],
    *["{ cat <<E\n$( @ )\nE\n}", "{ cat <<-E; @\n\t`mark h`\n\tE\n}", "{ cat <<'E' | cat\n$(x\nE\n@; }"],
    *["{ echo 1; echo 2; } | while read v; do @; done", "eval 'mark $v' %", "bash -c 'mark $1 $v' _ %"],
    *["echo 'mark piped' | sh", "echo i j | xargs mark %", "env v=1 mark %", "( trap 'mark $v' EXIT; @ )"],
]
FRAGMENTS = [
    *" \n;&|()<>{}'\"`\\$#!=*[]",
    *[
        "a",
        "b ",
        " c ",
        "x=",
        "x=(",
        "&&",
        "||",
        ";;",
        "$(",
        "${",
        "$((",
        "((",
        "))",
        "<(",
        "<<E",
        "\nE\n",
        "2>",
    ],
    *[" if ", "; then ", "; else ", "; fi", "for i in ", "while ", "; do ", "; done", "case a in ", " esac"],
    *["{ ", "; }", "[[ a ", " ]]", " =~ ", "f() ", "function ", "time ", "<<<", ">&", "$'", ":-", "\\\n"],
]


@st.composite
def _filled(draw, forms, commands):
    pieces = []
    for character in draw(forms).replace("$@", "\0"):
        choice = {"@": commands, "%": st.sampled_from(WORDS)}.get(character)
        pieces.append(character if choice is None else draw(choice))
    return "".join(pieces).replace("\0", "$@")


def scripts():
    marks = st.sampled_from(["mark %", "mark % %", "mark 2>/dev/null % </dev/null %", "v=p mark %"])
    simple = _filled(marks, st.nothing()) | st.sampled_from(STATEMENTS)
    command = st.recursive(simple, lambda inner: _filled(st.sampled_from(FORMS), inner), max_leaves=8)
    start = 'v=0 w= u= n=; list=(); set --; f() { mark f "$@" $v; w=f; }\n'
    return st.lists(command, min_size=1, max_size=4).map(
        lambda lines: start + "\n".join(lines) + "\nmark $v $w\n"
    )


def scraps():
    """Mostly broken text, for `bash -n` only."""
    return st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)
