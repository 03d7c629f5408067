"""Runs the tests pack's comparison on texts."""

from textwrap import dedent

from hdr.checks.weakened_tests.languages import language_of, read_suite
from hdr.checks.weakened_tests.weakenings import weakenings


def named(before, after):
    """`test: how` for each weakening between two dictionaries of path to text."""
    states = []
    for files in (before, after):
        suites = {
            path: read_suite(path, dedent(text).encode()) for path, text in files.items() if language_of(path)
        }
        assert None not in suites.values(), "a file does not parse"
        states.append(suites)
    return [f"{found.test}: {found.how}" for found in weakenings(*states)]


def after_edit(path, text, *replacements):
    """The weakenings after replacing, in turn, each old text by the new one that follows it."""
    edited = text
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in edited, old
        edited = edited.replace(old, new, 1)
    return named({path: text}, {path: edited})
