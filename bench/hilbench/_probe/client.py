"""What the bench asks of a probe."""

import contextlib
import dataclasses
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from hilbench._probe import words
from hilbench._probe.job import OpenJob, PlainJob, Watch
from hilbench._probe.link import Link, LinkError
from hilbench._probe.messages import decode_reply
from hilbench._probe.script import Script
from hilbench._probe.stamps import StampLog
from hilbench._probe.trace import Trace
from hilbench._probe.upload import SLOWEST_STORAGE, Uploader
from hilbench._probe.upload_progress import UploadProgress
from hilbench._probe.words import Word
from hilbench_base.errors import BenchError

_STORED_FILE_MODE = 0o600
_SEED_SIZE = 32  # bytes

# In seconds.
_CLEANUP_TIMEOUT = 30  # for a request that may remove many files
_QUIT_TIMEOUT = 5


class FreeSpace(NamedTuple):
    """What a work folder's file system has left, and whether it is in RAM."""

    free: int | None  # in bytes; ramfs does not say
    in_memory: bool


class TerminalUpdate(NamedTuple):
    """What happened on the probe's terminal since the last exchange."""

    keys_taken: int
    output: bytes
    exit_code: int | None  # of its shell, once that has ended


def _free_space(reply: dict[str, Any]) -> FreeSpace:
    return FreeSpace(reply["free"] if reply["free"] >= 0 else None, reply["in_memory"])


class Probe:
    """The host's side of a running probe, with a method for each request."""

    def __init__(self, link: Link, *, store_files: bool = True) -> None:
        """With `store_files`, the probe stores each file under its hash, to copy it from there.

        That is of no use where sending a file again costs no more than copying it.
        """
        self._link = link
        self._stores_files = store_files
        self._stored_hashes: set[str] = set()
        self._has_cache = False
        self._uploader = Uploader(self._call, is_lossy=link.settings.is_lossy)
        self._progress: UploadProgress | None = None
        self._stamps: StampLog | None = None
        self.workdir_space = FreeSpace(None, False)  # in the work folder, when it was opened

    def _call(self, name: str, *fields: Word, **options: Any) -> dict[str, Any]:
        """Takes the options of `Link.call`."""
        reply = self._link.call(words.pack([name, *fields]), **options)
        return decode_reply(name, reply)

    @property
    def has_slow_link(self) -> bool:
        """Whether it is reached over a serial line."""
        return self._link.settings.is_lossy

    # The target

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
        """Gives a restored guest its own random numbers, and the present date."""
        self._call("reseed", secrets.token_bytes(_SEED_SIZE), int(time.time()))

    def use_simulator(self, stamps: StampLog) -> None:
        """From now on its times are the simulated board's, and each trace has those stamps."""
        self._call("simulate")
        self._stamps = stamps

    def hold(self, name: str) -> bool:
        """Takes a name that only one process on the target can have, until the probe ends."""
        return bool(self._call("hold", name)["held"])

    def dismiss(self, pid: int) -> None:
        """Ends another probe on the target."""
        self._call("dismiss", pid)

    def open_terminal(self, terminal_type: str) -> None:
        self._call("terminal", terminal_type)

    def send_keys(self, keys: bytes, columns: int, rows: int) -> TerminalUpdate:
        reply = self._call("type", columns, rows, keys)
        return TerminalUpdate(reply["taken"], reply["shown"], reply["exit_code"])

    # The work folder and its files

    def open_workdir(self, candidates: Sequence[str]) -> str:
        """Makes a work folder, and returns its path. Later relative paths are inside it."""
        self._stored_hashes.clear()
        reply = self._call("workdir", *candidates)
        self.workdir_space = _free_space(reply)
        return str(reply["path"])

    def open_lasting_workdir(self, parent: str, *, resume: bool) -> None:
        """Makes the work folder that outlasts a power cut or, with `resume`, goes back into it."""
        self._stored_hashes.clear()
        reply = self._call("lasting-workdir", parent, resume, work=_CLEANUP_TIMEOUT)
        self.workdir_space = _free_space(reply)

    def drop_lasting_workdir(self, parent: str) -> None:
        """Removes that of a run which ended while the power was off."""
        self._call("drop-lasting", parent, work=_CLEANUP_TIMEOUT)

    def try_workdir(self, candidate: str) -> FreeSpace:
        """The space in a folder. Raises BenchError with the reason if it is of no use.

        It also clears away what dead probes left there.
        """
        return _free_space(self._call("workdir", candidate, work=_CLEANUP_TIMEOUT))

    def use_cache(self, capacity: int) -> None:
        """From now on, up to `capacity` bytes of placed files are kept beside the work folder."""
        self._call("cache", capacity, work=_CLEANUP_TIMEOUT)
        self._has_cache = capacity > 0

    def cache_own_binary(self, sha256: str) -> None:
        """Puts the probe's own binary in the cache, where the loader looks for it."""
        if self._has_cache and not self._recall(sha256, 0):
            with contextlib.suppress(BenchError):  # a lost link shows at the next request
                self._call("copy", "/proc/self/exe", sha256, _STORED_FILE_MODE)
                self._call("keep", sha256)

    def has_stored(self, sha256: str, size: int) -> bool:
        """Whether the target has a file with this content, in the work folder or in the cache."""
        return sha256 in self._stored_hashes or self._recall(sha256, size / SLOWEST_STORAGE)

    def stop_storing(self) -> None:
        """From now on a file takes its space once, and is sent each time that it is placed."""
        self._stores_files = False

    def make_folder(self, path: str) -> None:
        self._call("mkdir", path)

    def remove(self, path: str) -> None:
        self._call("remove", path, work=_CLEANUP_TIMEOUT)

    def use_ram(self, get_ram: Callable[[], int]) -> None:
        """From now on files go through the board's RAM if they can, as `Uploader.use_ram` says."""
        self._uploader.use_ram(get_ram)

    @contextlib.contextmanager
    def sending(self, what: str, size: int) -> Iterator[UploadProgress]:
        """The files that the block places, of `size` bytes in all, show their progress as one."""
        outer = self._progress
        self._progress = outer or UploadProgress(what, size)
        try:
            yield self._progress
        finally:
            self._progress = outer

    def place(self, source: Path, sha256: str, path: str, mode: int) -> None:
        """Puts a fresh copy of `source` at `path`.

        Its content crosses a slow link once, however many copies are made.
        """
        size = source.stat().st_size
        with self.sending(PurePosixPath(path).name, size) as progress:
            self.make_folder(str(PurePosixPath(path).parent))
            if not self._stores_files:
                self._upload(source, sha256, mode, [path], progress)
            elif self.has_stored(sha256, size):
                self._copy_stored(sha256, size, path, mode)
                progress.reused(size)
            elif self._uploader.is_slow:
                self._upload(source, sha256, _STORED_FILE_MODE, [sha256], progress)
                self._copy_stored(sha256, size, path, mode)
            else:
                # This copy is also the stored one. That is safe, since it is hashed before use.
                self._upload(source, sha256, mode, [path, sha256], progress)

    def _copy_stored(self, sha256: str, size: int, path: str, mode: int) -> None:
        self._stored_hashes.add(sha256)
        self._call("copy", sha256, path, mode, work=size / SLOWEST_STORAGE)

    def _upload(
        self, source: Path, sha256: str, mode: int, names: list[str], progress: UploadProgress
    ) -> None:
        self._uploader.send(source, sha256, mode, names, progress)
        if self._has_cache:
            self._call("keep", sha256)

    def _recall(self, sha256: str, work: float) -> bool:
        return bool(self._call("recall", sha256, work=work)["found"])

    # Scripts

    def run(self, script: Script, watch: Watch | None = None) -> Trace:
        """Runs a script to its end. `watch` sees the trace each time that it may have grown."""
        return PlainJob(self._call, self._stamps).run(script, watch)

    def open_job(self, script: Script) -> OpenJob:
        """A job for a script that will grow. Other requests and jobs may run while it lasts."""
        return OpenJob(self._call, script, self._stamps)

    # Cleaning up

    @property
    def was_interrupted(self) -> bool:
        """Whether a request was cut short on the host, as by Ctrl-C. Only `reset` works then."""
        return self._link.was_interrupted

    def reset(self) -> None:
        """Ends the subject, undoes every change and removes the work folder.

        It works even after an interrupted request.
        """
        if self._link.was_interrupted:
            self._link = self._link.reopen()
        self._call("reset", work=_CLEANUP_TIMEOUT)

    def close(self) -> None:
        """Leaves nothing behind. If the link is gone, the probe does the same when it notices."""
        with contextlib.suppress(LinkError):
            try:
                self.reset()
            finally:
                self._link.close()
            # If the last answer is lost, nobody is left to repeat it.
            self._link.settings = dataclasses.replace(self._link.settings, deadline=_QUIT_TIMEOUT)
            self._call("quit")
