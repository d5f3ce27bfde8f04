"""One new module is all that a transport needs."""

import json
import sys

import jsonschema

from hilbench_base.processes import run_program

MODULE = """
from hilbench._transports.base import TransportSettings

class Usb(TransportSettings):
    url_scheme = "usb"
    accepts_side_console = True
    built_in_targets = {"first-usb": "1"}
    bus: int

    @staticmethod
    def parse_short_form(text):
        return {"bus": text}

    def wiring(self):
        raise NotImplementedError

TRANSPORTS = {"usb": Usb}
"""
# Transports are collected once, so this runs in a process of its own.
REPORT = """
import json, pathlib, sys
import hilbench._transports
hilbench._transports.__path__.append(".")
from hilbench._targets import find_target
from hilbench._tools.schemas import schema_of
from hilbench_base.errors import UsageError

def look_up(name, board="{ssh: a}"):
    pathlib.Path("lab.yaml").write_text(f"targets: {{board: {board}}}")
    try:
        return type(find_target(name, pathlib.Path("lab.yaml"))).__name__
    except UsageError as error:
        return str(error)

print(json.dumps({
    "accepted": [
        look_up("board", "{usb: {bus: 1}}"),
        look_up("board", "{usb: 1, serial: tty}"),
        look_up("usb://1"),
        look_up("first-usb"),
    ],
    "none": look_up("board", "{tags: a}"),
    "two": look_up("board", "{usb: 1, ssh: a}"),
    "bad url": look_up("usb://x"),
    "schema": schema_of("lab"),
    "modules": list(sys.modules),
}))
"""


def test_a_new_module_reaches_the_lab_file_urls_and_the_schema(tmp_path):
    (tmp_path / "usb.py").write_text(MODULE)
    result = run_program([sys.executable, "-c", REPORT], 120, cwd=tmp_path)
    assert result.exit_code == 0, result.stderr
    report = json.loads(result.stdout)
    assert set(report["accepted"]) == {"BoardTarget"}
    assert "usb" in report["none"].partition("needs one of")[2]
    assert report["two"].endswith("usb: cannot go with ssh; keep one")
    assert report["bad url"].startswith("--target: bus: ")

    schema = jsonschema.Draft202012Validator(report["schema"])
    assert schema.is_valid({"targets": {"a": {"usb": "1"}, "b": {"usb": {"bus": 1}}}})
    assert not schema.is_valid({"targets": {"a": {"usb": {"buss": 1}}}})
    assert {"paramiko", "labgrid"}.isdisjoint(report["modules"])
