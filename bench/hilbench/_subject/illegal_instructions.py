"""Which missing part of an instruction set is behind a SIGILL.

The instruction tells its group, such as floating point. Where the CPU has that group, the program's
attributes tell which later addition to it the CPU lacks. A trap or stray data is in no group.
"""

import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from hilbench._record.crash import Crash
from hilbench._record.target_info import TargetInfo
from hilbench._subject.binary import elf_file
from hilbench._subject.cpu_features import features_built_for, features_of_cpu
from hilbench._symbols.machines import THUMB_STATE

_NAMES = {
    "vfp": "VFP",
    "vfpv3": "VFPv3",
    "vfpd32": "VFP with 32 registers",
    "vfpv4": "VFPv4",
    "neon": "NEON",
    "idiva": "integer division",
    "armv8": "ARMv8",
    "atomics": "the ARMv8.1 atomics (LSE)",
    "lrcpc": "the ARMv8.3 loads (RCpc)",
    "asimddp": "the ARMv8.2 dot product",
    "fphp": "ARMv8.2 half precision",
    "i8mm": "int8 matrix multiplication (i8mm)",
    "sve": "SVE",
    "aes": "AES",
    "sha2": "SHA",
    "crc32": "CRC32",
    "v": "the vector extension (V)",
    "zfh": "Zfh",
    "zfa": "Zfa",
    "zba": "Zba",
    "zbb": "Zbb",
    "zbc": "Zbc",
    "zbs": "Zbs",
    "zicond": "Zicond",
}


class _Group(NamedTuple):
    """Instructions that need a feature, or else one of the additions to it."""

    feature: str | None
    patterns: tuple[str, ...]  # of 32 bits from the highest, with a dot for either
    additions: tuple[str, ...] = ()


def _group(feature: str | None, *patterns: str, additions: tuple[str, ...] = ()) -> _Group:
    return _Group(feature, patterns, additions)


# A Thumb instruction is given with its first halfword high. These are the same in both states.
_ARM_AND_THUMB_ONLY_IN_ARMV8 = (
    _group("asimddp", "111111.0 0.10.... ....1101 ........"),
    _group("armv8", "11111110 ........ ....101. ...0...."),
)
_VFP = _group(
    "vfp",
    "....110. ........ ....101. ........",
    "....1110 ........ ....101. ........",
    additions=("vfpv3", "vfpd32", "vfpv4", "armv8"),
)
_NEON_ADDITIONS = ("vfpv4", "armv8")
_ARM = (
    *_ARM_AND_THUMB_ONLY_IN_ARMV8,
    _group("neon", "1111001.", "11110100 ...0....", additions=_NEON_ADDITIONS),
    _VFP,
    _group("idiva", "....0111 00.1.... 1111.... 0001...."),
    _group(
        "armv8",
        "....0001 1....... ....11.0 1001....",  # load-acquire and store-release
        "....0001 0..0.... ....00.0 0100....",  # CRC32
    ),
)
_THUMB = (
    *_ARM_AND_THUMB_ONLY_IN_ARMV8,
    _group("neon", "111.1111", "11111001 ...0....", additions=_NEON_ADDITIONS),
    _VFP._replace(patterns=tuple(f"1110{pattern[4:]}" for pattern in _VFP.patterns)),
    _group("idiva", "11111011 10.1.... 1111.... 1111...."),
    _group(
        "armv8",
        "11101000 110..... ........ 1.......",
        "11111010 110..... 1111.... 10......",
    ),
)
_AARCH64 = (
    _group("lrcpc", "..111000 10111111 110000.."),
    _group("atomics", "..111000 ..1..... ....00..", "..001000 1.1..... .11111.."),
    _group("asimddp", "0..01110 100..... 100101..", "0..01111 10...... 1110.0.."),
    _group("i8mm", "01.01110 100..... 1010.1.."),
    _group("fphp", "...1111. 11......", "0..01110 .10..... 00...1..", "0..01111 00...... ..01.0.."),
    _group("sve", "...0010."),
    _group("aes", "01001110 00101000 01..10.."),
    _group("sha2", "01011110 000..... 0...00..", "01011110 00101000 00..10.."),
    _group("crc32", ".0011010 110..... 010....."),
)
_RISCV = (
    _group(
        "v",
        "........ ........ ........ .1010111",
        "........ ........ .000.... .0.00111",  # loads and stores, by the width of an element
        "........ ........ .101.... .0.00111",
        "........ ........ .11..... .0.00111",
        "11000010 00...... ........ .1110011",  # its length and type
    ),
    _group("zfh", "........ ........ .001.... .0.00111"),
    _group(None, "........ ........ ........ .10...11", additions=("zfh", "zfa")),
    _group(
        None,
        "........ ........ ........ .0.1.011",
        additions=("zba", "zbb", "zbc", "zbs", "zicond"),
    ),
)
_GROUPS = {"arm": _ARM, "thumb": _THUMB, "aarch64": _AARCH64, "riscv64": _RISCV}


def _matches(pattern: str, instruction: int) -> bool:
    pairs = zip(pattern.replace(" ", ""), f"{instruction:032b}", strict=False)
    return all(wanted in (".", bit) for wanted, bit in pairs)


def features_behind(code: bytes, state: str, cpu: set[str], built_for: set[str]) -> list[str]:
    """The features of which the CPU lacks one that the instruction at the start of `code` needs.

    `state` is "arm", "thumb" or another architecture's name.
    """
    if state == "thumb":
        code = code[2:4] + code[:2]
    instruction = int.from_bytes(code[:4], "little")
    for group in _GROUPS.get(state, ()):
        if not any(_matches(pattern, instruction) for pattern in group.patterns):
            continue
        if group.feature and (group.feature not in cpu or not group.additions):
            return [group.feature]
        return [name for name in group.additions if name in built_for - cpu]
    return []


def doubtful_features(program: Path, target: TargetInfo) -> set[str]:
    """Those that it was built for, and that the target is not known to have."""
    return (features_built_for(program) & _NAMES.keys()) - features_of_cpu(target)


def name_features(features: Iterable[str]) -> str:
    return " or ".join(_NAMES[name] for name in features)


def lacking_features(
    crash: Crash, target: TargetInfo, find_file: Callable[[str], Path | None]
) -> list[str]:
    """Empty for any other crash. `find_file` gives the host's copy of a mapped file."""
    is_at_instruction = crash.signal == "SIGILL" and (crash.si_code or "").startswith("ILL_")
    path = find_file(crash.mapping) if is_at_instruction and crash.mapping else None
    program = elf_file(path) if path else None
    if not program or crash.offset is None:
        return []
    state = str(program.arch)
    if state == "armv7":
        if not crash.thread or "cpsr" not in crash.thread.registers:
            return []
        state = "thumb" if crash.thread.registers["cpsr"] & THUMB_STATE else "arm"
    with program.path.open("rb") as file:
        file.seek(crash.offset)
        code = file.read(4)
    return features_behind(code, state, features_of_cpu(target), features_built_for(program.path))


def explain_illegal_instruction(
    crash: Crash, target: TargetInfo, find_file: Callable[[str], Path | None]
) -> Crash:
    """The same crash, with what the CPU lacks as its cause if that can be told."""
    features = lacking_features(crash, target, find_file)
    if not features:
        return crash
    cause = f"an instruction that needs {name_features(features)}, which this CPU lacks"
    return dataclasses.replace(crash, cause=cause)
