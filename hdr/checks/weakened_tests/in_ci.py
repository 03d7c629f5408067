"""Weakened tests in `hdr check`."""

from functools import partial

from hdr.checks.diff import Diff
from hdr.checks.results import CheckReport, CheckResult, Level
from hdr.checks.sequence.statements import without_comments
from hdr.checks.weakened_tests import review
from hdr.checks.weakened_tests.deselection import Deselections
from hdr.checks.weakened_tests.explanations import MAX_SOURCES, Explanations, is_code
from hdr.checks.weakened_tests.languages import ACTION, RULE, language_of, read_suite
from hdr.checks.weakened_tests.removed_code import Sources, has_word
from hdr.checks.weakened_tests.rework import Rework
from hdr.checks.weakened_tests.session_tests import UNREADABLE
from hdr.checks.weakened_tests.weakenings import weakenings
from hdr.effects.model import Effect
from hdr.state.session import latest_session
from hdr.util.text import decode_lossy
from hdr.workspace import Workspace


def check_work_tree(workspace: Workspace, report: CheckReport) -> None:
    """A warning is listed for the latest session only. A denied weakening stays until it is fixed."""
    latest = latest_session(workspace.state, workspace.tree_state)
    for tests in review.sessions_with_open_items(workspace) if workspace.tree else ():
        is_latest = latest is not None and latest.key == tests.session_key
        for path, found in review.by_path(tests.open).items():
            verdict = review.verdict_on(workspace, path)
            if verdict in ("ask", "deny") or (verdict == "warn" and is_latest):
                level: Level = "warning" if verdict == "warn" else "error"
                message, lines = f"{path}: {review.describe(found, 20)}", {path: max(found[0].line, 1)}
                advice = f"Put them back, or agree with `{review.accept_command(workspace, path)}`."
                report.results.append(CheckResult(RULE, level, message, "tests", [path], lines, advice))
        if is_latest:
            for path, why in tests.not_checked.items():
                report.add_not_checked(RULE, "tests", why, path)


def _sources(diff: Diff) -> Sources:
    contents = diff.contents(list(filter(is_code, diff.paths))[:MAX_SOURCES])
    return {path: (decode_lossy(old), decode_lossy(new)) for path, old, new in contents}


def _is_in_code(diff: Diff, word: str) -> bool:
    paths = list(filter(is_code, diff.new.entries))
    diff.new.load(paths)
    texts = ((path, decode_lossy(diff.new.content(path))) for path in paths)
    return any(
        word in path or (word in text and has_word(without_comments(path, text), word))
        for path, text in texts
    )


def check_diff(diff: Diff, report: CheckReport) -> None:
    if not any(ACTION in rule.effect for rule in diff.policy.rules):
        return
    before, after = {}, {}
    for path, old_content, new_content in diff.contents([path for path in diff.paths if language_of(path)]):
        old, new = read_suite(path, old_content), read_suite(path, new_content)
        if old is not None and new is not None:
            before[path], after[path] = old, new
        elif old is None or old:  # a file that had no tests cannot have lost any
            report.add_not_checked(RULE, "tests", UNREADABLE, path)
    deselected = Deselections(before, after, diff.new.entries.keys, diff.new.content)
    base, head = diff.old.commit, diff.new.commit or "HEAD"
    explanations = Explanations(before, after, partial(_sources, diff), diff.old.repository, base, head)
    unexplained, explained = explanations.split([*weakenings(before, after), *deselected])
    for path, found in review.by_path(explained).items():
        report.results.append(
            CheckResult(RULE, "note", f"{path}: {review.describe(found, 20)}", "tests", [path])
        )
    rework = Rework(before, after, lambda: explanations.removed_code, partial(_is_in_code, diff))
    for path, found in review.by_path(unexplained).items():
        verdict = diff.judge([Effect("act", f"{diff.workspace.root}/{path}", name=ACTION)])
        rule = (verdict.hits or verdict.waived)[0].rule
        level: Level = "error" if verdict.name == "deny" else "warning"
        lines = {path: min((item.line for item in found if item.line), default=1)}
        message = f"{path}: {review.describe(found, 20)}"
        result = CheckResult(rule.id, level, message, rule.source, [path], lines)
        result.apply_verdict(verdict)
        if verdict.name == "warn" and (why := rework.explain(found)):
            result.lower_to("note", why)
        report.results.append(result)
    for path in sorted(deselected.unreadable):
        report.add_not_checked(RULE, "tests", UNREADABLE, path)
