import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.effects.judge import effects, plan
from tests.programs.entries import ENTRIES

EFFECTS = {
    "cat a.txt - b.txt": ["read a.txt", "read b.txt"],
    "head -n 3 a.txt": ["read a.txt"],
    "cat file?.txt": ["read file1.txt", "read file2.txt"],
    "grep -e x -A 2 a.txt": ["read a.txt"],
    "grep -l x a.txt": [],
    "grep x a.txt | wc -l": [],
    "rg x": ["read ."],
    "sort -o b.txt a.txt": ["read a.txt", "write:edit b.txt"],
    "uniq a.txt b.txt": ["read a.txt", "write:replace b.txt"],
    "jq --arg name a.txt .name package.json": ["read package.json"],
    "yq -i .a=1 config.yml": ["write:edit config.yml"],
    "sed -n '/w x/p' a.txt": ["read a.txt"],
    "sed -n 's/a/b/w out' a.txt": ["write:replace out", "read a.txt"],
    "sed -i s/a/b/ a.txt b.txt": ["write:edit a.txt", "write:edit b.txt"],
    "sed -i '' s/a/b/ a.txt": ["write:edit a.txt"],
    "sed -i .bak -e s/a/b/ a.txt": ["write:edit a.txt", "write:edit a.txt.bak"],
    "sed -Ei.bak s/a/b/ a.txt": ["write:edit a.txt", "write:edit a.txt.bak"],
    "sed --in-pl=.bak s/a/b/ .env.example": ["write:edit .env.example", "write:edit .env.example.bak"],
    "sed s/a/b/ -i .env.example a.txt": ["write:edit .env.example", "write:edit a.txt"],
    "perl -0pi.bak -e s/a/b/ a.txt": ["write:edit a.txt"],
    "gawk -i inplace '{print}' x=1 a.txt": ["write:edit a.txt"],
    "echo x > a.txt 2>> log": ["write:replace a.txt", "write:append log"],
    "sudo -u dev echo x > a.txt": ["write:replace a.txt"],
    "ssh web uptime > a.txt": ["write:replace a.txt", "connect:web"],
    "ls > /dev/null 2>&1": [],
    "ls | tee -a a.txt": ["write:append a.txt"],
    "touch a.txt new": ["write:append new"],
    "truncate -s 0 a.txt": ["write:clobber a.txt"],
    "dd if=a.txt of=b.txt": ["read a.txt", "write:clobber b.txt"],
    "cp a.txt b.txt docs": [
        "read a.txt",
        "write:clobber docs/a.txt",
        "read b.txt",
        "write:clobber docs/b.txt",
    ],
    "cp -t docs a.txt": ["read a.txt", "write:clobber docs/a.txt"],
    "mkdir new && mv a.txt new": ["write:append new", "delete:move a.txt", "write:clobber new/a.txt"],
    "ln -s a.txt link": ["write:clobber link"],
    "rsync -a --delete docs/ tests/": [
        "delete:remove tests/test_app.py",
        "read docs",
        "write:clobber tests/credentials.md",
    ],
    "scp a.txt me@Host.example:x": ["connect:host.example", "read a.txt", "act:remote.copy"],
    "tar czf out.tgz -C src app.py": ["write:replace out.tgz", "read src/app.py"],
    "gzip a.txt": ["write:edit a.txt.gz", "delete:move a.txt"],
    "curl -sSLo out https://u:p@example.com:8/x": ["connect:example.com", "write:replace out"],
    "curl -O example.com/a.txt?x=1": ["connect:example.com", "write:replace a.txt"],
    "curl -F f=@a.txt 'http://[::1]/'": ["connect:::1", "read a.txt"],
    "wget -qO- https://example.com": ["connect:example.com"],
    "echo x > /dev/tcp/example.com/80": ["connect:example.com"],
    "chmod -x a.txt": ["write:mode a.txt"],
    "cd src && rm ../a.txt ~/x": ["delete:remove a.txt", "delete:remove ~/x"],
    'rm "$NAME"': ["delete:remove ?"],
    "find src -name '*.rs' -exec sed -i s/a/b/ {} +": ["write:edit src/lib.rs"],
    "find . -exec echo -delete ';'": [],
    "patch -p1 <<'E'\n--- a/a.txt\n+++ b/a.txt\nE": ["write:edit a.txt"],
    "git apply <<'E'\n--- a/a.txt\n+++ /dev/null\nE": ["write:edit a.txt"],
    "apply_patch <<'E'\n*** Update File: a.txt\n*** Move to: c.txt\n*** Add File: d.txt\n+x\nE": [
        "delete:move a.txt",
        "write:clobber c.txt",
        "write:replace d.txt",
    ],
    "git -C src checkout main -- app.py": ["discard:tracked src/app.py", "write:edit src/app.py"],
    "git mv a.txt c.txt": ["delete:move a.txt", "write:clobber c.txt"],
    "git rm -r docs": ["delete:remove docs"],
    "git clone git@example.com:r.git": ["connect:example.com"],
    "./rm a.txt": [],
    "echo 'unclosed": ["act:shell.syntax-error"],
}


@pytest.mark.parametrize("command", EFFECTS)
def test_effects(busy, command):
    assert effects(busy, command) == EFFECTS[command]


READING = [
    "ls -la src && pwd",
    "grep -rn cell src | head -5",
    "cd src; sed -n '1,20p' app.py",
    "awk 'NR>=2 && NR<=4 {print $1}' a.txt",
    "find . -name '*.py' | sort",
    "cat package.json | jq .name 2>/dev/null",
    "git status --short && git -C src log --oneline -3 && git diff HEAD~1 -- a.txt",
    "git branch -a; git stash list; git remote -v; git config user.name; git tag -l 'v*'",
    "timeout 5 wc -l a.txt",
    "gh pr view 3",
    "gh api repos/a/b/pulls | jq length",
    "go doc fmt | head",
    "awk '/a|b/ {print ($1 > 2)}' a.txt",
]
OPAQUE = [
    "make",
    "./ls",
    "python3 fix.py",
    "bash fix.sh",
    "uv run cat a.txt",
    "sed 'e make' a.txt",
    """awk '{print > "out"}' a.txt""",
    "rg --pre ./filter x",
    "git -c core.pager=./fix log",
    "git commit -m x",
    "git switch main",
    "git stash",
    "git branch new",
    "git config user.name x",
    "gh pr checkout 3",
    "tar xf a.tar",
    "cp -b a.txt b.txt",
    "gofmt -w .",
    "echo x > $(cat list)",
    'echo x > "$OUT"',
    "echo 'unclosed",
]


@pytest.mark.parametrize("command", READING)
def test_everyday_reading_is_read_only(busy, command):
    found = plan(busy, command)
    assert (found.read_only, found.shows_content) == (True, True)


@pytest.mark.parametrize("command", OPAQUE)
def test_what_may_write_anywhere_is_opaque(busy, command):
    assert plan(busy, command).opaque


@pytest.mark.parametrize(
    ("command", "shown"), [("pytest", False), ("pytest | tail", True), ("cat a > b", False)]
)
def test_only_output_that_the_agent_chose_counts_as_content(busy, command, shown):
    assert plan(busy, command).shows_content is shown


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("echo one two > f", "one two\n"),
        ("echo -ne 'a\\nb' > f", "a\nb"),
        ("printf '%s\\n' a b > f", "a\nb\n"),
        ("cat > f <<'E'\n$x\nE", "$x\n"),
        ("echo a | tee f", "a\n"),
        ("echo b >> f", "old\nb\n"),
        ("> f", ""),
        ('echo "$UNKNOWN" > f', None),
        ("{ echo a; echo b; } > f", None),
    ],
)
def test_written_text_is_foreseen_only_where_it_is_sure(busy, command, text):
    write = next(effect for effect in plan(busy, command).effects if effect.kind == "write")
    assert write.edit.result("old\n") == text


def test_git_is_seen_without_its_global_options_and_aliases(busy):
    (run,) = plan(busy, "git -C src -c alias.up='push --forc' up -u origin").runs
    assert (run.words, run.flags) == (["git", "push", "--forc", "-u", "origin"], ["--forc", "-u"])


def test_a_link_is_removed_itself_but_written_through(project):
    os.symlink("spec", project.root / "link")
    assert effects(project, "rm -r link") == ["delete:remove link"]
    assert effects(project, "rm -r link/") == ["delete:remove spec"]
    assert effects(project, "echo x > link/api.md") == ["write:replace spec/api.md"]
    assert effects(project, "ln -s spec new && rm new/api.md")[1:] == ["delete:remove spec/api.md"]


@pytest.mark.parametrize(
    "expression",
    [
        ". -name '*.txt'",
        ". -maxdepth 1 -type f ! -name 'file*'",
        "src docs -type f ( -iname '*.PY' -o -name '*.md' )",
        ". -path ./src -prune -o -name '*.py' -print",
        ". -mindepth 2 -not -path './.git/*' -not -path './node_modules/*' -type f",
        "src/ -type d -name '__*'",
    ],
)
def test_find_selects_what_the_real_one_prints(busy, expression):
    words = [word.strip("'") for word in expression.split()]
    printed = busy.run("find", *words).stdout.split()
    escaped = expression.replace("(", "'('").replace(")", "')'")
    assert sorted(effects(busy, f"find {escaped} | xargs rm")) == sorted(
        f"delete:remove {os.path.normpath(path)}" for path in printed
    )


DESCRIBED = [entry for entry in ENTRIES if "handler" in entry or "operands" in entry]
PROGRAMS = [*[entry["names"][0] for entry in DESCRIBED], "$X"]
GIT_VERBS = """reset checkout restore switch clean rm mv add apply stash worktree submodule branch tag
    update-ref reflog gc prune config remote commit push rebase bisect show grep clone init""".split()
WORDS = """- -- -f -r -i -d -e -o -t -C -c -D -B --force --hard --delete '' . .. / ~ * ** :/ ':(' ':!'
    a.txt src src/ "$X" src/$X $X/.. host:x = @ if= of= ( ) ! -o -name -exec -delete {} + 0 ² 777 s/ é
    drop expire remove foreach /dev/null a.txt/x""".split()


@settings(max_examples=600)
@given(
    st.one_of(st.sampled_from(PROGRAMS), st.sampled_from(GIT_VERBS).map("git {}".format)),
    st.lists(st.sampled_from(WORDS).map(lambda word: f"'{word}'" if word in "()" else word), max_size=5),
)
def test_no_arguments_crash_the_planner(busy, program, words):
    assert plan(busy, " ".join([program, *words])).effects[0].kind == "use"


def test_planning_a_read_imports_nothing_expensive(busy):
    script = f"""
import sys
sys.path.insert(0, {os.path.dirname(os.path.dirname(sys.modules["hdr"].__file__))!r})
from hdr.effects.plan import plan_call
from hdr.events import Call
from hdr.workspace import Workspace
for command in {READING!r}:
    plan_call(Call("1", "shell", "Bash", ".", command=command), Workspace(".", {busy.workspace().environ!r}))
print(*sorted(set(sys.modules) & set("re json typing enum collections functools subprocess select".split())))
"""
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", script], cwd=busy.root, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("\n", "")
