import json
import re

from hypothesis import given
from hypothesis import strategies as st

from hdr.install.json_document import JsonDocument

TEXTS = st.text('ab"\\/*,:{}[] \né', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers(-9, 9) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(TEXTS, VALUES, min_size=1, max_size=4)
GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", ' // C, "}\n', "/* C, ] */"])


@st.composite
def commented(draw):
    """An object's members with white space and comments between them, but none inside one."""
    value = draw(OBJECTS)
    members = [
        f"{draw(GAPS)}{json.dumps(key)}: {json.dumps(item)}{draw(GAPS)}" for key, item in value.items()
    ]
    return value, f"{draw(GAPS)}{{{','.join(members)}}}{draw(GAPS)}"


@given(commented(), VALUES, st.data())
def test_an_edit_changes_one_member_and_keeps_every_comment(sample, new, data):
    value, text = sample
    key = data.draw(st.sampled_from(list(value)))
    edits = [
        (lambda document: document.append([], new, "new"), value | {"new": new}),
        (lambda document: document.replace([key], new), value | {key: new}),
        (lambda document: document.remove([key]), {k: item for k, item in value.items() if k != key}),
    ]
    for edit, wanted in edits:
        edit(document := JsonDocument(text))
        assert document.value == wanted
        assert len(re.findall("C,", document.text)) == len(re.findall("C,", text))


@given(commented(), VALUES)
def test_removing_what_was_appended_gives_the_same_text(sample, new):
    document = JsonDocument(sample[1])
    document.append([], new, "new")
    document.remove(["new"])
    assert document.text == sample[1]


def test_new_members_follow_the_files_own_layout():
    document = JsonDocument('{\r\n\t"a": [\r\n\t\t1 // one\r\n\t]\r\n}\r\n')
    document.append(["a"], {"b": 2})
    assert document.text == '{\r\n\t"a": [\r\n\t\t1, // one\r\n\t\t{\r\n\t\t\t"b": 2\r\n\t\t}\r\n\t]\r\n}\r\n'
