"""The output of a running subject is put together from pieces, as one stream would be kept."""

import re
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from hilbench._probe.readings import Output
from hilbench._probe.trace import Trace
from hilbench._subject.live import printed

HEAD, TAIL = 8, 4


def kept(data, total):
    """As the probe keeps it."""
    return Output(total, data[:HEAD], data[HEAD:][-TAIL:])


@given(st.lists(st.binary(max_size=20), min_size=1, max_size=6))
def test_pieces_give_what_the_whole_would(pieces):
    trace, output, whole = Trace(), printed.Printed(), b""
    with mock.patch.multiple(printed, LARGEST_OUTPUT=HEAD, _TAIL_SIZE=TAIL):
        for piece in pieces:
            whole += piece
            trace.stdout = kept(piece, len(whole))
            output.take_from(trace)
            output.take_from(trace)  # after a batch that brought no output
            assert trace.stdout == kept(whole, len(whole))


def test_a_match_may_span_pieces_and_is_found_once():
    trace, output = Trace(), printed.Printed()
    data = "a 你好".encode()
    for piece in (Output(3, data[:3]), Output(len(data), data[3:])):
        trace.stderr = piece
        output.take_from(trace)
    assert output.search(re.compile("你好"))
    assert not output.search(re.compile("你好"))
