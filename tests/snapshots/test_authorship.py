import pytest

from tests.snapshots.player import Player

EDIT = "echo agent >> {0}"


@pytest.mark.parametrize("named", [False, True])
def test_clean_and_absent_files_become_the_agents_and_a_persons_do_not(project, player, named):
    project.write("notes.txt", "mine\n")
    project.write("README.md", "mine\n")
    paths = ["notes.txt", "README.md", "src/app.py", "new.txt"]
    for path in paths * 2:
        player.run(EDIT.format(path), *[path] * named)
    assert player.made(*paths, "spec/api.md") == {"src/app.py", "new.txt"}


def test_a_file_that_a_person_edits_later_is_theirs_until_it_is_committed(project, player):
    player.run(EDIT.format("a"), "a")
    project.write("a", "mine\n")
    player.run(EDIT.format("a"), "a")
    assert player.made("a") == set()
    project.commit()
    player.run(EDIT.format("a"), "a")
    assert player.made("a") == {"a"}


def test_another_sessions_work_counts_once_it_has_ended(project, player):
    other = Player(project, "two")
    other.run("echo 1 > a; echo 2 > b")
    player.run(EDIT.format("b"))
    assert player.made("a", "b") == set()
    other.remember(ended=True)
    assert player.made("a", "b") == {"a"}


@pytest.mark.parametrize(
    "scripts",
    [
        ["mv notes.txt moved"],
        ["mv notes.txt moved; echo agent >> moved"],
        ["echo agent >> notes.txt", "mv notes.txt moved", "echo agent >> moved"],
        ["mv notes.txt ../away", "mv ../away moved"],
    ],
)
def test_a_persons_file_stays_theirs_when_moved(project, player, scripts):
    project.write("notes.txt", "mine\n")
    for script in scripts:
        player.run(script)
    assert player.made("moved") == set()


def test_moving_and_copying_lose_nothing_of_the_agents(project, player):
    project.write("notes.txt", "mine\n")
    player.run("echo agent > a; cp notes.txt notes.bak; rm README.md")
    player.run("mv a b; mv spec/api.md c")
    assert player.made("b", "c", "notes.bak", "README.md") == {"b", "c", "notes.bak", "README.md"}


@pytest.mark.parametrize("pop", ["git stash pop", "git stash apply", "true; git stash pop"])
def test_files_from_the_stash_keep_their_authors(project, player, pop):
    player.run(EDIT.format("src/app.py"))
    project.write("README.md", "mine\n")
    project.git("stash")
    player.run(pop)
    assert player.made("README.md", "src/app.py") == {"src/app.py"}


def test_an_edit_that_git_was_told_to_overlook_is_a_persons(project, player):
    project.git("update-index", "--assume-unchanged", "README.md", "src/app.py")
    project.write("README.md", "mine\n")
    player.run("echo agent | tee -a README.md src/app.py")
    assert player.made("README.md", "src/app.py") == {"src/app.py"}


def test_line_endings_do_not_make_a_clean_file_a_persons(project, player):
    project.git("config", "core.autocrlf", "true")
    project.write("dos.txt", "a\r\n")
    project.commit()
    player.run(EDIT.format("dos.txt"), "dos.txt")
    assert player.made("dos.txt") == {"dos.txt"}


def test_a_step_whose_end_was_not_seen_makes_nothing_the_agents(project, player):
    step = player.begin()
    project.write("notes.txt", "a person's, perhaps")
    player.end(step, is_late=True)
    assert player.made("notes.txt") == set()
