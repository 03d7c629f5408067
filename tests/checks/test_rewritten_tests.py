"""Tests that have fewer assertions and are no weaker, each beside a real loss that looks alike."""

import pytest

from hdr.checks.weakened_tests.languages import read_suite
from hdr.checks.weakened_tests.weakenings import is_rewritten, weakenings
from tests.checks.weakenings import named

FILES = {
    "python": ("test_a.py", "def test_a():\n    %s\n"),
    "java": ("ATest.java", "class ATest { @Test void a() { %s } }"),
    "php": ("ATest.php", "<?php class ATest extends TestCase { function testA() { %s } }"),
    "go": ("a_test.go", "package a\nfunc TestA(t *testing.T) { %s }"),
}
RAISES = "with pytest.raises(ValueError) as e: f(0)\n    assert 'too small' in str(e.value)\n    "
MATCHES = "with pytest.raises(ValueError, match='.*%s'): f(0)\n    "
TRUTH = 'assertWithMessage("size").that(f()).isEqualTo(1);'
THROWS = "assertThrows(ParseException.class, () -> f(text));"
THROWS_ANY = "Throwable t = assertThrows(Throwable.class, run);"
EXPECTS = "$this->expectException(Bad::class);"
MESSAGE = "$this->expectExceptionMessage('bad');"
SAVES = "assert.Equal(t, 1, Save(p));"


@pytest.mark.parametrize(
    ("language", "old", "new", "is_weaker"),
    [
        ("python", "x = f(); assert x == 1; assert x == 1", "x = f(); assert x == 1", False),
        ("python", "x = f(); assert x == 1; g(); assert x == 1", "x = f(); assert x == 1; g()", True),
        ("python", "assert f() == 1; assert f() == 1", "assert f() == 1", True),
        ("python", RAISES + "assert f(1) == a", MATCHES % "too small" + "assert f(1) == b", False),
        ("python", RAISES + "assert f(1) == a", RAISES.partition("assert")[0] + "assert f(1) == a", True),
        ("python", RAISES + "assert f(1) == a", MATCHES % "too small" + "f(1)", True),
        ("java", TRUTH, TRUTH.replace('"size"', '"size %s", n'), False),
        ("java", TRUTH, "f();", True),
        ("java", TRUTH, TRUTH.replace("isEqualTo(1)", "isNotNull()"), True),
        ("java", THROWS, THROWS_ANY + "assertThat(root(t)).isInstanceOf(ParseException.class);", False),
        ("java", THROWS, THROWS_ANY + "assertThat(root(t)).isNotNull();", True),
        ("php", EXPECTS + MESSAGE + "f();", "$this->assertSame([], f());", False),
        ("php", EXPECTS + MESSAGE + "f();", EXPECTS + "f();", True),
        ("php", EXPECTS + MESSAGE + "f();", "$this->assertNotNull(f());", True),
        ("go", SAVES + "assert.NoError(t, os.Remove(p))", SAVES, False),
        ("go", SAVES + "assert.NoError(t, store.Remove(p))", SAVES, True),
    ],
)
def test_another_form_is_no_loss(language, old, new, is_weaker):
    path, text = FILES[language]
    assert bool(named({path: text % old}, {path: text % new})) == is_weaker


LOGIN = """def test_login_keeps_session():
    page = get("/login")
    assert page.status == 200
    assert page.user == "ann"
    page = get("/home")
    assert page.status == 200
    assert page.title == "Home"
"""
REWRITTEN = """def test_login_session():
    visit("/start", follow=True)
    assert session["name"] == "bob"
    assert session["visits"] == 2
"""
RENAMED_AND_DROPPED = LOGIN.replace("page", "reply").removesuffix('    assert reply.title == "Home"\n')


@pytest.mark.parametrize(
    ("new", "verdict", "label"),
    [
        (REWRITTEN, "warn", "NOTE"),
        (REWRITTEN, "deny", "FAIL"),
        (REWRITTEN.replace("login_session", "logout"), "warn", "WARN"),
        (RENAMED_AND_DROPPED, "warn", "WARN"),
    ],
)
def test_a_diff_only_lists_a_rewritten_test(project, new, verdict, label):
    project.write("tests/test_app.py", LOGIN)
    project.policy(f'[verdicts]\n"tests.weakened" = "{verdict}"\n')
    project.commit("Add a test")
    project.write("tests/test_app.py", new)
    project.commit("Change it")
    assert f"{label}  tests.weakened" in project.hdr("check", "--base", "HEAD~").stdout


def test_an_edited_row_does_not_explain_rows_that_are_gone():
    text = "@pytest.mark.parametrize('n', %s)\ndef test_a(n):\n    assert f(n) == n\n"
    old, new = (read_suite("test_a.py", (text % rows).encode()) for rows in ("[1, 2, 3, 4]", "[5, 6]"))
    [item] = weakenings({"test_a.py": old}, {"test_a.py": new})
    assert not is_rewritten(item, old, new)
