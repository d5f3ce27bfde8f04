"""The files that go to the target. They are hashed once, so every scenario gets the same bytes."""

import stat
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from hilbench._probe.client import Probe
from hilbench._probe.roots import Root
from hilbench._probe.script import Script
from hilbench._record import FileInfo
from hilbench._subject.binary import Binary, elf_file
from hilbench._subject.debug_options import DebugOptions
from hilbench._subject.fetched_files import FetchedFiles
from hilbench._subject.libraries import find_libraries
from hilbench._subject.own_loader import LIBRARIES, OwnLoader
from hilbench_base.cache import file_sha256
from hilbench_base.errors import BenchError, UsageError
from hilbench_images.root_tree import Entry

MOST_FILES = 10_000
FOLDER = "subject"  # its working directory, inside the probe's work folder
ROOT_NAME = "/"  # among the files of a record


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


def files_by_name(paths: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """Each of a subject's `files`, or each file below one that is a folder, with its name."""
    for given in paths:
        for path, name in _files_in(given, PurePosixPath(given.name)):
            yield path, str(name)


class Payload:
    """A binary with its files and its libraries or root, and how it is started on the target.

    Attributes:
        program: The binary's path there.
        command: What starts it, before its own arguments.
        env: The variables that lead it to its libraries.
        files: All that is sent, by its name there. The binary comes first. A root is one entry.
        data: The names of those in its working directory that are neither the binary nor a library.
        loader: The path there of the dynamic loader that came with it, if one did.
        debugging: What explains its failures. None of that is sent.
        fetched: The target's own files that it has used, as far as a backtrace needed them.
    """

    def __init__(
        self,
        binary: Path,
        files: Sequence[Path] = (),
        libraries: Sequence[Path] = (),
        *,
        arch: str | None = None,
        root: Root | None = None,
        path_in_root: str | None = None,
    ) -> None:
        """Libraries are looked for only for those of its files that are built for `arch`.

        With `path_in_root`, the binary is the root's own, and is not sent by itself.
        """
        self.root = root
        self.debugging = DebugOptions()
        self.fetched = FetchedFiles()
        self.program = path_in_root or f"./{binary.name}"
        self.files: dict[str, FileInfo] = {}
        self._sources: dict[str, Path] = {}
        if path_in_root:
            self.files[path_in_root] = describe_file(binary, path_in_root)
        else:
            self._add(binary, binary.name)
        for path, name in files_by_name(files):
            self._add(path, name)
        self.data = list(self.files)[1:]
        if root:
            tree = root.tree
            self.files[ROOT_NAME] = FileInfo(name=ROOT_NAME, size=tree.size, sha256=tree.sha256)

        programs = self.elf_files(arch) if libraries else {}
        found = find_libraries(list(programs.values()), libraries)
        for soname, path in found.items():
            self._add(path, f"{LIBRARIES}/{soname}")
        self._own_loader = own_loader = OwnLoader(programs, found)
        self.loader = f"{LIBRARIES}/{own_loader.name}" if own_loader.name else None
        self.command = list(own_loader.command(self.program))
        self.env = own_loader.environment()
        self._sent = {name: (path, self.files[name]) for name, path in self._sources.items()}
        for changed, path in own_loader.changed_files().items():
            self._sent[changed] = (path, describe_file(path, changed))

    def _add(self, path: Path, name: str) -> None:
        earlier = self._sources.setdefault(name, path)
        if earlier != path:
            raise UsageError(f"{path} and {earlier} would both land as {name}; rename one")
        if len(self._sources) > MOST_FILES:
            raise UsageError(f"{path}: past the limit of {MOST_FILES:,} files for a subject")
        self.files[name] = describe_file(path, name)

    def elf_files(self, arch: str | None) -> dict[str, Binary]:
        """The programs and libraries of that architecture that are sent, by their names there."""
        found = {name: elf_file(path) for name, path in self._sources.items()}
        return {name: each for name, each in found.items() if each and each.arch == arch}

    @property
    def placed(self) -> list[FileInfo]:
        """The files of the working directory, as they land."""
        return [file for _, file in self._sent.values()]

    def has(self, name: str) -> bool:
        """Whether `file` and `source` know that name."""
        return name in self._sent or self._entry_in_root(name) is not None

    def file(self, name: str) -> FileInfo:
        """A file as it lands in the working directory or, if its name is absolute, in the root."""
        if self.root and (entry := self._entry_in_root(name)):
            return FileInfo(name=name, size=entry.size, sha256=entry.content)
        return self._sent[name][1]

    def source(self, name: str) -> Path:
        """The file on the host that lands under that name."""
        if self.root and (entry := self._entry_in_root(name)):
            return self.root.tree.source(entry)
        return self._sent[name][0]

    def _entry_in_root(self, name: str) -> Entry | None:
        return self.root.tree.find_file(name) if self.root and name.startswith("/") else None

    def enter(self, script: Script) -> Script:
        """Makes the rest of a new script see what the subject sees: its root, if it has one."""
        if self.root:
            self.root.enter(script)
        return script

    def deploy(self, probe: Probe, folder: str) -> None:
        """Places a fresh copy, whatever an earlier run did to the last one."""
        probe.remove(folder)
        probe.make_folder(folder)
        try:
            if self.root:
                self.root.deploy(probe)
            with probe.sending("the subject's files", sum(file.size for file in self.placed)):
                for name, (source, file) in self._sent.items():
                    probe.place(source, file.sha256, f"{folder}/{name}", self._mode(name))
        except OSError as error:
            raise BenchError(f"{error.filename or 'the subject'}: {error.strerror}") from None

    def _mode(self, name: str) -> int:
        is_executable = name not in self.data or self._sources[name].stat().st_mode & stat.S_IXUSR
        return 0o755 if is_executable else 0o644
