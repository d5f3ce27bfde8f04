"""Requests and replies over a byte stream that may lose, damage or add bytes, and may never close.

The probe speaks only when asked, and answers a repeated frame from memory, so no request runs twice.
"""

import contextlib
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from hilbench._probe import frames, messages, words
from hilbench._probe.frames import Flag, Frame
from hilbench_base.errors import BenchError

VERSION = 2
_LONGEST_LINE = 4 << 20
_SMALLEST_FRAGMENT = 24
_POURED_AT_ONCE = 256 << 10
_WATCH_EVERY = 0.5


class LinkError(BenchError):
    """The probe can no longer be reached."""


class _Interrupted(LinkError):
    pass


class BoardBusy(LinkError):
    """Another run has the board."""

    def __init__(self, holder: str) -> None:
        super().__init__(f"it is held by {holder}")
        self.holder = holder


class Stream(Protocol):
    """What a transport hands back. A socket is one. Past the timeout, both calls raise TimeoutError."""

    def settimeout(self, seconds: float, /) -> None: ...
    def sendall(self, data: bytes, /) -> None: ...
    def recv(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class LinkSettings:
    """How to treat a stream. Times are in seconds."""

    fragment: int = 256 << 10
    resend: float | None = (
        None  # how long to wait before sending a frame again, if the stream loses bytes
    )
    lease: float | None = (
        None  # silence after which the probe cleans up and exits, if the stream may not close
    )
    through_terminal: bool = False
    deadline: float = 30  # silence after which the probe counts as lost


RELIABLE = LinkSettings()
# A fully escaped frame stays under the 1,022 characters at which busybox's shell would cut it.
SERIAL = LinkSettings(fragment=480, resend=0.5, lease=60, through_terminal=True)


class FragmentSizer:
    """How much to send at a time. On a line that loses bytes, a long frame may never arrive whole."""

    def __init__(self, largest: int) -> None:
        self.size = self._largest = largest

    def note(self, *, arrived: bool) -> None:
        wanted = self.size + self.size // 8 if arrived else self.size * 2 // 3
        self.size = min(max(wanted, _SMALLEST_FRAGMENT), self._largest)


class Link:
    def __init__(
        self,
        stream: Stream,
        terms: LinkSettings = RELIABLE,
        noise: Callable[[bytes], object] | None = None,
        *,
        owner: str = "",
        alarm: Callable[[], str | None] = lambda: None,
    ) -> None:
        """Shakes hands. `noise` is given each line that is no frame, such as a kernel message.

        A probe that has an `owner` turns every other away. `alarm` may give a reason to stop waiting for an answer.
        """
        self.terms = terms
        self._stream = stream
        self._noise = noise
        self._owner = owner
        self._alarm = alarm
        self._pace = FragmentSizer(terms.fragment)
        self._session = secrets.randbits(32)
        self._sequence = self._owed = 0
        self._received = bytearray()
        self._lock = threading.Lock()
        self._lost: LinkError | None = None
        self._closed = threading.Event()

        hello = words.pack([VERSION, round((terms.lease or 0) * 1e9), terms.fragment, owner])
        version, _ = messages.split(self._exchange(Flag.HELLO, hello).payload)
        if version != str(VERSION):
            raise LinkError(
                f"the probe speaks protocol {version} and the bench {VERSION}; replace the probe"
            )
        if terms.lease:
            threading.Thread(target=self._renew_lease, args=[terms.lease / 4], daemon=True).start()

    @property
    def was_interrupted(self) -> bool:
        with self._lock:
            return isinstance(self._lost, _Interrupted)

    def call(self, request: bytes, *, wait: float = 0, work: float = 0, then: bytes = b"") -> bytes:
        """The probe may take `wait` seconds as a matter of course, and `work` more at worst.

        `then` follows the reply with no frame around it.
        """
        with self._lock:
            if self._lost:
                raise self._lost
            # An exchange that is cut short, by Ctrl-C too, leaves the two ends out of step.
            self._lost = _Interrupted("the link to the probe was interrupted")
            try:
                self._owed = len(then)
                reply = self._call(request, wait, work)
                self._pour(then)
                self._owed = 0
            except LinkError as error:
                self._lost = error
                raise
            self._lost = None
            return reply

    def close(self) -> None:
        self._closed.set()

    def reopen(self) -> "Link":
        """A new session on the same stream, which makes the probe drop all that this one began."""
        self.close()
        self._pour(
            bytes(self._owed)
        )  # it may still be counting bytes, and takes any beyond those for noise
        return Link(self._stream, self.terms, self._noise, owner=self._owner, alarm=self._alarm)

    def _call(self, request: bytes, wait: float, work: float) -> bytes:
        sent = 0
        while len(request) - sent > (size := self._pace.size):
            self._exchange(Flag.MORE, request[sent : sent + size])
            sent += size
        answers = [self._exchange(Flag.NONE, request[sent:], wait, work)]
        while answers[-1].flags & Flag.MORE:
            answers.append(self._exchange(Flag.NEXT, b""))
        return b"".join(answer.payload for answer in answers)

    def _pour(self, data: bytes) -> None:
        try:
            for at in range(0, len(data), _POURED_AT_ONCE):
                self._stream.settimeout(self.terms.deadline)
                self._stream.sendall(data[at : at + _POURED_AT_ONCE])
        except OSError as error:
            raise LinkError(f"the link to the probe broke: {error.strerror or error}") from None

    def _renew_lease(self, interval: float) -> None:
        with contextlib.suppress(LinkError):  # the next call reports it
            while not self._closed.wait(interval):
                self.call(words.pack(["ping"]))

    def _exchange(self, flags: Flag, payload: bytes, wait: float = 0, work: float = 0) -> Frame:
        self._sequence += 1
        frame = Frame(self._session, self._sequence, flags, payload)
        line = frames.encode(frames.TO_PROBE, frame, through_terminal=self.terms.through_terminal)
        patience = self.terms.deadline + wait + work
        deadline = time.monotonic() + patience
        resend = self.terms.resend or patience
        try:
            while (left := deadline - time.monotonic()) > 0:
                self._stream.settimeout(left)
                self._stream.sendall(line)
                answer = self._await_answer(min(left, wait + resend))
                resend *= (
                    1.2  # a probe that is busy reads nothing, and its terminal has little room
                )
                self._pace.note(arrived=answer is not None)
                if answer:
                    return answer
        except TimeoutError:
            pass
        except OSError as error:
            raise LinkError(f"the link to the probe broke: {error.strerror or error}") from None
        raise LinkError(f"the probe did not answer within {patience:.0f} s")

    def _await_answer(self, seconds: float) -> Frame | None:
        deadline = time.monotonic() + seconds
        while (line := self._read_line(deadline)) is not None:
            frame = frames.decode(frames.FROM_PROBE, line)
            if frame is None:
                if self._noise and line.strip():
                    self._noise(line)
                if self.terms.resend and line.startswith(frames.FROM_PROBE):
                    return None
            elif (frame.session, frame.sequence) == (self._session, self._sequence):
                if frame.flags & Flag.STRANGER and frame.payload:
                    raise BoardBusy(words.text(frame.payload))
                if frame.flags & Flag.STRANGER:
                    raise LinkError("the probe was restarted, or taken over by another host")
                return frame
        return None

    def _read_line(self, deadline: float) -> bytes | None:
        while (end := self._received.find(b"\n")) < 0:
            if len(self._received) > _LONGEST_LINE:
                self._received.clear()
            if (left := deadline - time.monotonic()) <= 0:
                return None
            if reason := self._alarm():
                raise LinkError(reason)
            self._stream.settimeout(min(left, _WATCH_EVERY))
            try:
                data = self._stream.recv(1 << 18)
            except TimeoutError:
                continue
            if not data:
                raise LinkError("the link to the probe closed")
            self._received += data
        line = bytes(self._received[:end])
        del self._received[: end + 1]
        return line
