"""Quick tests that miss no shortcut, so that the hook loads no more of this package after most edits."""

from __future__ import annotations

from hdr.checks.protocol import EndedCall
from hdr.effects.model import Effect, Plan
from hdr.path_kinds import OUTPUT_FOLDERS, THIRD_PARTY_FOLDERS, is_cache
from hdr.state.session import Session
from hdr.util.edits import new_lines
from hdr.util.paths import is_under, read_bytes
from hdr.workspace import Workspace

WEAKEN_ACTION, PLACEHOLDER_ACTION = "tests.weaken-check", "tests.leave-placeholder"
MAX_FILES, MAX_BYTES = 300, 1 << 19

# The path of a file with tasks or a tool's settings has one of these, in lower case.
_SETTINGS = """package.json composer.json makefile justfile .mk .just .github/workflows/ .github/actions/
    gitlab-ci .gitlab/ tsconfig jsconfig deno.json eslint oxlint biome.json stylelint jest.config
    vitest.config vite.config .nycrc .c8rc codecov coveragerc pyproject.toml setup.cfg tox.ini pytest.ini
    pytest.toml mypy.ini ruff.toml .flake8 pylintrc pyrightconfig cargo.toml .golangci .rubocop .simplecov
    _helper.rb phpstan psalm.xml next.config clippy.toml .husky/ .circleci/ .travis.yml pipelines.yml
    taskfile phpunit.xml pom.xml build.gradle .csproj build.props .pre-commit-config jenkinsfile
    .buildkite/ .drone.y lefthook.y""".split()
# A line that suppresses a warning, or stands for missing work, has one of these.
_WORDS = """... … noqa ignore disable nolint nocheck noflow nosec suppress pragma pyright: mypy: pylint:
    typed: allow( expect-error #[expect rubocop: nosonar todo fixme implement placeholder stub dummy fake
    mock hardcod hard-cod unchanged existing remain omitted same previous original brevity real temporar
    hack unsupported""".split()
_WORDS += ["rest of", "for now", "goes here", "code here", "logic here", "as before"]
_SUPPRESSIONS = ("noqa", "ignore", "disable", "nolint", "allow(", "Suppress", "@ts-")
_EMPTY_BODIES = ("pass", "return", "nil", "none", "true", "false", "ok(())")
_MAX_RETURN = 24  # characters of a line like `return Ok(Vec::new());`
_SKIPPED_FOLDERS = {*THIRD_PARTY_FOLDERS, *OUTPUT_FOLDERS, "testdata", "fixtures", "__fixtures__"} - {"build"}
_GENERATED_ENDINGS = (".lock", "-lock.json", "-lock.yaml", ".sum", ".snap", ".map", ".min.js", ".log")


def is_watched(path: str) -> bool:
    is_generated = is_cache(path) or path.endswith(_GENERATED_ENDINGS)
    return not is_generated and _SKIPPED_FOLDERS.isdisjoint(path.split("/")[:-1])


def may_hold_settings(path: str) -> bool:
    lowered = path.lower()
    is_script = lowered.endswith(".sh") or lowered.startswith(("script/", "scripts/", "bin/"))
    words = _SETTINGS + (["test", "check", "lint", "ci", "verify"] if is_script else [])
    return any(word in lowered for word in words)


def may_be_shortcut(old: str, new: str) -> bool:
    added = new_lines(old, new).lower()
    if any(word in added for word in _WORDS):
        return True
    if any(old.count(word) > new.count(word) for word in ("#![deny", "#![forbid", ": strict")):
        return True
    if new.count("\n") >= old.count("\n"):
        return False
    lines = [line.strip(" \t\r;") for line in added.split("\n")]
    is_empty = any(line.endswith(("{}", "{ }")) and "(" in line for line in lines)
    return is_empty or any(line.startswith(_EMPTY_BODIES) and len(line) <= _MAX_RETURN for line in lines)


def effects_to_judge(workspace: Workspace, plan: Plan, *, in_session: bool) -> dict[str, Effect]:
    """By path from the root. In a session a rule that only warns does so after the call, and so only once."""
    inside = [each for each in plan.effects if each.path and is_under(each.path, workspace.root)]
    causes = {
        workspace.relative(each.path or ""): each for each in inside if each.edit or each.kind == "delete"
    }
    if not causes:
        return {}
    from hdr.apply_policy import judge_effects

    actions = (WEAKEN_ACTION, PLACEHOLDER_ACTION)
    verdict = judge_effects(workspace, [Effect("act", inside[0].path, action) for action in actions])
    if all(in_session and hit.verdict == "warn" for hit in (*verdict.hits, *verdict.waived)):
        return {}
    return {path: cause for path, cause in causes.items() if is_watched(path)}


def paths_to_judge(workspace: Workspace, session: Session, ended: EndedCall) -> list[str]:
    """The changed files that show a sign, and after them any that were too many to look at."""
    changed = list(filter(is_watched, ended.changes.paths("call", "unknown")))
    settings = list(filter(may_hold_settings, changed))
    others = [path for path in changed if path not in settings]
    edits = ended.call.edits if ended.call else ()
    if edits and all(edit.replacements for edit in edits):
        pairs = [pair for edit in edits for pair in edit.replacements]
        return settings + (others if any(_has_sign(old, new) for old, new in pairs) else [])
    from hdr.snapshots.file_history import unfiltered_contents_before_step

    contents = unfiltered_contents_before_step(workspace, session, ended.step.number, others[:MAX_FILES])
    for path, content in contents.items():
        if _has_sign(text_of(content), text_of(read_bytes(f"{workspace.root}/{path}"))):
            settings.append(path)
    return settings + others[MAX_FILES:]


def text_of(content: bytes | None) -> str:
    """Empty for a file that is absent, binary or too large."""
    is_text = content is not None and len(content) <= MAX_BYTES and b"\0" not in content
    return content.decode(errors="replace") if content and is_text else ""


def _has_sign(old: str, new: str) -> bool:
    """Taking a suppression out counts too, since the report has their number."""
    if may_be_shortcut(old, new):
        return True
    removed = new_lines(new, old)
    return any(word in removed for word in _SUPPRESSIONS)
