"""Tests that have fewer assertions and are no weaker, each beside a real loss that looks alike."""

import pytest

from tests.checks.weakenings import named

FILES = {
    "python": ("test_a.py", "def test_a():\n    %s\n"),
    "java": ("ATest.java", "class ATest { @Test void a() { %s } }"),
    "php": ("ATest.php", "<?php class ATest extends TestCase { function testA() { %s } }"),
    "javascript": ("a.test.js", "it('a', () => { %s })"),
    "ruby": ("a_test.rb", "def test_a\n%s\nend\n"),
    "go": ("a_test.go", "package a\nfunc TestA(t *testing.T) { %s }"),
}
RAISES = "with pytest.raises(ValueError) as e: f(0)\n    assert 'too small' in str(e.value)\n    "
MATCHES = "with pytest.raises(ValueError, match='.*%s'): f(0)\n    "
TRUTH = 'assertWithMessage("size").that(f()).isEqualTo(1);'
THROWS = "assertThrows(ParseException.class, () -> f(text));"
THROWS_ANY = "Throwable t = assertThrows(Throwable.class, run);"
EXPECTS = "$this->expectException(Bad::class);"
MESSAGE = "$this->expectExceptionMessage('bad');"
EITHER = "if old: assert f().path == 'a'\n    else: assert f().path == 'b'"
EITHER_JS = "if (old) { expect(f()).toBe(1) } else { expect(f()).toBe(2) }"
EITHER_PHP = "if ($old) { $this->assertSame(1, f()); } else { $this->assertSame(2, f()); }"
EITHER_GO = "if old { assert.Equal(t, 1, f()) } else { assert.Equal(t, 2, f()) }"
SAVES = "assert.Equal(t, 1, Save(p));"
FAILS = "err := f(); assert.Error(t, err);"
SAYS = "assert.Equal(t, want, err.Error())"


@pytest.mark.parametrize(
    ("language", "old", "new", "is_weaker"),
    [
        ("python", "x = f(); assert x == 1; assert x == 1", "x = f(); assert x == 1", False),
        ("python", "x = f(); assert x == 1; g(); assert x == 1", "x = f(); assert x == 1; g()", True),
        ("python", "assert f() == 1; assert f() == 1", "assert f() == 1", True),
        ("python", RAISES + "assert f(1) == a", MATCHES % "too small" + "assert f(1) == b", False),
        ("python", RAISES + "assert f(1) == a", RAISES.partition("assert")[0] + "assert f(1) == a", True),
        ("python", RAISES + "assert f(1) == a", MATCHES % "too small" + "f(1)", True),
        ("python", RAISES, MATCHES % "too small", False),
        ("python", RAISES, MATCHES % "Too\\\\ small!", False),
        ("python", RAISES, MATCHES % "too", True),
        ("python", "pytest.raises(KeyError, f, 1)", "pytest.raises(Exception, f, 1)", True),
        ("python", "pytest.raises(KeyError, f, 1)", "pytest.raises(LookupError, f, 1)", False),
        ("python", RAISES, MATCHES % "", True),
        ("python", RAISES, "assert f(0) == []", False),
        ("python", RAISES, "assert f(0) is not None", True),
        ("python", RAISES, "f(0)", True),
        ("python", RAISES + "assert g(1) == a", "assert f(0) == []", True),
        ("python", RAISES + "assert g(1) == a", "assert g(1) == b", True),
        ("python", EITHER, "assert f().path == 'b'", False),
        ("python", EITHER, "if old: assert f().path == 'a'", True),
        ("python", EITHER, "if new: assert f().path == 'b'", True),
        ("python", EITHER, "assert f()", True),
        ("python", EITHER.replace("'a'", "'a'; assert f().size == 1"), "assert f().path == 'b'", True),
        ("javascript", EITHER_JS, "expect(f()).toBe(2)", False),
        ("javascript", EITHER_JS, EITHER_JS.partition("else")[0], True),
        ("php", EITHER_PHP, "$this->assertSame(1, f());", False),
        ("php", EITHER_PHP, EITHER_PHP.partition("else")[0], True),
        ("go", EITHER_GO, "assert.Equal(t, 2, f())", False),
        ("go", "if x != 1 { t.Fail() } else if x != y { t.Fail() }", "if x != y { t.Fail() }", True),
        ("ruby", "refute f.empty?", "refute_empty f", False),
        ("ruby", "assert_equal [1], f", "refute f.empty?", True),
        ("java", TRUTH, TRUTH.replace('"size"', '"size %s", n'), False),
        ("java", TRUTH, "f();", True),
        ("java", TRUTH, TRUTH.replace("isEqualTo(1)", "isNotNull()"), True),
        ("java", THROWS, THROWS_ANY + "assertThat(root(t)).isInstanceOf(ParseException.class);", False),
        ("java", THROWS, THROWS_ANY + "assertThat(root(t)).isNotNull();", True),
        ("php", EXPECTS + MESSAGE + "f();", "$this->assertSame([], f());", False),
        ("php", EXPECTS + MESSAGE + "f();", EXPECTS + "f();", True),
        ("php", EXPECTS + MESSAGE + "f();", "$this->assertNotNull(f());", True),
        ("go", FAILS + SAYS, "err := f(); assert.EqualError(t, err, want)", False),
        ("go", FAILS + SAYS, "err := f(); assert.ErrorContains(t, err, want)", False),
        ("go", FAILS + SAYS, FAILS, True),
        ("go", FAILS + SAVES, "f();" + SAVES, True),
        ("go", "err := f(); assert.EqualError(t, err, want)", FAILS, True),
        ("go", SAVES + "assert.NoError(t, os.Remove(p))", SAVES, False),
        ("go", SAVES + "assert.NoError(t, store.Remove(p))", SAVES, True),
    ],
)
def test_another_form_is_no_loss(language, old, new, is_weaker):
    path, text = FILES[language]
    assert bool(named({path: text % old}, {path: text % new})) == is_weaker


@pytest.mark.parametrize(("body", "is_weaker"), [("pass", False), ("start()", True)])
def test_only_an_empty_test_may_go(body, is_weaker):
    assert bool(named({"test_a.py": f"def test_a(): {body}"}, {"test_a.py": ""})) == is_weaker


TABLE = "@pytest.mark.parametrize('%s', %s)\n"


@pytest.mark.parametrize(
    ("marks", "parameters", "is_weaker"),
    [
        ("", "protocol", False),
        ("", "protocol_class", False),
        ("@pytest.mark.usefixtures('each_protocol')\n", "", False),
        ("@pytest.fixture(params=[A])\ndef protocol(request): ...\n", "protocol", True),
        ("", "", True),
        ("", "monkeypatch", True),
        (TABLE % ("protocol", "[A]"), "protocol, protocol_log", True),
        (TABLE % ("protocol_class", "[A]"), "protocol_class", True),
    ],
)
def test_a_table_may_give_way_to_a_fixture_from_another_file(marks, parameters, is_weaker):
    test = "%sdef test_a(%s):\n    assert serve() == 200\n"
    old, new = test % (TABLE % ("protocol", "[A, B]"), "protocol"), test % (marks, parameters)
    assert bool(named({"test_a.py": old}, {"test_a.py": new})) == is_weaker


def test_a_fixture_still_asserts_when_a_table_gives_it_values():
    text = "@pytest.fixture\ndef db(): assert start() == 0\n%sdef test_a(db): assert f() == 1\n"
    assert named({"test_a.py": text % ""}, {"test_a.py": text % (TABLE % ("db", "[A], indirect=True"))}) == []


ROWS = "%s\n@pytest.mark.parametrize('n', [1, %s])\ndef test_a(n):\n    assert f(n)\n"
SKIPIF = "pytest.mark.skipif(old, reason='')"
MARKED_ROW = f"pytest.param(2, marks={SKIPIF})"
IT = "it('a', function () { %s expect(f()).toBe(1) })"
SPEC = "it 'a' do\n%s\nexpect(f).to eq(1)\nend\n"
TEST = "def test_a(): assert f() == 1"


@pytest.mark.parametrize(
    ("path", "plain", "one_form", "other_form"),
    [
        ("test_a.py", ROWS % ("", 2), ROWS % (f"@{SKIPIF}", 2), ROWS % ("", MARKED_ROW)),
        ("test_a.py", ROWS % ("", 2), ROWS % ("", f"{SKIPIF}(2)"), ROWS % ("", MARKED_ROW)),
        ("test_a.py", TEST, f"if not old:\n  {TEST}", f"@{SKIPIF}\n{TEST}"),
        (
            "a.test.js",
            IT % "",
            "describe('b', () => { if (old) return; %s })" % (IT % ""),
            IT % "if (old) this.skip();",
        ),
        ("a.test.js", IT % "", "if (!old) { %s }" % (IT % ""), IT % "if (old) this.skip();"),
        ("a_spec.rb", SPEC % "", "unless old\n%s\nend" % (SPEC % ""), SPEC % "skip if old"),
    ],
)
def test_a_conditional_skip_is_named_when_it_is_new_and_not_when_it_moves(path, plain, one_form, other_form):
    assert named({path: plain}, {path: one_form})
    assert named({path: plain}, {path: other_form})
    assert named({path: one_form}, {path: other_form}) == []


@pytest.mark.parametrize(
    ("path", "test", "either", "nothing"),
    [
        ("test_a.py", TEST, "if old:\n  %s\nelse:\n  %s", "pass"),
        ("a.test.js", IT % "", "if (old) { %s } else { %s }", "log()"),
        ("a_spec.rb", "it { expect(f).to eq(1) }", "if old\n%s\nelse\n%s\nend", "log"),
    ],
)
def test_a_variant_for_each_condition_is_no_skip(path, test, either, nothing):
    assert named({path: test}, {path: either % (test, test.replace("1", "2"))}) == []
    assert named({path: test}, {path: either % (test, nothing)})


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


@pytest.mark.parametrize("name", ["test_login_keeps_session", "test_login_keeps_the_session", "test_pages"])
@pytest.mark.parametrize("variable", ["page", "reply"])
def test_a_rename_does_not_hide_that_one_of_two_equal_assertions_is_gone(name, variable):
    renamed = LOGIN.replace("page", variable).replace("test_login_keeps_session", name)
    assert named({"test_a.py": LOGIN}, {"test_a.py": renamed}) == []
    dropped = renamed.replace(f"    assert {variable}.status == 200\n", "", 1)
    assert named({"test_a.py": LOGIN}, {"test_a.py": dropped})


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
