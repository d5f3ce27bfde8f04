"""What the bench asks of a probe."""

import contextlib
import dataclasses
import hashlib
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from hilbench._probe import words
from hilbench._probe.link import Link, LinkError
from hilbench._probe.messages import MalformedMessage, decode_reply
from hilbench._probe.script import Script
from hilbench._probe.trace import Trace
from hilbench._probe.words import Word
from hilbench_base.errors import BenchError

_CHUNK, _BULK = 255 << 10, 8 << 20
_POLL, _VIRTUAL_POLL = 2.0, 600.0
_SLOWEST_STORAGE = 200_000  # bytes a second
_TIME_TO_PART = 5


class FreeSpace(NamedTuple):
    free: int | None  # in bytes; ramfs does not say
    in_memory: bool


def _room(reply: dict[str, Any]) -> FreeSpace:
    return FreeSpace(reply["free"] if reply["free"] >= 0 else None, reply["in_memory"])


class Probe:
    def __init__(self, link: Link, *, is_near: bool = False) -> None:
        """It is near if sending a file again costs no more than copying it there."""
        self._link, self._is_near = link, is_near
        self._stored: set[str] = set()
        self._has_cache = False
        self.room = FreeSpace(None, False)  # in the work folder, when it was opened

    def _call(
        self, name: str, *fields: Word, wait: float = 0, work: float = 0, then: bytes = b""
    ) -> dict[str, Any]:
        return decode_reply(
            name, self._link.call(words.pack([name, *fields]), wait=wait, work=work, then=then)
        )

    def ping(self) -> None:
        self._call("ping")

    def describe(self) -> dict[str, str]:
        return {name: str(value) for name, value in self._call("describe").items()}

    def read(self, path: str) -> str | None:
        content = self._call("read", path)["content"]
        return None if content is None else words.text(content)

    def is_executable(self, path: str) -> bool:
        return bool(self._call("executable", path)["is_executable"])

    def reseed(self) -> None:
        self._call("reseed", secrets.token_bytes(32), int(time.time()))

    def open_workdir(self, candidates: Sequence[str]) -> str:
        """Every relative path in later requests is inside it."""
        self._stored.clear()
        reply = self._call("workdir", *candidates)
        self.room = _room(reply)
        return str(reply["path"])

    def try_workdir(self, candidate: str) -> FreeSpace:
        """Raises BenchError with the reason if it is of no use. It also clears away what dead probes left there."""
        return _room(self._call("workdir", candidate, work=30))

    def use_cache(self, capacity: int) -> None:
        """From now on, files that are placed are also kept beside the work folder, up to `capacity` bytes of them."""
        self._call("cache", capacity, work=30)
        self._has_cache = capacity > 0

    def keep_itself(self, sha256: str) -> None:
        """Puts the probe's own binary in the cache, where the loader looks for it."""
        if self._has_cache and not self._recall(sha256, 0):
            with contextlib.suppress(BenchError):  # a lost link shows at the next request
                self._call("copy", "/proc/self/exe", sha256, 0o600)
                self._call("keep", sha256)

    def hold(self, name: str) -> bool:
        """Takes a name that only one process on the target can have, for as long as the probe lives."""
        return bool(self._call("hold", name)["held"])

    def dismiss(self, other_probe: int) -> None:
        self._call("dismiss", other_probe)

    def open_terminal(self, kind: str) -> None:
        self._call("terminal", kind)

    def type(self, keys: bytes, columns: int, rows: int) -> tuple[int, bytes, int | None]:
        """How many of the keys the terminal took, what it showed, and its shell's exit code once that has ended."""
        reply = self._call("type", columns, rows, keys)
        return reply["taken"], reply["shown"], reply["exit_code"]

    def make_folder(self, path: str) -> None:
        self._call("mkdir", path)

    def remove(self, path: str) -> None:
        self._call("remove", path, work=30)

    def place(self, source: Path, sha256: str, path: str, mode: int) -> None:
        """Put a fresh copy of `source` at `path`. Its content crosses a slow link once, however many are made."""
        work = source.stat().st_size / _SLOWEST_STORAGE
        self.make_folder(str(PurePosixPath(path).parent))
        if self._is_near:
            self._send(source, sha256, mode, path)
        elif sha256 in self._stored or self._recall(sha256, work):
            self._stored.add(sha256)
            self._call("copy", sha256, path, mode, work=work)
        elif self._link.terms.resend:
            self._send(source, sha256, 0o600, sha256)
            self._stored.add(sha256)
            self._call("copy", sha256, path, mode, work=work)
        else:  # this copy is also the original, which is safe since that is hashed before its next use
            self._send(source, sha256, mode, path, sha256)

    def _send(self, source: Path, sha256: str, mode: int, *names: str) -> None:
        """Only where bytes can be lost does the probe hash them too. On a small CPU that is most of the work."""
        is_lossy, sent, work = (
            bool(self._link.terms.resend),
            hashlib.sha256(),
            _BULK / _SLOWEST_STORAGE,
        )
        self._call("begin", mode)
        with source.open("rb") as file:
            while chunk := file.read(_CHUNK if is_lossy else _BULK):
                if is_lossy:
                    self._call("append", chunk)
                else:
                    self._call("pour", len(chunk), then=chunk, work=work)
                sent.update(chunk)
        if sent.hexdigest() != sha256:
            raise BenchError(f"{source} has changed since the run began; run it again")
        self._call("commit", sha256, *names, work=work)
        if self._has_cache:
            self._call("keep", sha256)

    def _recall(self, sha256: str, work: float) -> bool:
        return bool(self._call("recall", sha256, work=work)["found"])

    def run(self, script: Script, watch: Callable[[Trace], object] | None = None) -> Trace:
        """`watch` sees the trace each time that it may have grown."""
        trace = Trace()
        for events in self._events(script):
            for event in events:
                trace.add(event)
            if watch:
                watch(trace)
        if not trace.complete:
            raise BenchError("the probe's supervisor died while the subject ran")
        return trace

    def _events(self, script: Script) -> Iterator[list[bytes]]:
        request, steps = "start", script.steps
        pending, running, heard = bytearray(), True, time.monotonic()
        # A second on the instruction clock may take any time on ours, and each poll wakes an idle guest.
        patience, work = (_VIRTUAL_POLL, script.longest_silence) if script.virtual else (_POLL, 0)
        while running:
            reply = self._call(request, round(patience * 1e9), *steps, wait=_POLL, work=work)
            request, steps, chunk, running = "poll", [], reply["events"], reply["running"]
            if chunk:
                heard = time.monotonic()
            elif time.monotonic() - heard > script.longest_silence:
                raise BenchError(
                    f"the probe reported nothing of the subject for {script.longest_silence:.0f} s"
                )
            pending += chunk
            try:
                events, used = words.unpack(pending)
            except ValueError as error:
                raise MalformedMessage(str(error)) from None
            del pending[:used]
            yield events

    def reset(self) -> None:
        """Ends the subject, undoes every change and removes the work folder, even after an interrupted request."""
        if self._link.was_interrupted:
            self._link = self._link.reopen()
        self._call("reset", work=30)

    def abandon(self) -> None:
        self._link.close()

    def close(self) -> None:
        """Leaves nothing behind. If the link is gone, the probe does the same when it notices."""
        with contextlib.suppress(LinkError):
            try:
                self.reset()
            finally:
                self._link.close()
            # If the last answer is lost, nobody is left to repeat it.
            self._link.terms = dataclasses.replace(self._link.terms, deadline=_TIME_TO_PART)
            self._call("quit")
