"""Encoding and decoding frames."""

from hypothesis import given
from hypothesis import strategies as st

from hilbench._probe import frames

any_frame = st.builds(
    frames.Frame,
    st.integers(0, 2**32 - 1),
    st.integers(0, 2**32 - 1),
    st.integers(0, 15),
    st.binary(),
)


@given(any_frame, st.booleans())
def test_a_frame_is_one_line_and_decodes_to_itself(frame, through_terminal):
    encoded = frames.encode(frames.TO_PROBE, frame, through_terminal=through_terminal)
    _, line, _ = encoded.split(b"\n")
    assert frames.decode(frames.TO_PROBE, line) == frame
    assert frames.decode(frames.TO_PROBE, line + b"\r") == frame
    assert frames.decode(frames.FROM_PROBE, line) is None  # an echo is not an answer
    if through_terminal:
        assert not set(line) & {*range(0x20), 0x7F, 0xFF}


@given(any_frame, st.data())
def test_a_damaged_frame_never_decodes_to_another(frame, data):
    line = frames.encode(frames.TO_PROBE, frame, through_terminal=True).strip(b"\n")
    at = data.draw(st.integers(0, len(line) - 1))
    damaged = line[:at] + data.draw(st.binary(max_size=3)) + line[at + 1 :]
    assert frames.decode(frames.TO_PROBE, damaged) in (None, frame)
