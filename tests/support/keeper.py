"""Power-cut scenarios for tests/specimens/keeper.c, which keeps a number in one of many ways."""

from hilbench_toolchain.compiler import compile_static
from support.bench import ROOT

# These ways overwrite files that are there from the start.
_SIZES = {
    "mapped": 3000,
    "overwritten": 3000,
    "two-slots": 3000,
    "in-order": 16,
    "out-of-order": 16,
}


def write_requests(folder, count=2):
    (folder / "sets.txt").write_text("".join(f"set {n}\n" for n in range(1, count + 1)))
    (folder / "get.txt").write_text("get\n")


def subject(folder, arch="armv7", count=2):
    """Writes the requests in that folder, and returns the subject's settings."""
    write_requests(folder, count)
    binary = compile_static("keeper", [ROOT / "tests/specimens/keeper.c"], arch)
    return {"binary": str(binary), "files": None, "error_reply": "^ERROR"}


def scenario(way, **settings):
    given = {"kind": "power-cut", "args": way, "requests": "sets.txt", "after": "get.txt"}
    if way in _SIZES:
        given["setup"] = f"head -c {_SIZES[way]} /dev/zero | tee state >copy"
    return given | settings
