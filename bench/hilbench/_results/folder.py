"""A result folder, and the one writer of its record, reports and manifest."""

import contextlib
import fcntl
import logging
import os
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from hilbench._judging.judge import run_verdict
from hilbench._record import Record, ScenarioResult
from hilbench._reports import formats
from hilbench._results.contents import EARLIER, EVIDENCE, RECORD_DRAFT, earlier_run_in
from hilbench._results.manifest import MANIFEST, files_below, write_manifest
from hilbench._results.record_files import RECORD
from hilbench._results.report_files import is_our_report
from hilbench_base.errors import BenchError, HilbenchError, UsageError
from hilbench_base.output import atomic_write, write_output

_log = logging.getLogger("hilbench")
_LONGEST_FILE_NAME = 60  # characters


def file_name(name: str) -> str:
    """A user's name for something, made safe as one part of a path."""
    safe = re.sub(r"[^\w.@-]+", "-", name).strip(".-")
    return safe[:_LONGEST_FILE_NAME] or "unnamed"


def _scenario_json(result: ScenarioResult) -> bytes:
    """Indented for its place in the record."""
    return result.model_dump_json(indent=1).replace("\n", "\n  ").encode()


def _check_vacant(path: Path) -> None:
    """A build command, or the user, may have taken the name since the run began."""
    if os.path.lexists(path):
        raise UsageError("a file that is not the bench's has taken that name")


def _write_report(path: Path, content: bytes) -> None:
    is_ours = not path.is_symlink() and path.is_file() and is_our_report(path)
    if not is_ours:
        _check_vacant(path)
    write_output(path, content)


@contextlib.contextmanager
def _warn_if_not_written(path: Path) -> Iterator[None]:
    """Turns any failure into a warning, since it must not cost the run its verdict."""
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, HilbenchError | OSError) else repr(error)
        _log.warning("%s was not written (%s); the record and its verdict stand", path, cause)


class ResultFolder:
    """The folder of one run, locked until `close` or `release`.

    An earlier run in it is moved aside, and a user's file in the way is a usage error.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._scenarios: list[bytes] = []  # the JSON of each, as last written
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            with contextlib.ExitStack() as on_failure:
                on_failure.callback(self.release)
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._move_earlier_run_aside()
                on_failure.pop_all()
        except BlockingIOError:
            problem = f"another run is writing to {path}"
            raise UsageError(f"{problem}; wait for it, or choose another folder") from None
        except OSError as error:
            problem = f"cannot write results to {path} ({error.strerror})"
            raise UsageError(f"{problem}; choose another folder") from None

    def _move_earlier_run_aside(self) -> None:
        entries = earlier_run_in(self.path)
        if not entries:
            return
        (self.path / EARLIER).mkdir(exist_ok=True)
        timestamp = time.strftime("%Y%m%dT%H%M%SZ-", time.gmtime(entries[0].stat().st_mtime))
        destination = Path(tempfile.mkdtemp(prefix=timestamp, dir=self.path / EARLIER))
        destination.chmod(self.path.stat().st_mode)
        # The record goes first: from then on, nothing here can be taken for this run's verdict.
        for entry in entries:
            entry.rename(destination / entry.name)

    def evidence(self, name: str = "") -> Path:
        """The folder of the run's logs, or the one of that name in it, made if need be."""
        folder = self.path / EVIDENCE / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def write(self, record: Record, *, changed: int | None = None) -> None:
        """Writes the record whole or not at all, with the verdict that its content earns.

        Given the index of the one scenario that has `changed`, the others are not encoded again,
        or a long suite would crawl.
        """
        record.verdict, record.reason = run_verdict(record)
        if changed is None:
            self._scenarios = [_scenario_json(result) for result in record.scenarios]
        else:
            self._scenarios[changed] = _scenario_json(record.scenarios[changed])
        head = record.model_dump_json(indent=1, exclude={"scenarios"}).removesuffix("\n}")
        try:
            with atomic_write(self.path / RECORD, draft=self.path / RECORD_DRAFT) as file:
                file.write(head.encode())
                file.write(b',\n "scenarios": [\n  ')
                file.write(b",\n  ".join(self._scenarios))
                file.write(b"\n ]\n}\n")
        except OSError as error:
            raise BenchError(f"cannot write {self.path / RECORD}: {error.strerror}") from None

    def close(self, record: Record) -> None:
        """Writes the record, the reports and the manifest, and unlocks the folder.

        Nothing may be written among the evidence after this, or the manifest would not hold.
        """
        try:
            self.write(record)
            written = [RECORD, EVIDENCE]
            for report_format in formats().values():
                if report_format.on_every_run:
                    path = self.path / report_format.name
                    with _warn_if_not_written(path):
                        _write_report(path, report_format.render([record]))
                        written.append(report_format.name)
            with _warn_if_not_written(self.path / MANIFEST):
                _check_vacant(self.path / MANIFEST)
                write_manifest(self.path, files_below(self.path, written))
        finally:
            self.release()

    def release(self) -> None:
        """Unlocks the folder, and writes nothing."""
        os.close(self._lock)
