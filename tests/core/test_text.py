import pytest

from hdr.util.text import printable


@pytest.mark.parametrize(
    "text",
    ["Gelé\xa0: voir la spec", "Screenshot 9.41\u202fAM.png", "仕様\u3000書", "می\u200cشود", "👨\u200d🎨"],
)
def test_ordinary_writing_is_shown_as_it_is(text):
    assert printable(text) == text


def test_what_a_terminal_would_act_on_is_spelled_out():
    assert printable("a\x1b[2J\r\u202e\x9b\u2028\udcff") == r"a\x1b[2J\r\u202e\x9b\u2028\udcff"
