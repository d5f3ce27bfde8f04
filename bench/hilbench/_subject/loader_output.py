"""Reads what a dynamic loader says when it is asked to list a program's libraries."""

import re
from typing import NamedTuple

from hilbench._subject.binary import Binary
from hilbench._subject.libraries import GLIBC

# A weak version that is missing draws only a warning.
_OLD_LIBRARY = re.compile(r"([^\s/]+): version [`']([\w.]+)' not found")
_OTHER_ERROR = re.compile(r"error (while )?loading|not found", re.IGNORECASE)


class LoaderProblem(NamedTuple):
    """Why a program cannot be loaded."""

    what: str
    fix: str
    is_of_c_library: bool  # which goes with the loader, so no `setup` or search path mends it


def find_problem(output: str, program: Binary, place: str) -> LoaderProblem | None:
    """`place` is where the user would put a library: "the root" or "`libraries`"."""
    if "kernel too old" in output:
        fix = "use a toolchain for that kernel"
        return LoaderProblem("its C library was built for a newer kernel", fix, True)
    # Some systems give the hard-float loader the soft-float one's name too.
    if program.is_soft_float and re.search(rf"gnueabihf/{re.escape(GLIBC)}", output):
        what = "it is soft-float, and the C library is hard-float"
        return LoaderProblem(what, f"build it hard-float, or put its own in {place}", True)
    if old := _OLD_LIBRARY.findall(output):
        library = GLIBC if any(name == GLIBC for name, _ in old) else old[0][0]
        versions = dict.fromkeys(version for name, version in old if name == library)
        what = f"it needs {' and '.join(versions)}, and {library} there is older"
        fix = f"build it against an older {library}, or put its own in {place}"
        return LoaderProblem(what, fix, library == GLIBC)
    for line in output.splitlines():
        if _OTHER_ERROR.search(line) and "weak version" not in line:
            return LoaderProblem(repr(line.strip()), f"add to {place}", False)
    return None
