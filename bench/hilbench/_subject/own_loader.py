"""Starting a program with the dynamic loader that came with its libraries.

Run as `ld.so PROGRAM`, it would have the loader as its /proc/self/exe. So the copy that is sent
names that loader in place of the target's, and is otherwise the same.
"""

import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from hilbench._subject.binary import Binary
from hilbench._subject.libraries import GLIBC

LIBRARIES = "hilbench-libraries"
# Linux looks for it in the current directory. It is shorter than the path that it replaces.
LOADER = ".hilbench-ld"
# The probe puts this before the LD_LIBRARY_PATH that the user gives, if any.
_SEARCH_FIRST = "LD_LIBRARY_PATH+"


class OwnLoader:
    """A loader among the libraries, and the programs that ask for it."""

    def __init__(self, programs: Mapping[str, Binary], libraries: Mapping[str, Path]) -> None:
        """`programs` are the subject's ELF files, by their names on the target."""
        self._libraries = libraries
        loaders = (PurePosixPath(program.loader or "").name for program in programs.values())
        self.name = next((name for name in loaders if name in libraries), None)
        self.programs = {
            name: program
            for name, program in programs.items()
            if PurePosixPath(program.loader or "").name == self.name
        }

    @property
    def is_named_in_programs(self) -> bool:
        """Or else the loader is run, with the program as its argument.

        uClibc has no way to keep a search path from the target's own programs, which would then
        take its C library for theirs.
        """
        if not self.name or not (GLIBC in self._libraries or self.name.startswith("ld-musl")):
            return False
        return all(len(program.loader or "") >= len(LOADER) for program in self.programs.values())

    def command(self, program: str) -> Sequence[str]:
        if self.is_named_in_programs or PurePosixPath(program).name not in self.programs:
            return [program]
        return [f"{LIBRARIES}/{self.name}", "--library-path", LIBRARIES, program]

    def environment(self) -> dict[str, str]:
        if not self.name:
            return {"LD_LIBRARY_PATH": LIBRARIES} if self._libraries else {}
        if not self.is_named_in_programs:
            return {}
        if GLIBC not in self._libraries:  # musl's loader is its C library, so none can be mistaken
            return {_SEARCH_FIRST: LIBRARIES}
        # $ORIGIN is the folder of whichever program starts, so the target's own find nothing there.
        depths = sorted({name.count("/") for name in self.programs})
        return {_SEARCH_FIRST: ":".join(f"$ORIGIN/{'../' * depth}{LIBRARIES}" for depth in depths)}

    def changed_files(self) -> dict[str, Path]:
        """The files to send as well, or in place of the subject's. They last as long as this."""
        if not self.name or not self.is_named_in_programs:
            return {}
        folder = Path(tempfile.mkdtemp(prefix="hilbench-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        # A script may go to a program's own folder before it starts that program.
        places = {PurePosixPath(name).with_name(LOADER) for name in (LOADER, *self.programs)}
        files = {str(place): self._libraries[self.name] for place in sorted(places)}
        for number, (name, program) in enumerate(self.programs.items()):
            files[name] = copy = folder / str(number)
            shutil.copyfile(program.path, copy)
            with copy.open("r+b") as file:
                file.seek(program.loader_offset)
                file.write(f"{LOADER}\0".encode())
        return files
