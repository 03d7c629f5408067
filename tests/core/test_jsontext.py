import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdr.util import jsontext

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=5), inner, max_size=4),
    max_leaves=12,
)


@given(VALUES, st.booleans(), st.sampled_from([None, 2]))
def test_reads_what_the_library_writes(value, ascii_only, indent):
    assert repr(jsontext.loads(json.dumps(value, ensure_ascii=ascii_only, indent=indent))) == repr(value)


@given(VALUES)
def test_writes_what_the_library_writes(value):
    assert jsontext.dumps(value) == json.dumps(value, separators=(",", ":"))


@given(st.text('{}[]",:\\u0d8 1-.etrn', max_size=14))
def test_accepts_and_rejects_as_the_library_does(text):
    try:
        expected = json.loads(text, strict=False)
    except ValueError:
        with pytest.raises(ValueError):
            jsontext.loads(text)
    else:
        assert repr(jsontext.loads(text)) == repr(expected)


@pytest.mark.parametrize("text", ["[1,]", '{"a":1,}', "01", "1_0", "+1", '"\\u+123"', "[1] x", "nan", "١"])
def test_near_misses_are_errors(text):
    with pytest.raises(ValueError):
        jsontext.loads(text)
