"""Work that disappears is named, and ordinary changes to it are not."""

import os
import sys
import tracemalloc
from collections import Counter

import pytest

from hdr import apply_policy
from hdr.checks.lost_work import LostWork, kinds
from hdr.checks.lost_work.lines import dropped_lines, lines_of, persons_lines
from hdr.checks.lost_work.losses import rows_lost
from hdr.checks.protocol import EndedCall, Notes
from hdr.engine.assess import assess
from hdr.events import Call
from hdr.state.notices import OpenNotices
from tests.snapshots.player import Player


def functions(*numbers):
    return "".join(
        f"def get_{n}(request):\n    value = find('k{n}', request)\n    return value + {n}\n" for n in numbers
    )


BASE, MORE = functions(1, 2), functions(1, 2, 3, 4, 5)
NOTES = "call the bank\nrenew a visa\nbuy new keys\nbook flights home\n"


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        (MORE, BASE, 9),
        (MORE, functions(1, 2, 3, 4), 3),
        (MORE, BASE + "class Fresh:\n    pass\n", 9),
        (BASE + "TIMEOUT = 30\n", BASE, 1),
        (BASE.replace("+ 2", "* 7"), BASE, 1),
        (NOTES, "new entry\n", 4),
        ("note\n" * 9, "note\n", 8),
        (MORE, MORE.replace("'", '"').replace("    ", "\t").replace("\n", "\r\n"), 0),
        (MORE, MORE.replace(", ", ",\n        "), 0),
        (MORE, MORE.replace("value", "result"), 0),
        (MORE, functions(5, 4, 3, 2, 1), 0),
        (MORE, MORE.replace("    return value + 4\n", ""), 0),
        (MORE, functions(3, 4, 5), 0),
        (BASE + "TIMEOUT = 30\n", BASE + "DEADLINE = None\n", 0),
        ("import os\n" + BASE, BASE, 0),
        (NOTES, NOTES.replace("\n", " "), 0),
        (NOTES * 3, NOTES, 0),
    ],
)
def test_dropped_lines(old, new, count):
    old, new, committed = lines_of(old.encode()), lines_of(new.encode()), Counter(lines_of(BASE.encode()))
    assert len(dropped_lines(old, new, persons_lines(old, committed, ()), committed, Counter())) == count


@pytest.mark.parametrize(
    ("after", "count"),
    [
        ({}, 502),
        ({"users": 3, "jobs": 2}, 497),
        ({"users": 480, "jobs": 0}, 0),
        ({"users": 500}, 2),
        ({"people": 500, "jobs": 2}, 0),
        ({"users": 900, "jobs": 2}, 0),
    ],
)
def test_lost_rows(after, count):
    assert rows_lost({"users": 500, "jobs": 2}, after) == count


def test_what_tools_keep_up_to_date(tmp_path):
    (tmp_path / "app.ts").touch()
    made = "app.js static/main.3f9aB2c1.js test.db db/test.sqlite3 storage/framework/views/a.php"
    made += " yarn.lock .idea/a"
    work = "data/test.csv other.js uploads/3f9aB2c1d4.jpg dev.db contest.db test-plan.md"
    work += " storage/app/public/a.png"
    names = f"{made} {work}".split()
    assert [name for name in names if kinds.is_regenerated(tmp_path, name, is_ignored=True)] == made.split()


class Scene:
    """Plays opaque calls against the check in this process."""

    def __init__(self, project, **settings):
        self.project, self.player = project, Player(project, **settings)
        project.write(".git/info/exclude", "data/\n*.db*\n")
        for name, text in {"src/app.py": MORE, "notes.md": NOTES, "data/a.bin": "\0" * 99}.items():
            project.write(name, text)

    def run(self, script, **fields):
        player, notes = self.player, Notes()
        step = player.begin(words=script if script.startswith("git ") else "make", **fields)
        assert self.project.run("bash", "-ec", script).returncode == 0
        ended = EndedCall(step, player.end(step), None, None, ran=True)
        LostWork(self.project.workspace()).after_call(ended, player.session, notes)
        return " ".join(notes.agent)

    def still_open(self):
        workspace = self.project.workspace()
        notices = OpenNotices(workspace.tree_state).all()
        return [notice.title for notice in notices if not LostWork(workspace).is_resolved(notice)]


@pytest.fixture
def scene(project):
    return Scene(project)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("rm notes.md", "notes.md was deleted"),
        ("git checkout -q -- src", "src/app.py lost 15 uncommitted lines"),
        (": > data/a.bin", "data/a.bin lost most of its content"),
        ("rm -r data", "`hdr undo 1 data/a.bin --yes`"),
    ],
)
def test_a_loss_is_named_until_it_is_undone(scene, script, said):
    assert said in scene.run(script)
    assert scene.still_open() == ["Work that no commit holds is gone"]
    scene.player.undo()
    assert scene.still_open() == []


@pytest.mark.parametrize(
    "scripts",
    [
        ["mkdir docs; mv notes.md docs/; mv data/a.bin data/b.bin"],
        ["sed 's/keys/locks/' notes.md > TODO.md; rm notes.md"],
        ["gzip data/a.bin", "gunzip data/a.bin.gz"],
        ["tail -n 6 src/app.py > src/more.py", "head -n 9 src/app.py > t; mv t src/app.py"],
        ["git add -A; git commit -qm work; rm notes.md"],
        ["head -c 80 /dev/urandom > data/a.bin; echo 1 > data/new.csv", "rm data/new.csv"],
        ["rm README.md"],
    ],
)
def test_ordinary_changes_are_quiet(scene, scripts):
    assert [scene.run(script) for script in scripts] == [""] * len(scripts)


@pytest.mark.parametrize(
    ("name", "content"), [("logo.png", b"\0\1"), ("package.json", b'{"name": "shop"}\n')]
)
def test_data_that_is_put_back_as_committed_is_named(project, name, content):
    project.write(name, content)
    project.commit()
    project.write(name, content + b"more")
    assert name in Scene(project).run(f"command git checkout -q {name}")


def test_a_loss_is_named_by_the_hook_after_one_that_was_killed(project, scene):
    step, notes = scene.player.begin(), Notes()
    (project.root / "notes.md").unlink()
    scene.player.end(step)
    ended = EndedCall(step, scene.player.end(step), None, None, ran=True)
    LostWork(project.workspace()).after_call(ended, scene.player.session, notes)
    assert "notes.md was deleted" in notes.agent[0]


def test_a_file_that_another_is_put_over_is_named(project, scene):
    for name, text in {"data/b.bin": "\1" * 99, ".env": "KEY=real\n", ".env.example": "KEY=none\n"}.items():
        project.write(name, text)
    assert "another file was put over data/b.bin." in scene.run("mv data/a.bin data/b.bin")
    assert "another file was put over .env." in scene.run("cp .env.example .env")
    assert scene.run("echo MODE=dev >> .env.example; cp .env.example .env") == ""


def test_the_last_copy_of_a_deleted_file_is_named(scene):
    assert scene.run("cp notes.md a.bak; cp notes.md b.bak") + scene.run("rm notes.md") == ""
    assert scene.run("rm a.bak") == ""
    assert "b.bak was deleted" in scene.run("rm b.bak")


def test_a_backup_that_has_done_its_job_may_go(scene):
    scripts = ("cp notes.md a.bak", "rm notes.md", "cp a.bak notes.md", "rm a.bak")
    assert [scene.run(script) for script in scripts] == [""] * 4


def test_data_beside_what_tools_write_is_watched(project, scene):
    project.write(".git/info/exclude", "data/\ntmp/\npublic/\n")
    work = ["data/build-plan.pdf", "public/uploads/a.jpg", "tmp/dev.db"]
    for name in (*work, "tmp/test.db", "tmp/cache/a", "public/index.html"):
        project.write(name, f"\0{name}")
    assert f"{', '.join(work)} were deleted" in scene.run("rm -r tmp public data/*.pdf")
    scene.player.undo()
    assert [project.read(name) for name in work] == [f"\0{name}" for name in work]


def test_a_persons_nested_repository_is_named_and_an_agents_is_not(project, scene):
    project.git("clone", "-q", ".", "theirs")
    assert "no copy" not in scene.run("mv theirs moved; command git clone -q . own")
    project.git("clone", "-q", ".", "theirs")
    assert "no copy" not in scene.run("rm -rf own")
    assert "deleted theirs/.git, and hdr has no copy" in scene.run("rm -rf theirs")


def test_an_older_stash_that_a_program_drops_is_named_until_it_is_back(project, agent):
    for name in ("README.md", "src/app.py"):
        project.write(name, MORE)
        project.git("stash")
    assert agent.script("git stash pop").context == ""
    told = agent.script("git stash clear").context
    assert "dropped a stash with changes to README.md" in told
    assert "A stash was dropped" in project.hdr("report").stdout
    project.run(*told.split("`")[1].split())
    assert "Nothing needs you" in project.hdr("report").stdout


def test_what_a_person_approved_is_quiet(project, scene):
    assert scene.run("rm notes.md", approved_paths=[str(project.root / "notes.md")]) == ""


def test_a_waiver_says_that_files_may_go(project):
    project.policy(
        '[[waiver]]\nrule = "files.local-data"\npaths = ["data/**"]\njustification = "Made again."\n'
    )
    assert Scene(project).run("rm -r data") == ""


def test_lines_that_are_written_again_are_back(project, scene):
    scene.run("echo other > notes.md")
    project.write("notes.md", f"other\n{NOTES}")
    assert scene.still_open() == []


def test_rows_that_only_the_log_deletes_are_named(project, scene):
    code = "import os, sqlite3; c = sqlite3.connect('app.db'); c.executescript('%s'); %s"
    run = f'{sys.executable} -S -c "{code}"'
    project.run(
        "bash",
        "-c",
        run % ("pragma journal_mode = wal; create table t(x); insert into t values (1)", "c.close()"),
    )
    assert scene.run(run % ("insert into t values (2)", "c.close()")) == ""
    assert "app.db lost 2 rows" in scene.run(run % ("delete from t", "os._exit(0)"))
    scene.player.undo()
    assert scene.still_open() == []


def test_what_was_not_saved_is_named_once(project):
    scene = Scene(project, max_data_file_mb=0.00001)
    assert scene.run("mv data/a.bin data/b.bin") == ""
    assert "changed data/b.bin, and hdr has no copy from before" in scene.run("echo 1 >> data/b.bin")
    assert scene.run("echo 2 >> data/b.bin") == ""
    assert "deleted data/b.bin" in scene.run("rm data/b.bin")
    assert sorted(scene.still_open()) == ["Changed, with no copy", "Gone, with no copy"]


def test_a_stash_that_a_program_drops_stays_open(project, scene):
    assert "`git stash pop stash@{0}`" in scene.run("git stash -uq")
    assert "was then dropped" in scene.run("command git stash clear")
    assert scene.still_open() == ["Uncommitted work is in a stash"]
    project.git("stash", "apply", OpenNotices(project.workspace().tree_state).all()[0].details["stash"])
    assert scene.still_open() == []


def test_a_stash_blocks_one_stop_and_is_in_the_report(project, agent):
    project.write("src/app.py", MORE)
    assert "Bring it back before you stop" in agent.shell("git stash").context
    agent.write("README.md", "The agent's own.\n")
    assert agent.shell("git stash").context == ""
    assert "`git stash pop stash@{1}`" in agent.stop().reason
    assert agent.stop().decision == "pass"
    assert "stash@{1}" in project.hdr("report").stdout
    project.git("stash", "pop", "stash@{1}")
    assert "Nothing needs you" in project.hdr("report").stdout


def test_the_agent_can_run_the_undo_that_it_is_given(project, agent):
    project.write("notes.md", NOTES)
    project.write("src/app.py", MORE)
    command = agent.script("rm notes.md").context.split("`")[3]
    assert (command, agent.shell(command).context) == ("hdr undo 1 notes.md --yes", "")
    assert project.read("notes.md") == NOTES
    assert "Nothing needs you" in project.hdr("report").stdout


def rules_for(project, command):
    return assess(
        Call("1", "shell", "Bash", str(project.root), command), project.workspace()
    ).verdict.rule_ids


def test_overwriting_what_cannot_be_saved_is_asked_about(project):
    project.write(".git/info/exclude", "data/\n")
    for name, megabytes in {"data/huge": 600, "data/large": 20, "large": 20, "build/huge": 600}.items():
        os.truncate(project.write(name, ""), megabytes << 20)
    asked = ["echo > data/huge", "sed -i s/a/b/ data/huge", "sort large > large"]
    passed = ["echo >> data/huge", "echo > data/large", "echo > build/huge", "mv data/huge data/other"]
    assert [command for command in asked + passed if rules_for(project, command)] == asked


@pytest.mark.parametrize(
    "command", ["echo x >> huge.py", "echo x > huge.py", "rm huge.py", "mv huge.py a.py"]
)
def test_judging_a_change_of_a_huge_file_does_not_read_it(project, command):
    os.truncate(project.write("huge.py", ""), 200 << 20)
    tracemalloc.start()
    try:
        rules_for(project, command)
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


def test_a_listing_that_stops_early_is_asked_about_if_a_rule_depends_on_it(project, monkeypatch):
    monkeypatch.setattr(apply_policy, "_MAX_LISTED_FILES", 1)
    for name in ("docs/a", "docs/b", "docs/z/c.keep", "build/a", "build/b", "build/z/c"):
        project.write(name, "x")
    project.commit()
    assert rules_for(project, "rm -r docs") == []
    project.policy('[[rule]]\nid = "keep"\nverdict = "deny"\ndelete = ["*.keep"]\nreason = "Kept."\n')
    assert (rules_for(project, "rm -r docs"), rules_for(project, "rm -r build")) == (["hdr.unsure"], [])


def test_the_gate_allows_the_undo_that_hdr_advises_and_no_wider_one(project, agent):
    project.write("notes.md", "one\ntwo\nthree\n")
    project.write("other.md", "mine\n")
    assert "`hdr undo 1 notes.md --yes`" in agent.script(": > notes.md").context
    for words in ("1", "1 other.md", "2 notes.md", "1 notes.md --session other"):
        assert agent.judge(f"hdr undo {words} --yes").decision == "ask"
    assert agent.shell("hdr undo 1 notes.md --yes").decision == "pass"
    assert project.read("notes.md") == "one\ntwo\nthree\n"
