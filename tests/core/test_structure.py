"""The rules about imports that docs/architecture.md states. import-linter checks the layers."""

import ast
import graphlib
import sys
from pathlib import Path

import grimp
import pytest
from pathspec import GitIgnoreSpec

PACKAGE = Path(__file__).parents[2] / "hdr"
HOT = GitIgnoreSpec.from_lines((PACKAGE / "hot_modules.txt").read_text().splitlines())
FILES = {
    ".".join(["hdr", *path.relative_to(PACKAGE).with_suffix("").parts]).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
HOT_MODULES = {name for name, path in FILES.items() if HOT.match_file(path.relative_to(PACKAGE))}
# Python has loaded these when it starts, or they are small.
QUICK_IMPORTS = {
    "__future__",
    "_thread",
    "errno",
    "fcntl",
    "gc",
    "marshal",
    "os",
    "select",
    "stat",
    "sys",
    "time",
    "weakref",
    "zlib",
}
# `hdr run` passes signals on, and `signal` loads the other two anyway.
FOR_RUN = {"hdr.cli.run", "hdr.output.command_filter", "hdr.output.runner"}
WITH_SIGNAL = {"signal", "contextlib", "functools"}


def tree_of(module):
    return ast.parse(FILES[module].read_text())


def imported_by(nodes):
    names = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module} | {f"{node.module}.{alias.name}" for alias in node.names} & FILES.keys()
    return names


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("hdr", include_external_packages=True, cache_dir=None)


def test_no_module_is_in_an_import_cycle_even_through_late_or_type_only_imports(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in FILES}
    # This raises, with the modules of a cycle, if there is one.
    assert FILES.keys() <= set(graphlib.TopologicalSorter(imports).static_order())


def test_a_hot_module_loads_only_hot_modules_and_quick_ones():
    slow = {(module, name) for module in HOT_MODULES for name in imported_by(tree_of(module).body)}
    slow = {(module, name) for module, name in slow if name not in HOT_MODULES | QUICK_IMPORTS}
    assert {
        (module, name) for module, name in slow if module not in FOR_RUN or name not in WITH_SIGNAL
    } == set()


def test_any_other_module_imports_late_only_to_put_off_a_library(graph):
    libraries = {name for name in graph.modules - FILES.keys() if name not in sys.stdlib_module_names}
    libraries.add("http")  # with `ssl` and `email`, it is as slow to load as one
    late = set()
    for module in FILES.keys() - HOT_MODULES:
        functions = [node for node in ast.walk(tree_of(module)) if isinstance(node, ast.FunctionDef)]
        for name in imported_by(node for function in functions for node in ast.walk(function)):
            loads = graph.find_upstream_modules(name) if name in FILES else {name.split(".")[0]}
            late |= {(module, name)} if loads.isdisjoint(libraries) else set()
    assert late == set()
