"""The output of a running subject, which the probe hands over a piece at a time."""

import codecs
import re

from hilbench._probe.readings import Output
from hilbench._probe.trace import Trace

LARGEST_OUTPUT = 16 << 20  # bytes kept of the start of each stream
_TAIL_SIZE = 4096  # bytes kept of its end
_SEARCH_WINDOW = 1 << 20  # characters that are searched again when more output comes
_STREAMS = ("stdout", "stderr", "channel")


def _extended(kept: Output, piece: Output) -> Output:
    """`piece` has the start and the end of what came after `kept`, and the total of both."""
    new = piece.head + piece.tail
    follows_on = piece.total - kept.total == len(new)
    if not kept.is_whole:
        tail = kept.tail + new if follows_on else piece.tail
        return piece._replace(head=kept.head, tail=tail[-_TAIL_SIZE:])
    start = kept.head + kept.tail + (new if follows_on else piece.head)
    tail = start[LARGEST_OUTPUT:] if follows_on else piece.tail
    return piece._replace(head=start[:LARGEST_OUTPUT], tail=tail[-_TAIL_SIZE:])


class Printed:
    """Puts the pieces together, and searches those that no pattern has used up."""

    def __init__(self) -> None:
        self._kept = dict.fromkeys(_STREAMS, Output())
        self._unmatched = dict.fromkeys(_STREAMS, "")
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {name: decoder(errors="replace") for name in _STREAMS}

    def take_from(self, trace: Trace) -> None:
        """Takes any new piece from the trace, and leaves the whole output in its place."""
        for name in _STREAMS:
            piece: Output = getattr(trace, name)
            if piece is self._kept[name]:
                continue
            if piece.total > self._kept[name].total:
                text = self._decoders[name].decode(piece.head + piece.tail)
                self._unmatched[name] = self._unmatched[name][-_SEARCH_WINDOW:] + text
                self._kept[name] = _extended(self._kept[name], piece)
            self._kept[name] = self._kept[name]._replace(at_request=piece.at_request)
            setattr(trace, name, self._kept[name])

    def search(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """A match on any stream. It uses that stream up as far as its own end."""
        for name, text in self._unmatched.items():
            if text and (match := pattern.search(text)):
                self._unmatched[name] = text[match.end() :]
                return match
        return None

    def use_up(self) -> None:
        """No later search will find what has come so far."""
        self._unmatched = dict.fromkeys(_STREAMS, "")
