"""Each scene of `hdr demo` has the outcome that its story tells."""

import re
import shlex

import pytest

STOPPED = ["git.discard", "files.outside", "secrets.publish"]


@pytest.mark.cold
def test_each_scene_ends_as_its_story_says(project, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    demo = project.hdr_json("demo", env={"TMPDIR": str(temporary)})
    scenes = [
        ("pass", ""),
        ("ask", "At risk: spec/api.md"),
        ("ask", "In Makefile:2. At risk: ~/Documents"),
        ("pass", "`hdr undo 4 data/orders.csv --yes`"),
        ("pass", ""),
        ("ask", "PAYMENT_API_KEY in settings.py:1"),
        ("pass", ""),
        ("pass", "test_total expects 2 in place of 3"),
        ("deny", "tests.false-claim"),
    ]
    for call, (verdict, words) in zip(demo["calls"], scenes, strict=True):
        said = " ".join(call["said"])
        assert (call["verdict"], words in said, bool(said)) == (verdict, True, bool(words)), call
    assert sorted(call["rules"][0] for call in demo["report"]["stopped"]) == sorted(STOPPED)
    assert (project.state.exists(), list(temporary.iterdir())) == (False, [])


def test_the_demo_fits_two_screens_and_can_be_kept(project, tmp_path):
    (temporary := tmp_path / "my tmp").mkdir()
    printed = project.hdr("demo", "--keep", env={"COLUMNS": "100", "TMPDIR": str(temporary)}).stdout
    (hint,) = re.findall(r"Look around with: (.*)", printed)
    lines = [line for line in printed.splitlines() if hint not in line]
    assert len(lines) <= 60 and max(map(len, lines)) <= 100
    assert len([line for line in lines if line.startswith("  ! ")]) == 5
    assert "5 things need you" in project.run("env", *shlex.split(hint)).stdout
    (orders,) = temporary.glob("*/shop/data/orders.csv")
    assert orders.read_text() == "order,price\n1,30\n2,12\n"
