"""`hdr report --html`, in real Chromium."""

import pytest

from hdr.util.text import printable, shell_word
from tests.live.browser import Browser
from tests.project import Project
from tests.report.sessions import MARKUP, play_busy_session

pytestmark = pytest.mark.xdist_group("page")
STEPS = "#timeline summary code"
# The lowest ratio of any visible text to the colours that lie under it.
LOWEST_CONTRAST = """{
  const paint = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const luminance = (colours) => {
    for (const colour of colours) { paint.fillStyle = colour; paint.fillRect(0, 0, 1, 1); }
    const linear = (v) => (v <= 10 ? v / 3294 : ((v / 255 + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map(linear);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const under = (it) => (it ? [...under(it.parentElement), getComputedStyle(it).backgroundColor] : []);
  const ratios = [...document.body.querySelectorAll("*")]
    .filter((each) => each.checkVisibility() && each.firstChild?.nodeValue?.trim())
    .map((each) => luminance([getComputedStyle(each).color]) / luminance(under(each)));
  Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("page"))
    play_busy_session(project)
    project.agent("two").script(f"echo {shell_word(MARKUP + '</pre></script>' + 'wide' * 60)} > odd.txt")
    assert project.hdr("report", "--since", "1d", "--html", "../page.html").returncode == 0
    return project.home / "page.html"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


def test_it_loads_nothing_and_could_not(browser, page):
    browser.open(page)
    requested = [event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")]
    assert [url for url in requested if not url.startswith("data:")] == [page.as_uri()]
    assert browser.heard("Log.entryAdded") + browser.heard("Runtime.exceptionThrown") == []
    blocked = """new Promise((resolve) => {
      document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
      new Image().src = "picture.png";
    })"""
    assert browser.value(blocked) == "img-src"


def test_what_needs_a_person_is_on_the_first_screen(browser, page):
    browser.open(page, height=720)
    assert browser.texts(".tiles strong") == ["2", "4", "2", "unknown"]
    assert browser.texts("#needs code")[:3] == [
        "spec/api.md",
        "hdr restore spec/api.md",
        "hdr accept spec/api.md",
    ]
    assert browser.value("document.querySelector('#needs').getBoundingClientRect().bottom") < 720
    browser.click(".command")
    copied = "document.querySelector('.copied')?.textContent ?? getSelection().toString()"
    assert (
        browser.value(f"new Promise((go) => setTimeout(go, 300)).then(() => {copied})")
        == "hdr restore spec/api.md"
    )


def test_charts_account_for_every_call(browser, page):
    browser.open(page)
    titles = browser.value(
        "[...document.querySelectorAll('figure:first-child title')].map(t => t.textContent)"
    )
    assert sum(int(word) for title in titles for word in title.split() if word.isdigit()) == 8
    assert browser.value("document.querySelector('rect.deny').getBoundingClientRect().height") > 5


def test_filters_and_search_narrow_the_timeline(browser, page):
    browser.open(page)
    assert len(browser.texts(STEPS)) == 8
    browser.click("[data-tag=stopped]")
    assert browser.texts(STEPS) == ["Write spec/api.md", "git reset --hard"]
    browser.press("/", *"frozen")
    assert browser.texts(STEPS) == ["Write spec/api.md"]
    browser.press(*"zz")
    assert browser.texts("#status") == ["Nothing matches. Esc clears the filters."]
    browser.press("Escape")
    assert len(browser.texts(STEPS)) == 8
    browser.value("session.selectedIndex = 2; session.dispatchEvent(new Event('change'))")
    assert browser.texts(STEPS) == ["~/program"]


def test_the_keyboard_opens_a_steps_diff(browser, page):
    browser.open(page)
    assert browser.texts("pre .added") == ["+sneaked"]  # a step with a finding begins open
    browser.press("j", "j", "j", "j", "k", "Enter")
    assert browser.texts("pre .removed") == ["-    return sum(numbers)"]
    assert browser.texts("pre .added")[0] == "+    return sum(numbers, 0)"


def test_markup_in_a_diff_stays_text(browser, page):
    browser.open(page)
    browser.click("#timeline li:last-child summary")
    assert browser.texts("pre .added")[-1].startswith(f"+{printable(MARKUP)}</pre></script>")
    assert browser.value("[document.images.length, document.scripts.length]") == [0, 1]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_systems_theme_and_can_be_read_in_both(browser, page, scheme):
    browser.open(page, scheme=scheme)
    is_dark = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128"
    assert browser.value(is_dark) == (scheme == "dark")
    assert browser.value(LOWEST_CONTRAST) >= 4.5
    browser.press("t")
    assert browser.value(is_dark) == (scheme == "light")


@pytest.mark.parametrize("width", [320, 390, 768])
def test_nothing_sticks_out_on_a_small_screen(browser, page, width):
    browser.open(page, width=width)
    browser.value("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert browser.value("document.documentElement.scrollWidth") == width


def test_it_is_complete_without_scripts(browser, page):
    browser.open(page, scripts=False)
    assert len(browser.texts(STEPS)) == 8
    assert browser.texts("#filters") == []
