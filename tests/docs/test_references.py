"""Whatever a page refers to exists, and so does each page that the code refers to."""

import re
import tomllib
from pathlib import Path

from hdr.policy.document import schema
from hdr.policy.sources import PACKS_FOLDER, pack_names
from scripts.rules_doc import DESCRIBED_EXAMPLES
from tests.docs.pages import PAGES, ROOT, by_page, inline_code, prose

# Paths that stand for the reader's own files.
EXAMPLE_PATHS = {"docs/credentials.md"}
SOURCE_FOLDERS = ("hdr", "hooks", "plugins", "scripts", "benchmarks")


def links(page):
    return re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose(page))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"\]\([^)]*\)", "", prose(page)))
    return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@by_page
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_the_readme_links_to_every_page():
    linked = {ROOT / target for target, _ in links(ROOT / "README.md")}
    assert [page.name for page in PAGES if page.parent != ROOT and page not in linked] == []


@by_page
def test_named_files_of_hdr_exist(page):
    """A name in capitals, such as `NAME`, stands for any."""
    folders = "|".join([*SOURCE_FOLDERS, "docs", "tests"])
    for text in set(inline_code(page)) - EXAMPLE_PATHS:
        pattern = re.sub(r"(?<=/)[A-Z]+\b(?!\.md)", "*", text).rstrip("/")
        if re.fullmatch(rf"({folders})/[\w./*-]+", text):
            assert any(ROOT.glob(pattern)), text
        elif re.fullmatch(r"\w+/[\w/]+\.py", text) and (ROOT / "hdr" / text.partition("/")[0]).is_dir():
            assert (ROOT / "hdr" / text).exists(), text


def test_pages_that_the_code_names_exist():
    endings = {".py", ".toml", ".json", ".txt", ".md", ".ts", ".sh", ".bash", ".html", ".jinja"}
    files = [file for name in SOURCE_FOLDERS for file in (ROOT / name).rglob("*") if file.suffix in endings]
    named = {
        (name, anchor, file.relative_to(ROOT))
        for file in [*files, ROOT / "action.yml", ROOT / "pyproject.toml"]
        for name, anchor in re.findall(r"(?<![\w~-])(docs/[\w-]+\.md)#?([\w-]*)", file.read_text())
        if name not in EXAMPLE_PATHS
    }
    assert named
    for name, anchor, file in named:
        assert (ROOT / name).exists(), f"{file} names {name}"
        assert not anchor or anchor in anchors(ROOT / name), f"{file} names {name}#{anchor}"


def test_the_policy_page_names_every_key():
    text = (ROOT / "docs/policy.md").read_text()
    keys = set(schema()["properties"])
    for table in schema()["properties"].values():
        entry = table.get("items", table)
        entry = schema()["$defs"][entry["$ref"].rpartition("/")[2]] if "$ref" in entry else entry
        keys |= set(entry.get("properties", {}))
    assert {"catches", "max_store_mb", "operands", "old_text"} <= keys
    only_built_in = {"handler", "destructive_words", "suffix"}
    assert [
        key for key in keys - only_built_in if not re.search(rf"(?m)[`\[]{key}[`\]]|^{key} =", text)
    ] == []


def test_each_described_example_is_of_a_rule_without_its_own():
    packs = [tomllib.loads(Path(PACKS_FOLDER, f"{name}.toml").read_text()) for name in pack_names()]
    without = {rule["id"] for pack in packs for rule in pack["rule"] if not rule.get("catches")}
    assert set(DESCRIBED_EXAMPLES) == without
