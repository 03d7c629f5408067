"""Parses Python, also in versions that are newer than the one that runs hdr."""

import ast
import re
import warnings

_TYPE_PARAMETERS = re.compile(
    rb"(?m)^([ \t]*(?:(?:async +)?def|class|type) +\w+) *\[(?:[^][]|\[(?:[^][]|\[[^][]*\])*\])*\]"
)
_EXCEPT_LIST = re.compile(rb"(?m)^([ \t]*except\*? +)([\w.]+(?: *, *[\w.]+)+) *:")
_NEWER_SYNTAX = """(type_alias_statement) @alias (string) @string
    (list_comprehension body: (_) @unpacking) (set_comprehension body: (_) @unpacking)
    (generator_expression body: (_) @unpacking)"""


def parse(raw: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(raw)
        except SyntaxError:
            return ast.parse(_in_older_syntax(raw))


def _in_older_syntax(raw: bytes) -> bytes:
    """Replace what Python 3.11 rejects by something that reads much the same. No line moves."""
    import tree_sitter  # few Python files need it
    import tree_sitter_python

    # The grammar knows neither lazy imports nor the defaults of type parameters.
    raw = re.sub(rb"(?m)^([ \t]*)lazy +(?=import |from )", rb"\1", raw)
    raw = _TYPE_PARAMETERS.sub(lambda found: found[1] + b" \\\n" * found[0].count(b"\n"), raw)
    language = tree_sitter.Language(tree_sitter_python.language())
    root = tree_sitter.Parser(language).parse(raw).root_node
    captures = tree_sitter.QueryCursor(tree_sitter.Query(language, _NEWER_SYNTAX)).captures(root)
    nodes = sorted(
        [(node, name) for name in captures for node in captures[name]], key=lambda e: e[0].start_byte
    )
    pieces, done = [], 0
    for node, name in nodes:
        text = raw[node.start_byte : node.end_byte]
        if node.start_byte >= done and (older := _older_form(name, text)) is not None:
            pieces += [raw[done : node.start_byte], older]
            done = node.end_byte
    return _EXCEPT_LIST.sub(rb"\1(\2):", b"".join([*pieces, raw[done:]]))


def _older_form(name: str, text: bytes) -> bytes | None:
    if name == "alias":
        return b"pass" + b" \\\n" * text.count(b"\n")
    if name == "unpacking":
        return text.lstrip(b"*") if text.startswith(b"*") else None
    try:
        ast.parse(b"(" + text + b")")
    except SyntaxError:  # a template string, or an f-string that nests its own quotes
        return b'"""' + re.sub(rb"[\"'\\]", b" ", text) + b'"""'
    return None
