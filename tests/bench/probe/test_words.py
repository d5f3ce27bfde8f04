"""Packing and unpacking the words of a message."""

from hypothesis import given
from hypothesis import strategies as st

from hilbench._probe import words


@given(st.lists(st.binary()), st.integers(0, 40))
def test_words_unpack_whole_or_not_at_all(items, cut):
    packed = words.pack(items)
    assert words.unpack(packed) == (items, len(packed))
    unpacked, used = words.unpack(packed[:cut])
    assert unpacked == items[: len(unpacked)]
    assert used == len(words.pack(unpacked))
