"""Which tests need more than Python and a shell. `make check` leaves them out."""

import os
import re
from pathlib import Path

import pytest

# A test that takes one of these fixtures, or has one of these parameters, needs no mark of its own.
_BY_FIXTURE = {
    "_guest": "qemu",
    "processor": "qemu",
    "browser": "apt",
    "busybox": "apt",
    "sanitised_claw": "apt",
    "device_model": "download",
    "vocabulary": "download",
}
_BY_PARAMETER = {r"(qemu|sim)-[\w-]+": "qemu", r"\.pdf": "apt"}
_INSTALLED_PROGRAMS = re.compile(
    r"qemu-.*|adb|mmdebstrap|ssh(-.*)?|ser2net|chromium|gcc|cc|gdb.*|fc-list"
)


def mark_evident_needs(item):
    needs = {_BY_FIXTURE[name] for name in item.fixturenames if name in _BY_FIXTURE}
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    for pattern, need in _BY_PARAMETER.items():
        if any(isinstance(value, str) and re.fullmatch(pattern, value) for value in parameters):
            needs.add(need)
    for need in needs:
        item.add_marker(pytest.mark.needs(need))


def link_basic_programs(folder):
    """Fills the folder with links to all on the PATH but the programs that `make test` installs."""
    for place in reversed(os.get_exec_path()):
        for program in Path(place).absolute().glob("*"):
            if not _INSTALLED_PROGRAMS.fullmatch(program.name):
                (folder / program.name).unlink(missing_ok=True)
                (folder / program.name).symlink_to(program)
