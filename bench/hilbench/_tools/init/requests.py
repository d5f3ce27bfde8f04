"""The requests that a suite names, which are written beside it unless the user has a file."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from hilbench._scenarios.cases import CaseChooser
from hilbench._scenarios.sample_folder import list_samples
from hilbench._tools.init.options import InitOptions
from hilbench_base.errors import UsageError
from hilbench_base.output import write_output

_TAKEN_FROM_DATASET = 10  # cases
_SMALL_FOLDER = 20  # samples, with which a data set serves as the requests too


class RequestFiles:
    """Writes them, and takes them away again if no suite comes of it.

    Attributes:
        path: The value for `requests`, if there are any.
        written: That same path, if it is of the bench's making.
    """

    def __init__(self, options: InitOptions) -> None:
        self._options = options
        self._made: list[Path] = []
        self.path = options.requests
        self.written: Path | None = None

    def prepare(self) -> None:
        options = self._options
        if options.request_lines:
            self.write_lines(options.request_lines)
        elif options.dataset and not options.requests:
            self._take_from(options.dataset)

    def write_lines(self, lines: Sequence[str]) -> None:
        path = self._beside_suite("-requests.txt")
        self._write(path, {path: "".join(f"{line}\n" for line in lines).encode()})

    def discard(self) -> None:
        for path in self._made:
            path.unlink(missing_ok=True)
        if self._made and self.written:
            with contextlib.suppress(OSError):
                self.written.rmdir()

    def _beside_suite(self, ending: str) -> Path:
        out = self._options.out
        return out.with_name(out.stem + ending)

    def _take_from(self, dataset: Path) -> None:
        """Each start of the subject is sent every request, so a few must stand for them all."""
        if not dataset.is_dir():
            chooser = CaseChooser(None, 0, labelled=True, numeric=False, attached=False)
            inputs = [case.input for case in chooser.choose(dataset).cases if case.input.strip()]
            self.write_lines(inputs[:_TAKEN_FROM_DATASET])  # in order, as one may build on another
            return
        names = list_samples(dataset)
        if len(names) <= _SMALL_FOLDER:
            self.path = dataset
            return
        folder = self._beside_suite("-requests")
        if folder.resolve().is_relative_to(dataset.resolve()):
            raise UsageError(f"{folder}: would lie in the data set; choose another --out")
        copies = {}
        for number in range(_TAKEN_FROM_DATASET):
            sample = dataset / names[number * len(names) // _TAKEN_FROM_DATASET]
            copies[folder / f"{number}{''.join(sample.suffixes[-2:])}"] = sample.read_bytes()
        self._write(folder, copies)

    def _write(self, top: Path, contents: Mapping[Path, bytes]) -> None:
        """An earlier `init` may have written the very same."""
        if top.exists() or top.is_symlink():
            present = set(top.iterdir()) if top.is_dir() else {top}
            if present != contents.keys() or not all(_holds(*each) for each in contents.items()):
                raise UsageError(f"{top}: exists; remove it, or name another suite with --out")
        self.path = self.written = top
        for path, content in contents.items():
            if not path.exists():
                write_output(path, content)
                self._made.append(path)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
