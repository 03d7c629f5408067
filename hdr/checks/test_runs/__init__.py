"""Test runs: which commands are one, and what each showed. The other checks ask here."""

from __future__ import annotations

from hdr.checks.protocol import EndedCall
from hdr.programs.catalogue import word_list

_END_OF_OUTPUT = 2000  # characters


def may_be_test_run(ended: EndedCall) -> bool:
    """A quick and generous test, so that other calls load nothing more. `commands.py` has the exact one."""
    if not (ended.step.opaque and ended.call and ended.result):
        return False
    words = [word for run in ended.step.runs if run.opaque for word in run.words]
    text = " ".join([ended.call.tool, *words, ended.result.output[-_END_OF_OUTPUT:]]).lower()
    return any(sign in text for sign in word_list("test_run_signs"))
