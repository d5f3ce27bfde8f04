"""Sending one file's content to the probe, by the fastest way that works. Its side is files.c."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hilbench._probe.link import LinkError
from hilbench._probe.ram_window import WINDOW_SIZE, RamWindow, WindowError
from hilbench._probe.upload_progress import UploadProgress
from hilbench_base.errors import BenchError

_log = logging.getLogger("hilbench")

SLOWEST_STORAGE = 200_000  # bytes a second, to write, copy or hash a file
# Bytes of a file that go in one request.
_FRAMED_CHUNK = 255 << 10
_RAW_CHUNK = 8 << 20
_WRITE_TIME = _RAW_CHUNK / SLOWEST_STORAGE  # seconds
_WORTH_THE_WINDOW = 512  # bytes; fewer cross the link as soon as the requests for the window would


class Uploader:
    """Sends files through the board's RAM, or raw on a reliable link, or else in frames."""

    def __init__(self, call: Callable[..., dict[str, Any]], *, is_lossy: bool) -> None:
        self._call = call
        self._is_lossy = is_lossy
        self._get_ram: Callable[[], int] | None = None
        self._window: RamWindow | None = None

    def use_ram(self, get_ram: Callable[[], int]) -> None:
        """`get_ram` gives a descriptor of the board's RAM, or raises WindowError to say why not."""
        self._get_ram = get_ram

    @property
    def is_slow(self) -> bool:
        return self._is_lossy and not self._get_ram

    def send(
        self, source: Path, sha256: str, mode: int, names: list[str], progress: UploadProgress
    ) -> None:
        """Gives the file each of `names`, once it is whole.

        The probe hashes it too unless the link is reliable. On a small CPU that is most of the
        work.
        """
        if not self._try_window(source, sha256, mode, progress):
            self._call("begin", mode)
            if self._is_lossy:
                self._send_framed(source, sha256, progress)
            else:
                self._send_raw(source, sha256, progress)
        self._call("commit", sha256, *names, work=_WRITE_TIME)

    def _send_raw(self, source: Path, sha256: str, progress: UploadProgress) -> None:
        for chunk in _chunks(source, sha256, _RAW_CHUNK):
            self._call(
                "append-raw", len(chunk), raw_data=chunk, work=_WRITE_TIME, on_sent=progress.sent
            )

    def _send_framed(self, source: Path, sha256: str, progress: UploadProgress) -> None:
        uncounted = 0

        def count(size: int) -> None:  # the request has a few more bytes than the chunk
            nonlocal uncounted
            progress.sent(min(size, uncounted))
            uncounted = max(uncounted - size, 0)

        for chunk in _chunks(source, sha256, _FRAMED_CHUNK):
            uncounted = len(chunk)
            self._call("append", chunk, on_sent=count)
            count(uncounted)

    def _try_window(self, source: Path, sha256: str, mode: int, progress: UploadProgress) -> bool:
        """Whether the content arrived that way. After a failure it is not tried again."""
        if not self._get_ram or source.stat().st_size < _WORTH_THE_WINDOW:
            return False
        sent = 0
        try:
            self._window = self._window or RamWindow(self._get_ram(), self._open_window)
            self._call("begin", mode)
            for chunk in _chunks(source, sha256, WINDOW_SIZE):
                self._window.write(chunk)
                self._call("append-window", len(chunk), work=_WRITE_TIME)
                progress.sent(len(chunk))
                sent += len(chunk)
            if self._call("digest")["sha256"] != sha256:
                raise WindowError("a file that went through its RAM arrived damaged")
        except WindowError as error:
            _log.info("files go through the machine's UART, which is slow: %s", error)
            self._get_ram = self._window = None
            progress.send_again(sent)
            return False
        return True

    def _open_window(self, key: bytes) -> None:
        try:
            self._call("window", key)
        except LinkError:
            raise
        except BenchError as error:
            raise WindowError(str(error)) from None


def _chunks(source: Path, sha256: str, size: int) -> Iterator[bytes]:
    """The file's content. After the last chunk, it raises BenchError if that had another hash."""
    digest = hashlib.sha256()
    with source.open("rb") as file:
        while chunk := file.read(size):
            yield chunk
            digest.update(chunk)
    if digest.hexdigest() != sha256:
        raise BenchError(f"{source} has changed since the run began; run it again")
