"""The optional parts of an instruction set that a target has, and that a program was built for.

Each has the name that /proc/cpuinfo gives it, but for "armv8".

A program's attributes cover every object that was linked in, even a routine that it picks only
after asking the CPU. So they say what it may use, and never what it needs.
"""

import contextlib
import itertools
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import AttributesSection

from hilbench._record.target_info import TargetInfo
from hilbench_base.riscv_isa import extensions

_MOST_ATTRIBUTES = 200
_PUBLIC_VENDORS = ("aeabi", "riscv")
# By the tag of an ARM attribute: the values that imply each feature.
_ARM_ATTRIBUTES: dict[str, dict[str, Container[int]]] = {
    "TAG_CPU_ARCH": {"armv8": (14, 15, 18, 19, 20, 22), "idiva": (14, 15, 18, 19, 20, 22)},
    "TAG_FP_ARCH": {
        "vfp": range(1, 9),
        "vfpv3": range(3, 9),
        "vfpd32": (3, 5, 7),
        "vfpv4": range(5, 9),
        "armv8": (7, 8),
    },
    "TAG_ADVANCED_SIMD_ARCH": {"neon": range(1, 5), "vfpv4": range(2, 5), "armv8": (3, 4)},
    "TAG_DIV_USE": {"idiva": (2,)},
}
# What a 64-bit core has for ARMv7 programs, by what it has for its own. A 64-bit kernel names these
# only to a process with the 32-bit personality.
_IMPLIED_BY_AARCH64 = {"fp": ("vfp", "vfpv3", "vfpd32", "vfpv4"), "asimd": ("neon",)}


def features_of_cpu(target: TargetInfo) -> set[str]:
    features = set(target.cpu_features)
    if target.kernel_arch == "aarch64":
        features |= {"armv8", "idiva"}
        for own, implied in _IMPLIED_BY_AARCH64.items():
            features.update(implied if own in features else ())
    if features & {"crc32", "aes"}:
        features.add("armv8")
    if "neon" in features:  # which old kernels leave unsaid
        features.add("vfpd32")
    return features


def features_built_for(path: Path) -> set[str]:
    """Empty for a script, for a file with no attributes and for one whose are damaged."""
    features: set[str] = set()
    # pyelftools fails in many ways on a damaged section.
    with contextlib.suppress(ELFError, OSError, ValueError, OverflowError, KeyError, TypeError):
        for tag, value in _attributes(path):
            if tag == "TAG_ARCH":
                features.update(extensions(value))
            implied = _ARM_ATTRIBUTES.get(tag, {})
            features.update(name for name, values in implied.items() if value in values)
    if any(name.startswith("zve") for name in features):  # a part of the vector extension
        features.add("v")
    return features


def _attributes(path: Path) -> Iterator[tuple[str, Any]]:
    """Those of the whole file, which come first. Each walk is bounded, as pyelftools' are not."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        section = elf.get_section_by_name(".ARM.attributes")
        section = section or elf.get_section_by_name(".riscv.attributes")
        if not isinstance(section, AttributesSection):
            return
        for vendor in itertools.islice(section.iter_subsections(), 1):
            if vendor["vendor_name"] not in _PUBLIC_VENDORS:
                return
            for scope in itertools.islice(vendor.iter_subsubsections(), 1):
                for attribute in itertools.islice(scope.iter_attributes(), _MOST_ATTRIBUTES):
                    yield attribute.tag, attribute.value
