"""Requests and replies over a byte stream that may lose, damage or add bytes, and may never close.

The probe speaks only when asked, and answers a repeated frame from memory, so no request runs
twice.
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

# In bytes.
_LONGEST_LINE = 4 << 20
_SMALLEST_FRAGMENT = 24
_RAW_WRITE_SIZE = 256 << 10
_READ_SIZE = 256 << 10

_ALARM_CHECK_INTERVAL = 0.5  # seconds
_RENEWALS_PER_LEASE = 4
# A probe that is busy reads nothing, and its terminal has little room for repeated frames.
_RESEND_BACKOFF = 1.2

OnSent = Callable[[int], object]


def _ignore(size: int) -> None:
    pass


class LinkError(BenchError):
    """The probe can no longer be reached."""


class _Interrupted(LinkError):
    """A request was cut short on the host, so the two ends are out of step."""


class BoardBusy(LinkError):
    """Another run has the board."""

    def __init__(self, holder: str) -> None:
        super().__init__(f"it is held by {holder}")
        self.holder = holder


class Stream(Protocol):
    """A byte stream, such as a socket. Past the timeout, both calls raise TimeoutError."""

    def settimeout(self, seconds: float, /) -> None: ...
    def sendall(self, data: bytes, /) -> None: ...
    def recv(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class LinkSettings:
    """How to treat a stream. Times are in seconds."""

    # The most bytes of a message that go in one frame.
    fragment: int = 256 << 10
    # How long to wait before sending a frame again, if the stream loses bytes.
    resend: float | None = None
    # Silence after which the probe cleans up and exits, if the stream may not close.
    lease: float | None = None
    through_terminal: bool = False
    # Silence after which the probe counts as lost.
    deadline: float = 30

    @property
    def is_lossy(self) -> bool:
        return bool(self.resend)


RELIABLE = LinkSettings()
# A fully escaped frame stays under the 1,022 characters at which busybox's shell would cut it.
SERIAL = LinkSettings(fragment=480, resend=0.5, lease=60, through_terminal=True)


class FragmentSizer:
    """How much to send at a time. On a line that loses bytes, a long frame may never get there."""

    def __init__(self, largest: int) -> None:
        self.size = largest
        self._largest = largest

    def adjust(self, *, arrived: bool) -> None:
        """Grows by an eighth after a frame that arrived, and shrinks by a third after a loss."""
        wanted = self.size + self.size // 8 if arrived else self.size * 2 // 3
        self.size = min(max(wanted, _SMALLEST_FRAGMENT), self._largest)


class Link:
    """One session with a probe. Threads may share it, and once it is lost every call fails."""

    def __init__(
        self,
        stream: Stream,
        settings: LinkSettings = RELIABLE,
        on_noise: Callable[[bytes], object] | None = None,
        *,
        owner: str = "",
        alarm: Callable[[], str | None] = lambda: None,
    ) -> None:
        """Shakes hands with the probe.

        `on_noise` is given each line that is no frame, such as a kernel message. A probe that has
        an `owner` turns every other away. `alarm` may give a reason to stop waiting for an answer.
        """
        self.settings = settings
        self._stream = stream
        self._on_noise = on_noise
        self._owner = owner
        self._alarm = alarm
        self._fragments = FragmentSizer(settings.fragment)
        self._session = secrets.randbits(32)
        self._sequence = 0
        self._raw_bytes_announced = 0  # by a request that has not finished
        self._received = bytearray()
        self._lock = threading.Lock()
        self._failure: LinkError | None = None
        self._closed = threading.Event()

        self._shake_hands()
        if settings.lease:
            interval = settings.lease / _RENEWALS_PER_LEASE
            threading.Thread(target=self._renew_lease, args=[interval], daemon=True).start()

    @property
    def was_interrupted(self) -> bool:
        with self._lock:
            return isinstance(self._failure, _Interrupted)

    def call(
        self,
        request: bytes,
        *,
        wait: float = 0,
        work: float = 0,
        raw_data: bytes = b"",
        on_sent: OnSent = _ignore,
    ) -> bytes:
        """Sends a request, and returns the reply.

        The probe may take `wait` seconds as a matter of course, and `work` more at worst.
        `raw_data` is sent after the reply, with no frame around it. `on_sent` is told the size of
        each piece of that, and of each fragment but the last of a long request.
        """
        with self._lock:
            if self._failure:
                raise self._failure
            # An exchange that is cut short, by Ctrl-C too, leaves the two ends out of step.
            self._failure = _Interrupted("the link to the probe was interrupted")
            try:
                self._raw_bytes_announced = len(raw_data)
                reply = self._exchange_message(request, wait, work, on_sent)
                self._send_raw(raw_data, on_sent)
                self._raw_bytes_announced = 0
            except LinkError as error:
                self._failure = error
                raise
            self._failure = None
            return reply

    def close(self) -> None:
        """Stops renewing the lease. The stream stays open."""
        self._closed.set()

    def reopen(self) -> "Link":
        """A new session on the same stream, which makes the probe drop all that this one began."""
        self.close()
        # The probe may still be counting raw bytes. It takes any beyond those for noise.
        self._send_raw(bytes(self._raw_bytes_announced))
        return Link(
            self._stream, self.settings, self._on_noise, owner=self._owner, alarm=self._alarm
        )

    def _shake_hands(self) -> None:
        lease_ns = round((self.settings.lease or 0) * 1e9)
        hello = words.pack([VERSION, lease_ns, self.settings.fragment, self._owner])
        version, _ = messages.split(self._exchange_frame(Flag.HELLO, hello).payload)
        if version != str(VERSION):
            raise LinkError(
                f"the probe speaks protocol {version} and the bench {VERSION}; replace the probe"
            )

    def _renew_lease(self, interval: float) -> None:
        with contextlib.suppress(LinkError):  # the next call reports it
            while not self._closed.wait(interval):
                self.call(words.pack(["ping"]))

    def _exchange_message(self, request: bytes, wait: float, work: float, on_sent: OnSent) -> bytes:
        sent = 0
        while len(request) - sent > self._fragments.size:
            fragment = request[sent : sent + self._fragments.size]
            self._exchange_frame(Flag.MORE, fragment)
            sent += len(fragment)
            on_sent(len(fragment))
        answers = [self._exchange_frame(Flag.NONE, request[sent:], wait, work)]
        while answers[-1].flags & Flag.MORE:
            answers.append(self._exchange_frame(Flag.NEXT, b""))
        return b"".join(answer.payload for answer in answers)

    def _send_raw(self, data: bytes, on_sent: OnSent = _ignore) -> None:
        try:
            for offset in range(0, len(data), _RAW_WRITE_SIZE):
                self._stream.settimeout(self.settings.deadline)
                piece = data[offset : offset + _RAW_WRITE_SIZE]
                self._stream.sendall(piece)
                on_sent(len(piece))
        except OSError as error:
            raise _broken_link(error) from None

    def _exchange_frame(
        self, flags: Flag, payload: bytes, wait: float = 0, work: float = 0
    ) -> Frame:
        """Sends one frame, again and again on a lossy stream, until it is answered."""
        self._sequence += 1
        frame = Frame(self._session, self._sequence, flags, payload)
        through_terminal = self.settings.through_terminal
        line = frames.encode(frames.TO_PROBE, frame, through_terminal=through_terminal)
        timeout = self.settings.deadline + wait + work
        deadline = time.monotonic() + timeout
        resend_after = self.settings.resend or timeout
        try:
            while (remaining := deadline - time.monotonic()) > 0:
                self._stream.settimeout(remaining)
                self._stream.sendall(line)
                answer = self._await_answer(min(remaining, wait + resend_after))
                resend_after *= _RESEND_BACKOFF
                self._fragments.adjust(arrived=answer is not None)
                if answer:
                    return answer
        except TimeoutError:
            pass
        except OSError as error:
            raise _broken_link(error) from None
        raise LinkError(f"the probe did not answer within {timeout:.0f} s")

    def _await_answer(self, seconds: float) -> Frame | None:
        """The answer to the last frame, or None if it is late or came damaged."""
        deadline = time.monotonic() + seconds
        while (line := self._read_line(deadline)) is not None:
            frame = frames.decode(frames.FROM_PROBE, line)
            if frame is None:
                if self._on_noise and line.strip():
                    self._on_noise(line)
                if self.settings.is_lossy and line.startswith(frames.FROM_PROBE):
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
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                return None
            if reason := self._alarm():
                raise LinkError(reason)
            self._stream.settimeout(min(remaining, _ALARM_CHECK_INTERVAL))
            try:
                data = self._stream.recv(_READ_SIZE)
            except TimeoutError:
                continue
            if not data:
                raise LinkError("the link to the probe closed")
            self._received += data
        line = bytes(self._received[:end])
        del self._received[: end + 1]
        return line


def _broken_link(error: OSError) -> LinkError:
    return LinkError(f"the link to the probe broke: {error.strerror or error}")
