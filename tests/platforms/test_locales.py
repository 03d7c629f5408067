"""hdr gives the same answers in a locale that is not UTF-8."""

import pytest

ASCII = {"LC_ALL": "C", "LANG": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.linux
def test_a_rule_on_a_name_that_is_not_ascii_holds(project, agent):
    project.policy('[[rule]]\nid = "menu"\nverdict = "deny"\nwrite = ["café/**"]\nreason = "Agreed."\n')
    project.write("代码/notes.txt", "A person's notes\n")
    project.env |= ASCII
    assert project.hdr("explain", "tee café/menu.md").stdout.startswith("deny")
    assert agent.judge("tee café/menu.md").decision == "deny"
    assert "代码/notes.txt" in agent.judge("rm -r 代码").reason
    assert project.hdr("run", "--", "sh", "-c", "echo $PYTHONUTF8 $LC_ALL é").stdout == "0 C é\n"
