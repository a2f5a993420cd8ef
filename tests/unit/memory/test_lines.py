import pytest

from morning.core.errors import MorningError
from morning.memory.lines import replace_line, revert_line


@pytest.mark.parametrize(
    ("data", "old_line", "new_line", "expected"),
    [
        (b"\xef\xbb\xbfa\r\n\xff\r\n", "a", "c", b"\xef\xbb\xbfc\r\n\xff\r\n"),
        (b"a\r\nb", "", "c", b"a\r\nb\r\nc"),
        (b"a\n", "", "\nc", b"a\n\nc\n"),
        (b"a\nb", "b", "", b"a"),
    ],
)
def test_replacement_preserves_other_bytes(data, old_line, new_line, expected):
    assert replace_line(data, old_line, new_line) == expected


@pytest.mark.parametrize(("old_line", "new_line"), [("a", "c"), ("", "c"), ("b", "")])
def test_replacement_is_reverted_after_a_later_change(old_line, new_line):
    assert revert_line(b"later\n" + replace_line(b"a\nb\n", old_line, new_line), old_line, new_line) == b"later\na\nb\n"


@pytest.mark.parametrize("data", [b"ab\n", b"a\na\n"])
def test_line_must_occur_exactly_once(data):
    with pytest.raises(MorningError, match="not once"):
        replace_line(data, "a", "c")
