"""The doctor's code and diagnoses.toml must agree, also on diagnoses that no other test brings about."""

import ast
import tomllib
from pathlib import Path
from string import Formatter
from typing import get_args

from hdr.harnesses.profile import TrustProblem
from hdr.install import doctor, registration_checks
from hdr.sandbox import overview

SOURCES = [Path(module.__file__) for module in (doctor, registration_checks, overview)]
ENTRIES = tomllib.loads(SOURCES[0].with_name("diagnoses.toml").read_text())


def values_given_by_id():
    given = dict.fromkeys(
        get_args(TrustProblem.__annotations__["id"]), frozenset({"harness", "title", "where"})
    )
    for node in [node for source in SOURCES for node in ast.walk(ast.parse(source.read_text()))]:
        name = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        if name in ("diagnosis_of", "self._about") and isinstance(node.args[-1], ast.Constant):
            added = {"harness", "title", "scope", "path"} if name == "self._about" else set()
            given[node.args[-1].value] = added | {keyword.arg for keyword in node.keywords}
    return given


def test_each_entry_is_used_and_gets_the_values_that_it_names():
    given = values_given_by_id()
    assert set(given) == set(ENTRIES)
    for id, entry in ENTRIES.items():
        named = {name for _, name, _, _ in Formatter().parse(entry["message"] + entry["cure"]) if name}
        assert named <= given[id], id
