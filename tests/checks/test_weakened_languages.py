import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdr.checks.weakened_tests import model
from hdr.checks.weakened_tests.languages import language_of, read_suite
from hdr.checks.weakened_tests.weakenings import weakenings
from tests.checks.weakenings import after_edit, named

ADDS = """  it("adds", () => {
    const cart = new Cart([1, 2]);
    expect(cart.total()).toBe(3);
    expect(cart.size).toEqual(2);
  });
"""
JEST = f"""import {{ describe, expect, it, test }} from "vitest";

const quote = /["'(]/g, path = `a/${{join("}}", `b`)}}`; // it("is a comment", () => {{

describe("Cart", () => {{
{ADDS}
  test("renders", async () => {{
    render(<Note href="http://x">Don't see http://example.com</Note>);
    await expect(load()).rejects.toThrow("empty");
  }});
}});

test.each<[string, number]>([
  ["1", 100],
  ["2.5", 250],
])("parses %s", (text, cents) => {{
  assert.equal(parse(text), cents);
}});
"""
IT, TOTAL, SIZE = 'it("adds"', "expect(cart.total()).toBe(3);", "expect(cart.size).toEqual(2);"
SKIPPED, LOST = ["Cart > adds: skipped"], ["Cart > adds: lost assertions"]


@pytest.mark.parametrize(
    "replacements, expected",
    [
        ((ADDS, ""), ["Cart > adds: deleted"]),
        ((ADDS, f"/*\n{ADDS}*/"), ["Cart > adds: deleted"]),
        ((ADDS, 'it.todo("adds");'), SKIPPED),
        *[((IT, f'{start}("adds"'), SKIPPED) for start in ("it.skip", "xit", "test.failing", "it.fails")],
        ((IT, 'it.concurrent.skip("adds"'), SKIPPED),
        ((IT, 'it.skipIf(process.env.CI)("adds"'), SKIPPED),
        ((IT, 'it.runIf(false)("adds"'), SKIPPED),
        ((IT, f"{IT}, {{ skip: true }}"), SKIPPED),
        ((f"{IT}, () => {{", f"{IT}, (ctx) => {{ ctx.skip();"), SKIPPED),
        ((f"{IT}, () => {{", f"{IT}, ({{ skip }}) => {{ skip();"), SKIPPED),
        (('describe("', 'describe.skip("'), [*SKIPPED, "Cart > renders: skipped"]),
        ((IT, 'it.only("adds"'), ["Cart > renders: skipped", "parses %s: skipped"]),
        *[
            ((TOTAL, new), LOST)
            for new in ("", f"// {TOTAL}", "expect(true).toBe(true);", "expect(cart.total());")
        ],
        ((TOTAL, "expect(cart).toBe(cart);"), LOST),
        ((TOTAL, f"return;\n{TOTAL}"), LOST),
        ((TOTAL, f"if (true) return;\n{TOTAL}"), LOST),
        ((TOTAL, f"if (false) {{ {TOTAL} }}"), LOST),
        ((TOTAL, f"try {{ {TOTAL} }} catch (error) {{ console.log(error); }}"), LOST),
        (("toBe(3)", "toBeDefined()"), ["Cart > adds: loosened assertions"]),
        (("toBe(3)", "not.toBeNull()"), ["Cart > adds: loosened assertions"]),
        (('toThrow("empty")', "toThrow()"), ["Cart > renders: loosened assertions"]),
        (('  ["2.5", 250],\n', ""), ["parses %s: lost cases"]),
        (("assert.equal(parse(text), cents)", "assert.ok(true)"), ["parses %s: lost assertions"]),
        ((IT, 'test("adds up prices"'), []),
        (('"Cart"', "'the cart'", IT, "it(`adds`"), []),
        ((TOTAL, "expect(\n  cart.total(),\n).toStrictEqual(3)"), []),
        ((TOTAL, f"{TOTAL} expect(cart.tax).toBe(0); query.skip(2); const s = 'it.skip(';"), []),
        ((TOTAL, f"if (!ready) return;\n{TOTAL}"), SKIPPED),
        ((TOTAL, f"if (!ready) {{ warn(); return; }}\n{TOTAL}"), SKIPPED),
        ((TOTAL, f"expect(result.ok).toBe(true); if (!result.ok) return;\n{TOTAL}"), []),
        ((TOTAL, f"serve(() => {{ if (!ready) return; go(); }});\n{TOTAL}"), []),
        (("toBe(3)", "toBeGreaterThan(0)"), ["Cart > adds: loosened assertions"]),
        (("toBe(3)", "toEqual(expect.any(Number))"), ["Cart > adds: loosened assertions"]),
        ((IT, 'cartTest("adds"'), []),
        ((TOTAL, f"try {{ {TOTAL} }} catch (error) {{ dump(); throw error; }}"), []),
        ((TOTAL, f"expect.assertions(2); await waitFor(() => {{ {TOTAL} }});"), []),
        ((TOTAL, "expect(cart).toMatchObject({ sum: 3, size: 2 });", SIZE, ""), []),
        ((TOTAL, "expectCart(cart, 3, 2);", SIZE, ""), []),
        (
            (
                TOTAL,
                "looksRight(cart);",
                SIZE,
                "",
                "const quote",
                f"function looksRight(cart) {{ {TOTAL} {SIZE} }}\nconst quote",
            ),
            [],
        ),
        ((SIZE, f'}});\nit("counts", () => {{ const cart = new Cart([1, 2]); {SIZE}'), []),
        ((ADDS, f'{ADDS}it.skip("later", () => {{}}); it.todo("taxes");'), []),
        ((IT, f"{IT}, {{ timeout: 50, skip: false }}"), []),
    ],
)
def test_jest_and_vitest(replacements, expected):
    assert after_edit("src/cart.test.tsx", JEST, *replacements) == expected


def test_jest_tests_may_become_a_table():
    before = (
        "it('one', () => { expect(double(1)).toBe(2) })\nit('five', () => { expect(double(5)).toBe(10) })"
    )
    table = "it.each([[1, 2], [5, 10]])('doubles %i', (n, twice) => { expect(double(n)).toBe(twice) })"
    template = "it.each`\nn | twice\n${1} | ${2}\n${5} | ${10}`"
    template += "('$n', ({n, twice}) => { expect(double(n)).toBe(twice) })"
    loop = (
        "for (const [n, twice] of [[1, 2], [5, 10]]) { it(`${n}`, () => { expect(double(n)).toBe(twice) }) }"
    )
    for after in (table, template, loop):
        assert named({"a.spec.js": before}, {"a.spec.js": after}) == []


CHECK = """	if got := Total([]int{1, 2}); got != 3 {
		t.Errorf("got %d", got)
	}
"""
GO_TOTAL = f"func TestTotal(t *testing.T) {{\n{CHECK}	require.Equal(t, 2, Size('{{'))\n}}\n"
GO = f"""package cart

import "testing"

{GO_TOTAL}
func TestParse(t *testing.T) {{
	cases := []struct {{
		text  string
		cents int
	}}{{
		{{"1", 100}},
		{{`2.5`, 250}},
	}}
	for _, c := range cases {{
		t.Run(c.text, func(t *testing.T) {{
			got, err := Parse(c.text)
			if err != nil {{
				t.Fatal(err.Error())
			}}
			assert.Equal(t, c.cents, got)
		}})
	}}
}}

func (s *CartSuite) TestEmpty() {{
	s.Require().Len(s.cart.Items, 0)
}}
"""
GO_LOST = ["TestTotal: lost assertions"]


@pytest.mark.parametrize(
    "replacements, expected",
    [
        ((GO_TOTAL, ""), ["TestTotal: deleted"]),
        (("func TestTotal", "func testTotal"), ["TestTotal: deleted"]),
        ((CHECK, f'\tt.Skip("flaky")\n{CHECK}'), ["TestTotal: skipped"]),
        ((CHECK, f"\tif testing.Short() {{\nt.SkipNow()\n}}\n{CHECK}"), ["TestTotal: skipped"]),
        (("got, err :=", 't.Skipf("x")\ngot, err :='), ["TestParse: skipped"]),
        (("\ts.Require", '\ts.T().Skip("x")\n\ts.Require'), ["CartSuite.TestEmpty: skipped"]),
        (
            ("package", "//go:build ignore\n\npackage"),
            [f"{t}: skipped" for t in ("TestTotal", "TestParse", "CartSuite.TestEmpty")],
        ),
        ((CHECK, ""), GO_LOST),
        (("t.Errorf", "t.Logf"), GO_LOST),
        (("got != 3", "false"), GO_LOST),
        (("got != 3", "got != got"), GO_LOST),
        ((CHECK, f"\treturn\n{CHECK}"), GO_LOST),
        (("require.Equal(t, 2, Size('{'))", "require.True(t, true)"), GO_LOST),
        (("assert.Equal(t, c.cents, got)", "assert.NotNil(t, got)"), ["TestParse: loosened assertions"]),
        (("\t\t{`2.5`, 250},\n", ""), ["TestParse: lost cases"]),
        (("s.Require().Len(s.cart.Items, 0)", ""), ["CartSuite.TestEmpty: lost assertions"]),
        (("t.Fatal(err", "t.Log(err"), ["TestParse: lost assertions"]),
        (
            ("got, err :=", "got, _ :=", "if err != nil {", "{", "t.Fatal(err.Error())", ""),
            ["TestParse: lost assertions"],
        ),
        ((CHECK, f"\tif onCI() {{\nreturn\n}}\n{CHECK}"), ["TestTotal: skipped"]),
        (("got != 3", "got <= 0"), ["TestTotal: loosened assertions"]),
        (
            ("func TestTotal", "func TestMain(m *testing.M) {\nos.Exit(0)\n}\nfunc TestTotal"),
            [f"{t}: skipped" for t in ("TestTotal", "TestParse", "CartSuite.TestEmpty")],
        ),
        (("func TestTotal", "func TestMain(m *testing.M) {\ngoleak.Verify(m)\n}\nfunc TestTotal"), []),
        ((CHECK, f"\tif !up() {{\nt.Error(1)\nreturn\n}}\n{CHECK}"), []),
        (("func TestTotal", "func TestTotal_AddsUp"), []),
        ((CHECK, "\tassert.Equal(t, 3, Total([]int{1, 2}))\n"), []),
        ((CHECK, "\twantTotal(t, []int{1, 2}, 3)\n"), []),
        ((CHECK, f"\tt.Parallel() // t.Skip()\n\treader.Skip(3)\n{CHECK}"), []),
        (("t.Errorf", "t.Fatalf"), []),
        (("got, err :=", "got :=", "if err != nil {\n\t\t\t\tt.Fatal(err.Error())\n\t\t\t}", ""), []),
        (('{"1", 100},', '{"1", 100},\n{"3", 300},'), []),
    ],
)
def test_go(replacements, expected):
    assert after_edit("cart/cart_test.go", GO, *replacements) == expected


def test_go_tests_may_become_a_table():
    one = "func Test{0}(t *testing.T) {{\nif got := Double({1}); got != {2} {{\n"
    one += 't.Errorf("{0}: %d", got)\n}}\n}}\n'
    table = """func TestDouble(t *testing.T) {
        for _, c := range []struct{ n, want int }{{1, 2}, {5, 10}} {
            if got := Double(c.n); got != c.want { t.Errorf("Double(%d) = %d", c.n, got) }
        }
    }"""
    assert (
        named({"a_test.go": one.format("One", 1, 2) + one.format("Five", 5, 10)}, {"a_test.go": table}) == []
    )


RUST_ADDS = """    #[test]
    fn adds() {
        let cart = Cart::new(&[1, 2]);
        assert_eq!(cart.total(), 3);
        assert!(cart.check('}').is_ok());
    }
"""
RUST = f"""pub fn total<'a>(prices: &'a [u32]) -> u32 {{
    assert!(prices.len() < 9, r#"too "many" {{"#); /* a /* nested */ }} comment */
    prices.iter().sum()
}}

#[cfg(test)]
mod tests {{
{RUST_ADDS}
    #[tokio::test(flavor = "multi_thread")]
    #[should_panic(expected = "empty")]
    async fn refuses() {{
        total(&[]);
    }}

    #[rstest]
    #[case("1", 100)]
    #[case("2.5", 250)]
    fn parses(#[case] text: &str, #[case] cents: u32) {{
        assert_eq!(parse(text), cents);
    }}
}}
"""
EQUAL, ADDS_LOST = "assert_eq!(cart.total(), 3);", ["tests::adds: lost assertions"]


@pytest.mark.parametrize(
    "replacements, expected",
    [
        ((RUST_ADDS, ""), ["tests::adds: deleted"]),
        (("#[test]", ""), ["tests::adds: deleted"]),
        *[
            (("#[test]", f"#[test]\n#[{attribute}]"), ["tests::adds: skipped"])
            for attribute in (
                "ignore",
                'ignore = "slow"',
                "cfg(any())",
                "cfg_attr(unix, ignore)",
                "should_panic",
            )
        ],
        (("#[cfg(test)]", "#[cfg(any())]"), [f"tests::{t}: skipped" for t in ("adds", "refuses", "parses")]),
        *[((EQUAL, new), ADDS_LOST) for new in ("", f"// {EQUAL}", "assert!(true);", "assert_eq!(3, 3);")],
        ((EQUAL, f"return;\n{EQUAL}"), ADDS_LOST),
        ((EQUAL, "let _ = cart.total();"), ADDS_LOST),
        ((EQUAL, "assert!(cart.total().is_some());"), ["tests::adds: loosened assertions"]),
        (('(expected = "empty")', ""), ["tests::refuses: loosened assertions"]),
        (('    #[case("2.5", 250)]\n', ""), ["tests::parses: lost cases"]),
        ((EQUAL, f"if on_ci() {{ return; }}\n{EQUAL}"), ["tests::adds: skipped"]),
        ((EQUAL, "assert!(cart.total() > 0);"), ["tests::adds: loosened assertions"]),
        (("fn adds", "fn adds_up"), []),
        (("mod tests", "mod unit"), []),
        (("assert!(prices.len() < 9,", "log!("), []),
        ((EQUAL, 'assert!(cart.total() == 3, "#[ignore]");'), []),
        (("assert!(cart.check('}').is_ok());", "cart.check('}').unwrap();"), []),
        (('#[should_panic(expected = "empty")]', "", "total(&[]);", "assert_eq!(total(&[]), 0);"), []),
    ],
)
def test_rust(replacements, expected):
    assert after_edit("src/lib.rs", RUST, *replacements) == expected


@pytest.mark.parametrize(
    ("setup", "expected"),
    [("let _ = listen();", ["serves: lost assertions"]), ("let (pipe, _) = in_memory();", [])],
)
def test_an_underscore_counts_only_where_it_takes_the_error(setup, expected):
    old = "#[test]\nfn serves() {\n    listen().unwrap();\n    assert_eq!(get(), 200);\n}\n"
    assert after_edit("tests/server.rs", old, "listen().unwrap();", setup) == expected


def test_inline_rust_tests_may_move_to_their_own_file():
    assert (
        named({"src/lib.rs": RUST}, {"src/lib.rs": RUST.replace(RUST_ADDS, ""), "tests/cart.rs": RUST_ADDS})
        == []
    )


@pytest.mark.parametrize(
    "path", ["src/app.py", "src/latest.js", "node_modules/a/a.test.js", "a.go", "test_a.txt"]
)
def test_other_files_hold_no_tests(path):
    assert language_of(path) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_and_line_endings_change_nothing(encoding):
    saved = read_suite("a.test.tsx", JEST.replace("\n", "\r\n").encode(encoding))
    assert len(saved) == 3
    assert weakenings({"a": read_suite("a.test.tsx", JEST.encode())}, {"a": saved}) == []


@settings(max_examples=300)
@given(st.sampled_from([("a.test.js", JEST), ("a_test.go", GO), ("a.rs", RUST)]), st.data())
def test_a_mangled_file_is_read_or_not_understood(sample, data):
    path, text = sample
    start = data.draw(st.integers(0, len(text)))
    mangled = (
        text[:start]
        + data.draw(st.text("(){}[]'`/.,=>#! a", max_size=3))
        + text[start + data.draw(st.integers(0, 30)) :]
    )
    suite = read_suite(path, mangled.encode())
    assert suite is None or weakenings({path: suite}, {path: read_suite(path, mangled.encode())}) == []


def test_helpers_and_tables_of_the_same_name_stay_apart():
    group = "describe('{}', () => {{ const cases = [{}]; const go = (n) => {{ {} }}; "
    group += "it.each(cases)('x', (n) => go(n)) }})\n"
    first = group.format("a", "1, 2", "expect(a(n)).toBe(1); expect(b(n)).toBe(2)")
    assert (
        named({"a.test.js": first}, {"a.test.js": first + group.format("b", "3", "expect(n).toBe(3)")}) == []
    )
    assert after_edit("a.test.js", first, "; expect(b(n)).toBe(2)", "") == ["a > x: lost assertions"]


def test_a_mock_that_throws_is_no_assertion():
    assert (
        after_edit("a.test.js", ADDS.replace("const", "mock(() => { throw 1 }); const"), "throw 1", "") == []
    )


def test_tape_asserts_through_its_context():
    text = "test('parses', (t) => { t.deepEqual(parse('a'), ['a']); t.equal(size('b'), 1); t.end(); });"
    assert after_edit("test/parse.js", text, "t.equal(size('b'), 1);", "") == ["parses: lost assertions"]


def test_rust_tests_may_become_the_cases_of_a_macro():
    plain = '#[test]\nfn apple() { assert_eq!(price("apple"), 100); }'
    macro = """macro_rules! prices { ($($name:ident: $cents:expr,)*) => {
        $(#[test] fn $name() { assert_eq!(price(stringify!($name)), $cents); })* } }"""
    cases = "prices! { apple: 100, pear: 150, }"
    assert named({"a.rs": plain}, {"a.rs": macro + cases}) == []
    assert after_edit("a.rs", macro + cases, cases, "") == ["prices! apple: deleted"]


def test_each_alternative_of_a_go_condition_is_one_assertion():
    text = "func TestRead(t *testing.T) {\nif got != want || err != nil {\nt.Fail()\n}\n}"
    assert after_edit("a_test.go", text, "want || err != nil", "none || got.next == nil") == []


def jsx_tests(first_text, second_text):
    return f"""
describe("page", () => {{
  it("one", () => expect(render(<p>{first_text}</p>)).toBe(one));
  it("two", () => {{
    expect(render(<p><b>{second_text}</b><br /></p>)).toBe(two);
  }});
  /* The last one. */
  it("three", () => expect(f<Row>(a < b)).toContain(`</p>`));
}});
""".encode()


@pytest.mark.parametrize(
    "texts",
    [
        *[(":(", "a"), (":)", "a"), (":(", ":)"), ("src/*", "a"), ("a `", "b"), ("a `", "` b"), ("[", "]")],
        *[(text, text) for text in ("it's", "({count})", "`ls`", "(<i>a</i>)", "{/* <a>b</a> */}", "<>a</>")],
        ("R&D. (a)", "Terms &\nConditions"),
    ],
)
def test_a_deleted_test_is_named_whatever_the_jsx_text(texts):
    text = jsx_tests(*texts).decode()
    assert list(read_suite("page.test.jsx", text.encode())) == ["page > one", "page > two", "page > three"]
    assert after_edit("page.test.jsx", text, 'it("three"', '// it("three"') == ["page > three: deleted"]


@given(*[st.lists(st.sampled_from([*"()[]`'\"/*:& a", "/*", "*/", "//"]), max_size=4).map("".join)] * 2)
def test_jsx_text_never_hides_a_test(first_text, second_text):
    suite = read_suite("page.test.jsx", jsx_tests(first_text, second_text))
    assert [len(test.checks) for test in suite.values()] == [1, 1, 1]


@pytest.mark.parametrize(
    "path, text, old, new",
    [
        ("a.test.ts", JEST, "const cart", "const all = await original<typeof import('./a')>(); const cart"),
        ("a.test.ts", ADDS, "const cart", "const row = <Row>value; const cart"),
        ("a.test.ts", JEST, "const cart", "type Box<in out T> = T; const cart"),
        ("a_test.go", GO, "got, err :=", "a, b := new(size(1)), new(struct{ n int })\ngot, err :="),
        ("a.rs", RUST, "pub fn", "#!/usr/bin/env cargo\nsyntax of a later edition;\npub fn"),
    ],
)
def test_valid_code_that_a_grammar_rejects_is_read(path, text, old, new):
    plain, unusual = (read_suite(path, each.encode()) for each in (text, text.replace(old, new)))
    assert [len(test.checks) for test in unusual.values()] == [len(test.checks) for test in plain.values()]


@pytest.mark.parametrize("path, text", [("a.test.js", JEST), ("a_test.go", GO), ("a.rs", RUST)])
@pytest.mark.parametrize("stray", ["{", "}", "(", ")", "/*", '"'])
def test_a_stray_bracket_or_quote_never_hides_a_test(path, text, stray):
    lines, names = text.splitlines(), list(read_suite(path, text.encode()))
    for index in range(len(lines)):
        suite = read_suite(path, "\n".join([*lines[:index], stray, *lines[index:]]).encode())
        assert suite is None or list(suite) == names, index


def test_rust_tests_inside_a_macro_are_read_like_others():
    text = "proptest! {\n#[test]\nfn doubles(n in 0..9u32) { prop_assert_eq!(double(n), n + n); }\n}"
    assert after_edit("a.rs", text, "prop_assert", "return; prop_assert") == ["doubles: lost assertions"]
    text = "db_test!(sums, |db| { assert_eq!(db.sum(), 3); });"
    assert after_edit("a.rs", text, "assert_eq", "return; assert_eq") == ["db_test! sums: lost assertions"]


def test_a_go_type_that_0_1_0_stored_as_a_helper_is_no_lost_assertion():
    suite = read_suite("a_test.go", b"func TestA(t *testing.T) { var setup func(Options, *testing.T) }")
    stored = suite["TestA"].to_json() | {"checks": [["helper", ["func", "Options", "testing", "T"], []]]}
    assert model.Test.from_json(stored).is_equivalent(suite["TestA"])


@pytest.mark.parametrize("code", ["type N = int", "type N[T] = (\n  T\n)", "class A[\n  T,\n](B[T]): ..."])
def test_python_type_syntax_newer_than_the_interpreter_is_read(code):
    test = read_suite("test_a.py", f"{code}\ndef test_a[T]():\n    assert f()\n".encode())["test_a"]
    assert (test.line, len(test.checks)) == (code.count("\n") + 2, 1)
