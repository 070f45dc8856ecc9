from hypothesis import given
from hypothesis import strategies as st

from poolclient.model.text import format_duration, format_rate, format_size, printable


@given(st.text(st.characters()))
def test_any_text_becomes_one_printable_line(text):
    assert printable(text).isprintable()


def test_control_characters_are_shown_and_letters_are_kept():
    assert printable("é\x1b[2J\r\n\u202e") == r"é\x1b[2J\r\n\u202e"


def test_numbers_get_fitting_units():
    assert [format_rate(rate) for rate in (90.5, 10.3e6)] == ["90.50 H/s", "10.30 MH/s"]
    assert format_size(3 * 2**29) == "1.5 GiB"
    assert [format_duration(s) for s in (59.6, 3700, 90000)] == [
        "1 min 0 s",
        "1 h 1 min",
        "1 d 1 h",
    ]
