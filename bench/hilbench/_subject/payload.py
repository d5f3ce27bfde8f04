"""The binary and files that go to the target, named and hashed once so that every scenario gets the same bytes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from hilbench._probe.client import Probe
from hilbench._record import FileInfo
from hilbench_base.cache import file_sha256
from hilbench_base.errors import BenchError, UsageError

MOST_FILES = 10_000
_LIBRARIES = "hilbench-libraries"


def describe_file(path: Path, name: str | None = None) -> FileInfo:
    try:
        return FileInfo(name=name or path.name, size=path.stat().st_size, sha256=file_sha256(path))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def _files_in(path: Path, name: PurePosixPath) -> Iterator[tuple[Path, PurePosixPath]]:
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _files_in(child, name / child.name)
    elif path.is_file():
        yield path, name
    else:
        raise UsageError(f"{path}: no such file; build it, or correct the path")


class Payload:
    """The files by the names that they have on the target, and the command that starts the binary there."""

    def __init__(
        self,
        binary: Path,
        files: Sequence[Path] = (),
        libraries: Mapping[str, Path] | None = None,
        loader: str | None = None,
    ) -> None:
        """`loader` names the one of the libraries that starts the program, where the target's own should not."""
        self.program = f"./{binary.name}"
        self.command = [f"{_LIBRARIES}/{loader}", "--library-path", _LIBRARIES] * bool(loader) + [
            self.program
        ]
        # With a loader of our own, the variable would only lead the target's programs to the wrong libraries.
        self.env = {"LD_LIBRARY_PATH": _LIBRARIES} if libraries and not loader else {}
        self.files: dict[str, FileInfo] = {}
        self._sources: dict[str, Path] = {}
        for given in (binary, *files):
            for path, name in _files_in(given, PurePosixPath(given.name)):
                self._add(path, str(name))
        self.data = list(self.files)[1:]  # neither the binary nor a library
        for soname, path in (libraries or {}).items():
            self._add(path, f"{_LIBRARIES}/{soname}")

    def _add(self, path: Path, name: str) -> None:
        if self._sources.setdefault(name, path) != path:
            raise UsageError(
                f"{path} and {self._sources[name]} would both land as {name}; rename one"
            )
        if len(self._sources) > MOST_FILES:
            raise UsageError(f"{path}: past the limit of {MOST_FILES:,} files for a subject")
        self.files[name] = describe_file(path, name)

    def source(self, name: str) -> Path:
        return self._sources[name]

    def deploy(self, probe: Probe, folder: str) -> None:
        """A fresh copy, whatever an earlier run did to the last one."""
        probe.remove(folder)
        for name, source in self._sources.items():
            try:
                mode = 0o755 if name not in self.data or source.stat().st_mode & 0o100 else 0o644
                probe.place(source, self.files[name].sha256, f"{folder}/{name}", mode)
            except OSError as error:
                raise BenchError(f"{source}: {error.strerror}") from None
