"""/etc/ld.so.cache, without which glibc's loader ignores the folders in /etc/ld.so.conf.

The host's ldconfig knows only the host's libraries, so it cannot write this one.
"""

import posixpath
import re
import struct
from pathlib import Path

from hilbench._subject.binary import elf_file
from hilbench._tools.debian_files import DebianFiles

_MAGIC = b"glibc-ld.so.cache1.1"
_HEADER = struct.Struct("<20sIIB19x")  # the magic, the entries, the size of the text, a byte order
_ENTRY = struct.Struct("<III12x")  # the kind, and the offsets of the name and the path
_LITTLE_ENDIAN = 2
# The kind of library that each loader takes, by Debian's name for its architecture.
_KINDS = {"armhf": 0x903, "arm64": 0xA03, "riscv64": 0x1003, "amd64": 0x303}
_ALWAYS_SEARCHED = ("/lib", "/usr/lib")


def loader_cache(files: DebianFiles, arch: str) -> bytes | None:
    """None if there is nothing to put in it."""
    paths = _libraries(files)
    if not paths or arch not in _KINDS:
        return None
    start = _HEADER.size + _ENTRY.size * len(paths)
    entries, text = b"", b""
    for name in sorted(paths, key=_order, reverse=True):
        offset = start + len(text)
        text += f"{paths[name]}\0".encode()
        name_offset = start + len(text) - len(f"{name}\0".encode())
        entries += _ENTRY.pack(_KINDS[arch], name_offset, offset)
    return _HEADER.pack(_MAGIC, len(paths), len(text), _LITTLE_ENDIAN) + entries + text


def _libraries(files: DebianFiles) -> dict[str, str]:
    """The path of each, by name. The first folder that has a name wins."""
    settings = "\n".join(map(files.text, files.matching(r"etc/ld\.so\.conf(\.d/[^/]+\.conf)?")))
    paths: dict[str, str] = {}
    for folder in (*re.findall(r"^/\S+", settings, re.MULTILINE), *_ALWAYS_SEARCHED):
        inside = re.escape(files.resolve(folder) or folder)
        for found in files.matching(rf"{inside}/(lib|ld-)[^/]*\.so[^/]*"):
            name, item = posixpath.basename(found), files.file(found)
            if name in paths or not item or not isinstance(item.content, Path):
                continue
            library = elf_file(item.content)
            if library and (library.soname or name) == name:
                paths[name] = posixpath.join(folder, name)
    return paths


def _order(name: str) -> list[tuple[bool, int]]:
    """The loader bisects. To it, a run of digits is a number, and comes after any other sign."""
    return [
        (True, int(digits)) if digits else (False, ord(sign))
        for digits, sign in re.findall(r"([0-9]+)|(.)", name)
    ]
