"""The files that go to the target. They are hashed once, so every scenario gets the same bytes."""

import stat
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
    """The file, or each file below the folder, with its name on the target."""
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _files_in(child, name / child.name)
    elif path.is_file():
        yield path, name
    else:
        raise UsageError(f"{path}: no such file; build it, or correct the path")


class Payload:
    """A binary with its files and libraries, and how it is started on the target.

    Attributes:
        program: The binary's path there.
        command: What starts it, before its own arguments.
        env: The variables that lead it to its libraries.
        files: All that is sent, by its name there. The binary comes first.
        data: The names of those that are neither the binary nor a library.
    """

    def __init__(
        self,
        binary: Path,
        files: Sequence[Path] = (),
        libraries: Mapping[str, Path] | None = None,
        loader: str | None = None,
    ) -> None:
        """`loader` names the library that starts the program, in place of the target's loader."""
        self.program = f"./{binary.name}"
        self.command = [self.program]
        self.env: dict[str, str] = {}
        if loader:
            # No variable here: it would lead the target's own programs to the wrong libraries.
            self.command = [f"{_LIBRARIES}/{loader}", "--library-path", _LIBRARIES, self.program]
        elif libraries:
            self.env["LD_LIBRARY_PATH"] = _LIBRARIES
        self.files: dict[str, FileInfo] = {}
        self._sources: dict[str, Path] = {}
        for given in (binary, *files):
            for path, name in _files_in(given, PurePosixPath(given.name)):
                self._add(path, str(name))
        self.data = list(self.files)[1:]
        for soname, path in (libraries or {}).items():
            self._add(path, f"{_LIBRARIES}/{soname}")

    def _add(self, path: Path, name: str) -> None:
        earlier = self._sources.setdefault(name, path)
        if earlier != path:
            raise UsageError(f"{path} and {earlier} would both land as {name}; rename one")
        if len(self._sources) > MOST_FILES:
            raise UsageError(f"{path}: past the limit of {MOST_FILES:,} files for a subject")
        self.files[name] = describe_file(path, name)

    def source(self, name: str) -> Path:
        """The file on the host that lands under that name."""
        return self._sources[name]

    def deploy(self, probe: Probe, folder: str) -> None:
        """Places a fresh copy, whatever an earlier run did to the last one."""
        probe.remove(folder)
        for name, source in self._sources.items():
            try:
                is_executable = name not in self.data or source.stat().st_mode & stat.S_IXUSR
                mode = 0o755 if is_executable else 0o644
                probe.place(source, self.files[name].sha256, f"{folder}/{name}", mode)
            except OSError as error:
                raise BenchError(f"{source}: {error.strerror}") from None
