"""Tests in Java, Ruby and PHP, and syntax that is newer than the readers' own."""

import json
from pathlib import Path

import pytest

from tests.checks.weakenings import after_edit, named

JAVA = """class CartTest {
  @BeforeEach void prepare() { cart = new Cart(); }
  @Test
  void totals() {
    assertEquals(3, cart.total());
    assertThat(cart.name()).isEqualTo("mine");
  }
  @ParameterizedTest @ValueSource(ints = {1, 2}) void adds(int n) { assertTrue(cart.add(n)); }
  @ParameterizedTest @MethodSource("prices") void costs(int n, int p) { expectPrice(n, p); }
  static Stream<Arguments> prices() { return Stream.of(Arguments.of(4, 40), Arguments.of(5, 50)); }
  void expectPrice(int n, int p) { assertEquals(p, cart.price(n)); }
}"""
RSPEC = """RSpec.describe Cart do
  before { cart.clear }
  it "totals" do
    expect(cart.total).to eq(3)
    expect { cart.pay }.to raise_error(Empty)
  end
  context "new" do
    it { is_expected.to be_empty }
  end
end"""
MINITEST = """class CartTest < Minitest::Test
  def test_totals
    assert_equal 3, cart.total
    assert_includes cart.items, "pen"
  end
end"""
PHP = """<?php
final class CartTest extends TestCase {
  public function testTotals(): void {
    $this->assertSame(3, $cart->total());
    self::assertTrue($cart->isOpen());
  }
  /**
   * @test
   * @dataProvider prices
   */
  public function costs($n, $p) { $this->assertEquals($p, price($n)); }
  public static function prices() { return [[4, 40], 'five' => [5, 50]]; }
}"""
PEST = "<?php it('totals', function () { expect(total())->toBe(3); });"
EQUALS, EXPECT = "assertEquals(3, cart.total());", "expect(cart.total).to eq(3)"
SAME = "$this->assertSame(3, $cart->total());"
FILES = {
    JAVA: "src/test/java/CartTest.java",
    RSPEC: "spec/cart_spec.rb",
    MINITEST: "test/cart_test.rb",
    PHP: "tests/CartTest.php",
    PEST: "tests/CartTest.php",
}


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (JAVA, "@Test", '@Disabled("flaky") @Test', "totals: skipped"),
        (JAVA, "@Test", "@org.junit.Ignore @Test", "totals: skipped"),
        (JAVA, "@Test", "@Test @DisabledOnOs(LINUX)", "totals: skipped"),
        (JAVA, "@Test", "@Test(enabled = false)", "totals: skipped"),
        (JAVA, "@Test", "// @Test", "totals: deleted"),
        (JAVA, "class", "@Disabled class", "totals: skipped, adds: skipped, costs: skipped"),
        (JAVA, "cart = new", "assumeTrue(ci); cart = new", "totals: skipped, adds: skipped, costs: skipped"),
        (JAVA, EQUALS, f"Assumptions.assumeTrue(false); {EQUALS}", "totals: skipped"),
        (JAVA, EQUALS, f"if (onCi()) return; {EQUALS}", "totals: skipped"),
        (JAVA, EQUALS, "", "totals: lost assertions"),
        (JAVA, EQUALS, "assertTrue(true);", "totals: lost assertions"),
        (JAVA, EQUALS, f"try {{ {EQUALS} }} catch (AssertionError e) {{}}", "totals: lost assertions"),
        (JAVA, EQUALS, "assertNotNull(cart.total());", "totals: loosened assertions"),
        (JAVA, 'isEqualTo("mine")', "isNotNull()", "totals: loosened assertions"),
        (JAVA, "{1, 2}", "{1}", "adds: lost cases"),
        (JAVA, ", Arguments.of(5, 50)", "", "costs: lost cases"),
        (JAVA, "assertEquals(p, cart.price(n));", "", "costs: lost assertions"),
        (JAVA, EQUALS, "assertThat(cart.total()).isEqualTo(3);", ""),
        (JAVA, EQUALS, "assertThat(cart.total(), is(3));", ""),
        (JAVA, EQUALS, f"try {{ {EQUALS} }} catch (IOException e) {{}}", ""),
        (JAVA, EQUALS, f"stream.skip(1); request.abort(); {EQUALS}", ""),
        (JAVA, "totals", "sumsUp", ""),
        (RSPEC, 'it "totals"', 'xit "totals"', "totals: skipped"),
        (RSPEC, '"totals"', '"totals", :skip', "totals: skipped"),
        (RSPEC, '"totals"', '"totals", skip: "flaky"', "totals: skipped"),
        (RSPEC, '"totals"', '"totals", skip: false', ""),
        (RSPEC, EXPECT, f'pending "later"\n{EXPECT}', "totals: skipped"),
        (RSPEC, EXPECT, f"skip unless linux?\n{EXPECT}", "totals: skipped"),
        (RSPEC, EXPECT, f"next if ci?\n{EXPECT}", "totals: skipped"),
        (RSPEC, "context", "fcontext", "totals: skipped"),
        (RSPEC, "context", "xcontext", "is_expected to be_empty: skipped"),
        (RSPEC, "cart.clear", "skip", "totals: skipped, is_expected to be_empty: skipped"),
        (RSPEC, EXPECT, "", "totals: lost assertions"),
        (RSPEC, EXPECT, "expect(true).to be true", "totals: lost assertions"),
        (RSPEC, "to eq(3)", "not_to be_nil", "totals: loosened assertions"),
        (RSPEC, "raise_error(Empty)", "raise_error", "totals: loosened assertions"),
        (RSPEC, "it { is_expected.to be_empty }", "", "is_expected to be_empty: deleted"),
        (RSPEC, EXPECT, "cart.total.should eq 3", ""),
        (RSPEC, EXPECT, f"query.skip(1)\n{EXPECT}", ""),
        (MINITEST, "def test_totals", "def test_totals\nskip", "test_totals: skipped"),
        (MINITEST, 'assert_includes cart.items, "pen"', "refute_path_exists cart.file", ""),
        (MINITEST, "def test_totals", "def totals", "test_totals: deleted"),
        (MINITEST, "assert_equal 3,", "refute_nil", "test_totals: loosened assertions"),
        (MINITEST, "def test_totals", 'test "totals" do', ""),
        (PHP, SAME, f"$this->markTestSkipped('flaky'); {SAME}", "testTotals: skipped"),
        (PHP, SAME, f"if (PHP_OS) {{ self::markTestIncomplete(); }} {SAME}", "testTotals: skipped"),
        (PHP, SAME, f"return; {SAME}", "testTotals: lost assertions"),
        (PHP, SAME, "$this->assertTrue(true);", "testTotals: lost assertions"),
        (PHP, SAME, f"try {{ {SAME} }} catch (\\Throwable $e) {{}}", "testTotals: lost assertions"),
        (PHP, "assertSame(3, ", "assertNotNull(", "testTotals: loosened assertions"),
        (PHP, "public function testT", "private function testT", "testTotals: deleted"),
        (PHP, "public function testT", "#[RequiresPhp('9')] public function testT", "testTotals: skipped"),
        (PHP, "@test", "", "costs: deleted"),
        (PHP, ", 'five' => [5, 50]", "", "costs: lost cases"),
        (PHP, "* @test\n   * @dataProvider prices\n   */", "*/ #[Test, DataProvider('prices')]", ""),
        (PHP, "$this->assertSame", "static::assertEquals", ""),
        (PEST, "});", "})->skip();", "totals: skipped"),
        (PEST, "toBe(3)", "not->toBeNull()", "totals: loosened assertions"),
    ],
    ids=lambda value: FILES.get(value),
)
def test_edits(text, old, new, expected):
    assert ", ".join(found.split(" > ")[-1] for found in after_edit(FILES[text], text, old, new)) == expected


def test_a_test_that_is_rewritten_or_repeated_is_not_deleted():
    path, old = "test_env.py", "def test_load_prefixed_values():\n    assert load(env, 'A') == 1\n"
    new = "def test_load_prefixed_values_deep():\n    c = make(3, 'x')\n    assert c.load(env).b == 2\n"
    assert named({path: old}, {path: new}) == []
    assert named({path: old}, {path: new.replace("prefixed_values", "files")}) != []
    longer = old.replace("load_prefixed", "all") + "    assert load(env, 'B') == 2\n"
    assert named({path: old + longer}, {path: longer}) == []


def test_mochas_settings_do_not_hide_a_test():
    text = "it('a', () => { assert.equal(f(), 1) }).timeout(50).retries(2)"
    assert after_edit("test/a.js", text, "it(", "it.skip(") == ["a: skipped"]
    assert after_edit("test/a.js", text, ".timeout(50).retries(2)", "") == []


@pytest.mark.parametrize(
    "line",
    [
        'x = f"{names["a"]} {f"{1}"}"',
        'x = f"{\n  1 # one\n}"',
        'x = t"a {b}"',
        "type Pair[T = int] = tuple[T, T]",
        "class Box[T: (int, str) = int, *Ts]: ...",
        "try: pass\nexcept KeyError, os.error: pass",
        "lazy import json",
        "x = [*row for row in rows]",
    ],
)
def test_newer_python_is_read(line):
    text = f"{line}\ndef test_a():\n    assert f() == 1\n"
    assert after_edit("test_a.py", text, "assert f() == 1", "pass") == ["test_a: lost assertions"]


@pytest.mark.parametrize("text", ["Don't :( /* `", "a & b &amp; c", "see http://x.y/*", '5" tall'])
def test_text_in_jsx_hides_no_test(text):
    file = f"it('a', () => {{ expect(f(<p>{text}</p>)).toBe(1) }})\nit('b', () => {{ expect(g()).toBe(2) }})"
    assert after_edit("a.test.jsx", file, "it('b'", "xit('b'") == ["b: skipped"]


LOOK_ALIKES = [
    json.loads(line) for line in Path(__file__).with_name("not_weakened.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("case", LOOK_ALIKES, ids=lambda case: case["kind"])
def test_look_alikes_from_real_commits(case):
    assert named({case["path"]: case["before"]}, {case["path"]: case["after"]}) == []
