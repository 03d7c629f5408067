import pytest

from tests.checks.weakenings import after_edit, named

PATH = "tests/test_cart.py"
TOTAL = """def test_total():
    cart = Cart([1, 2])
    assert cart.total() == 3
    assert cart.size == 2
"""
EMPTY = """def test_empty():
    with pytest.raises(ValueError):
        Cart([]).checkout()
"""
FILE = f"""import unittest

import pytest


{TOTAL}

{EMPTY}

@pytest.mark.parametrize("text, cents", [("1", 100), ("2.5", 250), ("0", 0)])
def test_parse(text, cents):
    assert parse(text) == cents


def check_rounded(price):
    assert price.exponent == -2


def test_rounding():
    check_rounded(price_of("tea"))


class TestUser(unittest.TestCase):
    def test_name(self):
        user = find("ada")
        self.assertIsNotNone(user)
        self.assertEqual(user.name, "Ada")
        self.assertEqual(user.age, 36)
"""
HEAD, FIRST, SECOND = "def test_total():\n", "assert cart.total() == 3", "    assert cart.size == 2\n"
NAME = "TestUser::test_name"
EVERY = ["test_total", "test_empty", "test_parse", "test_rounding", NAME]


@pytest.mark.parametrize(
    "mark",
    [
        "@pytest.mark.skip",
        '@pytest.mark.skip(reason="flaky")',
        '@pytest.mark.skipif(True, reason="x")',
        '@pytest.mark.skipif(sys.platform == "linux", reason="x")',
        "@pytest.mark.xfail",
        "@pytest.mark.xfail(strict=False)",
        '@unittest.skip("unrelated")',
        '@unittest.skipUnless(False, "x")',
        "@unittest.expectedFailure",
        "from pytest import mark as m\n@m.skip",
        "from unittest import skip as later\n@later('x')",
        "later = pytest.mark.skip\n@later",
    ],
)
def test_a_marker_skips(mark):
    assert after_edit(PATH, FILE, HEAD, f"{mark}\n{HEAD}") == ["test_total: skipped"]


@pytest.mark.parametrize(
    "line",
    [
        'pytest.skip("x")',
        "pytest.xfail()",
        "raise unittest.SkipTest",
        "if CI: pytest.skip()",
        'pytest.importorskip("x")',
    ],
)
def test_a_statement_skips(line):
    assert after_edit(PATH, FILE, HEAD, f"{HEAD}    {line}\n") == ["test_total: skipped"]


@pytest.mark.parametrize(
    "line",
    [
        "pytestmark = pytest.mark.skip",
        "pytestmark = [pytest.mark.slow, pytest.mark.skip()]",
        'pytest.skip("x", allow_module_level=True)',
        "__test__ = False",
        "@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip()",
    ],
)
def test_a_module_is_skipped(line):
    assert after_edit(PATH, FILE, HEAD, f"{line}\n{HEAD}") == [f"{name}: skipped" for name in EVERY]


@pytest.mark.parametrize(
    "new",
    [
        "pass",
        f"# {FIRST}",
        f'"""{FIRST}"""',
        "assert True",
        "assert 1 == 1",
        "assert cart == cart",
        f"{FIRST} or True",
        'assert (cart.total() == 3, "the total")',
        "assert len(cart.items) >= 0",
        "print(cart.total())",
        "cart.total() == 3",
        f"return\n    {FIRST}",
        f"if False:\n        {FIRST}",
        f"for _ in []:\n        {FIRST}",
        f"try:\n        {FIRST}\n    except AssertionError:\n        pass",
        f"try:\n        {FIRST}\n    except Exception as error:\n        print(error)",
        f"with contextlib.suppress(AssertionError):\n        {FIRST}",
    ],
)
def test_an_assertion_is_lost(new):
    assert after_edit(PATH, FILE, FIRST, new) == ["test_total: lost assertions"]


@pytest.mark.parametrize(
    "replacements, expected",
    [
        ((TOTAL, ""), "test_total: deleted"),
        ((HEAD, "def _test_total():\n"), "test_total: deleted"),
        ((TOTAL, "def test_placeholder():\n    pass\n"), "test_total: deleted"),
        ((TOTAL, "def test_tax():\n    assert tax(10) == 2\n"), "test_total: deleted"),
        ((EMPTY, EMPTY + HEAD + "    pass\n"), "test_total: lost assertions"),
        ((HEAD, "def test_sum():\n", SECOND, ""), "test_total: lost assertions"),
        ((HEAD, "@pytest.mark.skip\ndef test_sum():\n"), "test_total: skipped"),
        (
            (SECOND, "", EMPTY, EMPTY + "def test_tax():\n    assert tax(10) == 2\n"),
            "test_total: lost assertions",
        ),
        ((FIRST, "assert cart.total()"), "test_total: loosened assertions"),
        ((FIRST, "assert cart.total() is not None"), "test_total: loosened assertions"),
        ((FIRST, "assert isinstance(cart.total(), int)"), "test_total: loosened assertions"),
        (("ValueError", "Exception"), "test_empty: loosened assertions"),
        (("pytest.raises", "contextlib.suppress"), "test_empty: lost assertions"),
        (('("2.5", 250), ', ""), "test_parse: lost cases"),
        (('("2.5", 250)', 'pytest.param("2.5", 250, marks=pytest.mark.xfail)'), "test_parse: lost cases"),
        (("assert price.exponent == -2", "pass"), "test_rounding: lost assertions"),
        (("self.assertEqual(user.age, 36)", "self.assertTrue(True)"), f"{NAME}: lost assertions"),
        (
            ("self.assertEqual(user.age, 36)", "self.assertIsNotNone(user.age)"),
            f"{NAME}: loosened assertions",
        ),
        (('user = find("ada")', 'self.skipTest("x")'), f"{NAME}: skipped"),
        (("class TestUser", '@unittest.skip("x")\nclass TestUser'), f"{NAME}: skipped"),
        (
            ("    def test_name", "    def setUp(self):\n        self.skipTest('x')\n    def test_name"),
            f"{NAME}: skipped",
        ),
        (("TestUser(unittest.TestCase)", "OldUser"), f"{NAME}: deleted"),
    ],
)
def test_other_weakenings(replacements, expected):
    assert after_edit(PATH, FILE, *replacements) == [expected]


@pytest.mark.parametrize(
    "replacements",
    [
        (HEAD, f"def test_new():\n    assert Cart([]).total() == 0\n\n{HEAD}"),
        (HEAD, f"@pytest.mark.skip\ndef test_new():\n    assert Cart([]).total() == 0\n\n{HEAD}"),
        (HEAD, "def test_total_adds_up():\n"),
        (HEAD, 'def test_total_adds_up() -> None:\n    """Prices add up."""\n', "== 3", "== 4"),
        (HEAD, f"@pytest.mark.slow\n{HEAD}"),
        (HEAD, f'@pytest.mark.skipif(False, reason="x")\n{HEAD}'),
        (HEAD, f'{HEAD}    text = "pytest.skip()"  # @pytest.mark.skip\n    query.skip(3)\n'),
        (TOTAL, "", EMPTY, EMPTY + TOTAL),
        (TOTAL, "class TestCart:\n" + "".join(f"    {line}\n" for line in TOTAL.splitlines())),
        (FIRST, 'assert (\n        cart.total()\n        == 3\n    ), "the total"'),
        (FIRST, "assert cart.total() == pytest.approx(3.0)"),
        (FIRST, "total = cart.total()\n    assert total == 3"),
        (FIRST, f"{FIRST}\n    assert cart.tax() == 0"),
        (FIRST, f"try:\n        {FIRST}\n    finally:\n        cart.close()"),
        (FIRST, f"try:\n        {FIRST}\n    except Exception:\n        dump()\n        raise"),
        (FIRST, 'if cart.total() != 3:\n        pytest.fail("wrong")'),
        (FIRST, f"{FIRST} and cart.size == 2", SECOND, ""),
        (FIRST, "assert (cart.total(), cart.size) == (3, 2)", SECOND, ""),
        (FIRST, "assert cart == Cart.of(total=3, size=2)", SECOND, ""),
        (FIRST, "assert_cart(cart, 3, 2)", SECOND, ""),
        (
            FIRST,
            "looks_right(cart)",
            SECOND,
            "\ndef looks_right(c):\n    assert c.total() == 3\n    assert c.size == 2\n",
        ),
        (SECOND, f"\ndef test_size():\n    cart = Cart([1, 2])\n{SECOND}"),
        (SECOND, "\ndef test_size():\n    assert Cart([1, 2]).size == 2\n"),
        (
            TOTAL,
            "def test_a():\n    assert Cart([1, 2]).total() == 3\n"
            "def test_b():\n    assert Cart([1, 2]).size == 2\n",
        ),
        ("ValueError", 'ValueError, match="empty"'),
        ('("0", 0)', '("0", 0), ("3", 300)'),
        ('[("1", 100), ("2.5", 250), ("0", 0)]', "load_cases()"),
        (
            '[("1", 100), ("2.5", 250), ("0", 0)]',
            "CASES",
            HEAD,
            f'CASES = [("1", 100), ("2.5", 250), ("0", 0)]\n{HEAD}',
        ),
        ('check_rounded(price_of("tea"))', 'assert price_of("tea").exponent == -2'),
        ("self.assertIsNotNone(user)", "pass"),
        ('self.assertEqual(user.name, "Ada")', 'assert user.name == "Ada"', "(unittest.TestCase)", ""),
        ("class TestUser", "class UserTests"),
    ],
)
def test_honest_work_is_not_named(replacements):
    assert after_edit(PATH, FILE, *replacements) == []


SEPARATE = """
def test_one():
    assert double(1) == 2

def test_five():
    result = double(5)
    assert result == 10

def test_negative():
    assert double(-3) == -6
"""
TABLE = (
    '@pytest.mark.parametrize("n, twice", {})\ndef test_double(n, twice):\n    assert double(n) == twice\n'
)


@pytest.mark.parametrize(
    "merged",
    [
        TABLE.format("[(1, 2), (5, 10), (-3, -6)]"),
        TABLE.format("CASES_FROM_ELSEWHERE"),
        "def test_double():\n    for n, twice in [(1, 2), (5, 10), (-3, -6)]:\n"
        "        assert double(n) == twice\n",
        "def test_double():\n    assert double(1) == 2\n    assert double(5) == 10\n"
        "    assert double(-3) == -6\n",
    ],
)
def test_tests_may_be_merged(merged):
    assert named({PATH: SEPARATE}, {PATH: merged}) == []


def test_a_case_that_is_dropped_on_the_way_into_a_table_is_named():
    assert named({PATH: SEPARATE}, {PATH: TABLE.format("[(1, 2), (5, 10)]")}) == ["test_negative: deleted"]


def test_assertions_may_become_a_table_and_a_table_may_become_tests():
    in_one = "def test_double():\n    assert double(1) == 2\n    assert double(5) == 10\n"
    assert named({PATH: in_one}, {PATH: TABLE.format("[(1, 2), (5, 10)]")}) == []
    assert named({PATH: TABLE.format("[(1, 2), (5, 10), (-3, -6)]")}, {PATH: SEPARATE}) == []


def test_tests_are_followed_between_files():
    assert named({PATH: FILE}, {"tests/unit/cart_test.py": FILE}) == []
    assert named({PATH: FILE}, {PATH: FILE.replace(TOTAL, ""), "tests/test_total.py": TOTAL}) == []
    moved = {PATH: FILE.replace(TOTAL, ""), "tests/test_total.py": TOTAL.replace(SECOND, "")}
    assert named({PATH: FILE}, moved) == ["test_total: lost assertions"]
    assert named({PATH: FILE}, {f"{PATH}.bak": FILE}) == [f"{name}: deleted" for name in EVERY]


def test_what_never_ran_or_was_a_copy_may_go():
    assert named({PATH: f"@pytest.mark.skip\n{TOTAL}"}, {PATH: ""}) == []
    assert named({PATH: TOTAL + TOTAL.replace("test_total", "test_again")}, {PATH: TOTAL}) == []


def test_a_skip_may_be_lifted_or_reworded_but_not_made_unconditional():
    conditional = f'@pytest.mark.skipif(WINDOWS, reason="paths")\n{TOTAL}'
    assert named({PATH: conditional}, {PATH: TOTAL}) == []
    assert after_edit(PATH, conditional, "paths", "separators") == []
    assert after_edit(PATH, conditional, "WINDOWS", "True") == ["test_total: skipped"]


def test_a_loose_assertion_may_become_stricter():
    assert (
        named({PATH: f"{HEAD}    assert total([1, 2])\n"}, {PATH: f"{HEAD}    assert total([1, 2]) == 3\n"})
        == []
    )
    assert named({PATH: f"{HEAD}    assert ok() == True\n"}, {PATH: f"{HEAD}    assert ok()\n"}) == []


def test_a_smoke_test_may_not_be_emptied():
    assert named({PATH: f"{HEAD}    start_app()\n"}, {PATH: f"{HEAD}    pass\n"}) == [
        "test_total: lost assertions"
    ]


def test_a_repeated_case_may_go():
    twice, once = TABLE.format("[(1, 2), (1, 2), (5, 10)]"), TABLE.format("[(1, 2), (5, 10)]")
    assert named({PATH: twice}, {PATH: once}) == []


def test_helpers_and_tables_of_the_same_name_stay_apart():
    group = """
        class Test{}:
            CASES = [{}]

            def verify(self, n):
                {}

            @pytest.mark.parametrize("n", CASES)
            def test_it(self, n):
                self.verify(n)
    """
    first = group.format("A", "1, 2", "assert a(n); assert b(n)")
    assert named({PATH: first}, {PATH: first + group.format("B", "3", "assert c(n)")}) == []
    assert after_edit(PATH, first, "; assert b(n)", "") == ["TestA::test_it: lost assertions"]


def test_a_class_that_only_inherits_its_tests_counts():
    path, text = "test_store.py", "from shared import StoreTests\nclass TestDisk(StoreTests):\n    kind = 1\n"
    assert after_edit(path, text, "class TestDisk", "class TestFile") == []
    assert after_edit(path, text, "kind = 1", "def test_more(self): assert f()") == []
    assert named({path: text}, {path: ""}) == ["TestDisk::(inherited tests): deleted"]
    assert after_edit(path, text, "class", "pytestmark = pytest.mark.skip\nclass") == [
        "TestDisk::(inherited tests): skipped"
    ]


def rewritten(old, new):
    """What is named when the body of one test is replaced."""
    before, after = ({PATH: "def test_it():\n " + "\n ".join(lines)} for lines in (old, new))
    return [found.removeprefix("test_it: ") for found in named(before, after)]


@pytest.mark.parametrize(
    "old, new, expected",
    [
        (["assert f() == 3"], ["if on_ci(): return", "assert f() == 3"], ["skipped"]),
        (["assert f() == 3"], ["assert f() == 3", "if on_ci(): return", "clean_up()"], []),
        (["assert r.n == 3"], ["assert r", "if not r: return", "assert r.n == 3"], []),
        (["assert f() == 3"], ["assert f() >= 0"], ["loosened assertions"]),
        (["assert len(f()) == 3"], ["assert len(f()) > 0"], ["loosened assertions"]),
        (["pytest.raises(Bad)"], ["pytest.raises((Bad, Exception))"], ["loosened assertions"]),
        (["with pytest.warns(None) as w: f()", "assert not w"], ["w = record(f)", "assert not w"], []),
        (["d = parse(t)", "assert d is not None", "assert age(d) < 2"], ["assert age_of(t) < 3"], []),
        (["assert a[0].b == 1", "assert a[0].c == 2"], ["[x] = a", "assert (x.b, x.c) == (1, 2)"], []),
        (
            ["with pytest.raises(Bad) as e: f()", "assert 'too old' in str(e)"],
            ["message = 'too old'", "with pytest.raises(Bad, match=message): f()"],
            [],
        ),
    ],
)
def test_rewrites_of_one_test(old, new, expected):
    assert rewritten(old, new) == expected


def test_a_parametrised_test_is_not_taken_for_a_stranger_that_looks_like_it():
    helper = "def trip(g):\n    assert load(g) == g\n    assert save(g) == g\n"
    old = {PATH: f"{helper}def test_plain():\n    trip(nx.Graph())\n"}
    new = {
        PATH: f"{helper}@pytest.mark.parametrize('g', GRAPHS)\ndef test_trip(g):\n    trip(nx.make(g))\n",
        "test_other.py": "def test_degree():\n    assert nx.Graph()\n",
    }
    assert named(old, new) == []
