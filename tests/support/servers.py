"""Subjects that listen on a socket."""

import sys

from support.bench import ROOT
from support.stand_ins import free_port


def python_script(folder, text):
    """A subject for `local`, run by the Python that runs the tests."""
    path = folder / "subject.py"
    path.write_text(f"#!{sys.executable} -IS\n{text}")
    return str(path)


def scripted_server(folder, protocol, *, on=None, options=""):
    """The settings of a subject that is tests/specimens/server.py."""
    address = str(on or free_port())
    return {
        "binary": python_script(folder, (ROOT / "tests/specimens/server.py").read_text()),
        "args": f"{address} {protocol} {options}",
        "socket": address,
        "ready": None,
        "timeout": "60 s",
    }
