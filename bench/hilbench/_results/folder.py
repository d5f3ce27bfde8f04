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

__all__ = ["EARLIER", "EVIDENCE", "ResultFolder", "file_name"]

_log = logging.getLogger("hilbench")


def file_name(name: str) -> str:
    """A user's name for something, made safe as one part of a path."""
    return re.sub(r"[^\w.@-]+", "-", name).strip(".-")[:60] or "unnamed"


def _encoded(result: ScenarioResult) -> bytes:
    return result.model_dump_json(indent=1).replace("\n", "\n  ").encode()


class ResultFolder:
    """Locked for one run. An earlier run in it is moved aside, and a user's file in the way is a usage error."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._scenarios: list[bytes] = []  # the JSON of each, as last written
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            with contextlib.ExitStack() as on_failure:
                on_failure.callback(self.release)
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._move_aside()
                on_failure.pop_all()
        except BlockingIOError:
            raise UsageError(
                f"another run is writing to {path}; wait for it, or choose another folder"
            ) from None
        except OSError as error:
            raise UsageError(
                f"cannot write results to {path} ({error.strerror}); choose another folder"
            ) from None

    def _move_aside(self) -> None:
        # The record goes first: from then on, nothing here can be taken for this run's verdict.
        if ours := earlier_run_in(self.path):
            (self.path / EARLIER).mkdir(exist_ok=True)
            written = time.strftime("%Y%m%dT%H%M%SZ-", time.gmtime(ours[0].stat().st_mtime))
            aside = Path(tempfile.mkdtemp(prefix=written, dir=self.path / EARLIER))
            aside.chmod(self.path.stat().st_mode)
            for entry in ours:
                entry.rename(aside / entry.name)

    def evidence(self, name: str = "") -> Path:
        folder = self.path / EVIDENCE / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def write(self, record: Record, *, changed: int | None = None) -> None:
        """Whole or not at all, and always with the verdict that its content earns.

        Given the one scenario that has `changed`, the others are not encoded again, or a long suite would crawl.
        """
        record.verdict, record.reason = run_verdict(record)
        if changed is None:
            self._scenarios = [_encoded(result) for result in record.scenarios]
        else:
            self._scenarios[changed] = _encoded(record.scenarios[changed])
        head = record.model_dump_json(indent=1, exclude={"scenarios"}).removesuffix("\n}").encode()
        try:
            with atomic_write(self.path / RECORD, draft=self.path / RECORD_DRAFT) as file:
                file.writelines(
                    (head, b',\n "scenarios": [\n  ', b",\n  ".join(self._scenarios), b"\n ]\n}\n")
                )
        except OSError as error:
            raise BenchError(f"cannot write {self.path / RECORD}: {error.strerror}") from None

    def close(self, record: Record) -> None:
        """Nothing may be written among the evidence after this, or the manifest would not hold."""
        try:
            self.write(record)
            written = [RECORD, EVIDENCE]
            for form in formats().values():
                if form.on_every_run:
                    with self._sparing_the_verdict(form.name):
                        self._write_report(self.path / form.name, form.render([record]))
                        written.append(form.name)
            with self._sparing_the_verdict(MANIFEST):
                self._check_vacant(self.path / MANIFEST)
                write_manifest(self.path, files_below(self.path, written))
        finally:
            self.release()

    def _write_report(self, path: Path, content: bytes) -> None:
        if path.is_symlink() or not (path.is_file() and is_our_report(path)):
            self._check_vacant(path)
        write_output(path, content)

    def _check_vacant(self, path: Path) -> None:
        """A build command, or the user, may have taken the name since the run began."""
        if os.path.lexists(path):
            raise UsageError("a file that is not the bench's has taken that name")

    def release(self) -> None:
        os.close(self._lock)

    @contextlib.contextmanager
    def _sparing_the_verdict(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, HilbenchError | OSError) else repr(error)
            _log.warning(
                "%s was not written (%s); the record and its verdict stand", self.path / name, cause
            )
