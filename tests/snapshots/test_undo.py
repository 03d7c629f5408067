import json
import shutil

import pytest

from tests.snapshots.player import Player, state_of

LINES = b"".join(b"line \xe9 %d\n" % number for number in range(10))


def test_without_yes_it_only_shows_the_plan(project, player):
    player.run("rm README.md; echo 1 > new; mkdir empty")
    left = state_of(project.root)
    assert player.hdr("undo", status=1).output == (
        "Undo step 1: make\n  restore README.md\n  remove  empty/\n  remove  new\n"
        "Nothing was changed. Add --yes to carry out this plan.\n"
    )
    assert json.loads(player.hdr("undo", "--json", status=1).stdout)["applied"] is False
    assert state_of(project.root) == left


def test_repeating_it_walks_back_and_each_undo_can_be_undone(project, player):
    for text in "123":
        player.run(f"echo {text} > a")
    player.run("true")
    player.undo()
    assert "`hdr undo 6` takes this back" in player.undo()
    assert project.read("a") == "1\n"
    player.undo(6)
    assert project.read("a") == "2\n"
    assert "Undo step 2" in player.undo()
    player.undo()
    assert "no change left" in player.undo(status=1)


def test_later_edits_are_merged(project, player):
    path = project.write("text", LINES)
    with player.step():
        path.write_bytes(LINES.replace(b" 1\n", b" agent\n"))
    path.write_bytes(path.read_bytes().replace(b" 8\n", b" person\n"))
    path.chmod(0o600)
    mixed = state_of(project.root)
    assert "merge   text" in player.undo()
    assert state_of(project.root)["text"] == ("-rw-------", LINES.replace(b" 8\n", b" person\n"))
    player.undo(2)
    assert state_of(project.root) == mixed


def test_edits_between_steps_survive_undoing_all(project, player):
    path = project.write("text", LINES)
    player.run("sed -i '1s/$/ agent/' text")
    project.run("sed", "-i", "5s/$/ person/", "text")
    player.run("sed -i '9s/$/ agent/' text")
    player.undo("--all")
    assert path.read_bytes() == LINES.replace(b" 4\n", b" 4 person\n")


@pytest.mark.parametrize(
    ("agent", "person", "why"),
    [
        ("echo 1 > README.md", "echo 2 > README.md", "later changes conflict"),
        ("echo 1 > new", "echo 2 >> new", "it was changed later"),
        ("rm README.md", "echo 2 > README.md", "it was written again later"),
        ("echo 1 > README.md", "rm README.md", "it was deleted later"),
        ("rm README.md", "mkdir README.md; echo 2 > README.md/x", "a folder with other files"),
        ("rm -r src", "ln -s spec src", "src is no longer a folder"),
    ],
)
def test_what_cannot_be_merged_is_left_alone_and_named(project, player, agent, person, why):
    player.run(agent)
    project.run("bash", "-c", person)
    left = state_of(project.root)
    assert why in player.undo(status=1)
    assert state_of(project.root) == left


def test_a_persons_file_keeps_the_folder_that_the_call_made(project, player):
    player.run("mkdir results; echo 1 > results/agent")
    project.write("results/mine", "mine")
    player.undo()
    assert [path.name for path in (project.root / "results").iterdir()] == ["mine"]


def test_paths_limit_it(project, player):
    player.run("rm -r spec src")
    player.run("echo 1 > other")
    assert "step 2 did not change src" in player.undo(2, "src", status=1)
    player.undo("spec/api.md")
    assert project.git("status", "--porcelain") == " D spec/draft.md\n D src/app.py\n?? other\n"
    player.undo("--all", "src")
    player.undo()
    player.undo()
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "script",
    [
        "git commit -q --allow-empty -m x",
        "echo 1 > a; rm README.md; git add -A; git commit -qm x",
        "git switch -qc side",
        "git switch -qc side; echo 1 > a; git rm -q README.md; git add a; git commit -qm x",
    ],
)
def test_the_command_that_it_prints_moves_head_back(project, player, script):
    status = ["status", "--porcelain=v2", "--branch"]
    start = project.git(*status)
    player.run(script)
    moved = project.git(*status).splitlines()[:2]
    command = player.undo(1).splitlines()[-1]
    assert project.git(*status).splitlines()[:2] == moved
    project.run("bash", "-c", command)
    assert project.git(*status) == start


def test_a_new_session_can_undo_the_last_one(project, player):
    player.run("rm README.md")
    Player(project, "two").run("true")
    assert "`hdr undo 2 --session one`" in player.undo()
    assert project.read("README.md") == "# Demo\n"


def test_an_interrupted_call_has_its_deletions_undone_and_no_file_removed(project, player):
    project.write("src/mine.py", "mine")
    step = player.begin()
    shutil.rmtree(project.root / "src")
    project.write("later.txt", "a person's")
    assert "later.txt: a person may have changed it" in player.undo()
    assert project.git("status", "--porcelain") == "?? later.txt\n?? src/mine.py\n"
    assert player.end(step, is_late=True).changes == []


def test_undo_does_not_skip_a_last_step_that_has_not_ended(project, player):
    player.run("echo 1 > a")
    player.begin()
    project.write("later.txt", "a person's")
    assert "if step 2 did, run `hdr undo 2 later.txt`" in player.undo(status=1)
    assert project.git("status", "--porcelain") == "?? a\n?? later.txt\n"


def test_a_call_that_never_ran_does_not_get_a_persons_edit_undone(project, player):
    player.run("echo 1 > a")
    player.begin()
    project.write("README.md", "mine")
    player.undo(status=1)
    player.undo(1)
    assert project.git("status", "--porcelain") == " M README.md\n"


def test_a_damaged_store_stops_it_before_any_change(project, player):
    player.run("echo 1 > README.md; echo 2 > new")
    left = state_of(project.root)
    for path in project.state.glob("trees/*/snapshots/objects/*/*"):
        path.write_bytes(b"damaged")
    assert "missing or damaged" in player.undo(status=2)
    assert state_of(project.root) == left


@pytest.mark.parametrize(
    "words", [["undo", 7], ["diff", 7], ["diff", 0, 7], ["fork", 7, "../x"], ["log", "--session", "x"]]
)
def test_what_does_not_exist_is_explained(player, words):
    player.run("echo 1 > a")
    assert player.hdr(*words, status=2).stderr.startswith("hdr: there is no ")


def test_a_fork_does_not_go_into_a_folder_in_use(project, player):
    player.run("echo 1 > a")
    player.hdr("fork", 1, "src", status=1)
    assert project.git("status", "--porcelain") == "?? a\n"


def test_a_fork_after_edits_alone_has_the_persons_work(project, player):
    project.write("notes.txt", "mine")
    player.run("echo 1 > a", "a")
    player.run("echo 2 > a", "a")
    after_two = state_of(project.root)
    player.run("rm a", "a")
    player.hdr("fork", 2, "../fork")
    assert state_of(project.home / "fork") == after_two
    assert project.git("status", "-sb", cwd="../fork").splitlines()[1:] == ["?? a", "?? notes.txt"]


def test_a_fork_has_the_persons_edits_between_steps_and_no_later_ones(project, agent):
    agent.write("a", "1")
    project.write("README.md", "mine")
    project.write("notes/first.txt", "mine")
    project.write("old/plan.txt", "mine")
    agent.write("a", "2")
    project.write("later.txt", "mine")
    (project.root / "old").rename(project.root / "new")
    project.git("commit", "-qam", "Later")
    project.hdr("fork", 2, "../fork")
    assert project.git("status", "-s", cwd="../fork").splitlines() == [" M README.md", "?? a", "?? notes/"]


def test_a_patch_reads_like_gits_own(project, player):
    player.run("echo 1 > 'a b'; chmod +x README.md; rm spec/api.md; echo more >> src/app.py")
    project.git("add", "-A")
    assert player.hdr("diff", "--session", "claude-one").stdout == project.git("diff", "--cached")
