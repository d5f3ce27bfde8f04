"""RISC-V's ISA strings, as compilers put them in programs and as Linux shows them for a CPU."""

import re

_GENERAL = ("i", "m", "a", "f", "d", "zicsr", "zifencei")  # what `g` stands for
# Old kernels list the supervisor and user modes as if they were extensions.
_MODES = ("s", "u")
_ISA = re.compile(r"rv(?:32|64)([ieg][a-z0-9_]*)")
_LETTER = re.compile(r"([a-z])(?:\d+(?:p\d+)?)?")
_FIRST_LONG_NAME = re.compile(r"(?=[xz])|_|$")
_THEAD = 0x5B7  # as `mvendorid`
_DRAFT_VECTOR = "xtheadvector"  # Linux's name for T-Head's version 0.7.1 of the vector extension


def extensions(isa: str) -> list[str]:
    """The names in such as "rv64gc_zba" or "rv64i2p1_m2p0". Empty for any other text."""
    found = _ISA.fullmatch(isa.strip().lower())
    if not found:
        return []
    letters, rest = _FIRST_LONG_NAME.split(found[1], maxsplit=1)
    names: list[str] = []
    for letter in _LETTER.findall(letters):
        if letter not in _MODES:
            names += _GENERAL if letter == "g" else [letter]
    names += [re.sub(r"(?<!\d)\d+p\d+$", "", name) for name in rest.split("_")]
    return list(dict.fromkeys(filter(None, names)))


def cpu_extensions(cpuinfo: str) -> list[str]:
    """Those that every core in /proc/cpuinfo has. Empty if they are not RISC-V's."""
    cores = [extensions(isa) for isa in _fields(cpuinfo, "isa")]
    shared = [name for name in cores[0] if all(name in core for core in cores)] if cores else []
    if _has_draft_vectors(cpuinfo):
        shared = [_DRAFT_VECTOR if name == "v" else name for name in shared]
    return list(dict.fromkeys(shared))


def core_names(cpuinfo: str) -> list[str]:
    """Of each kind of RISC-V core: what its device tree calls it, or else its base ISA."""
    isas = _fields(cpuinfo, "isa")
    if not any(map(extensions, isas)):
        return []
    named = _fields(cpuinfo, "model name") or _fields(cpuinfo, "uarch")
    return list(dict.fromkeys(named or [isa.partition("_")[0] for isa in isas]))


def _has_draft_vectors(cpuinfo: str) -> bool:
    """Vendors' kernels call that `v`, though it cannot run what compilers make for `v`."""
    if any(version.startswith("0.") for version in _fields(cpuinfo, "cpu-vector|vector version")):
        return True
    if {"thead,c906", "thead,c910"} & set(_fields(cpuinfo, "uarch")):
        return True
    # T-Head's later cores, which have the standard unit, give a `marchid`.
    return hex(_THEAD) in _fields(cpuinfo, "mvendorid") and "0x0" in _fields(cpuinfo, "marchid")


def _fields(cpuinfo: str, name_pattern: str) -> list[str]:
    found = re.findall(rf"^(?:{name_pattern})[ \t]*:(.*)", cpuinfo, re.MULTILINE)
    return [value.strip() for value in found if value.strip()]
