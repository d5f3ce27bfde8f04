"""Names from a file, made fit to read: demangled, printable and of bounded length."""

import ctypes
import re
import sys
from functools import cache, lru_cache

from hilbench_base.errors import BenchError
from hilbench_base.processes import run_program

MAX_NAME = 1000  # characters
MAX_MANGLED_NAME = 4096
# Each reference to an earlier part of a C++ name can double its length. A name with more than
# this many is demangled in a process that can be stopped.
_SAFE_REFERENCES = 12
_REFERENCE = re.compile(r"[ST][0-9A-Z]*_")
_DEADLINE = 5  # seconds
_DEMANGLER = f"""
import ctypes, resource, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
demangle = ctypes.CDLL("libstdc++.so.6").__cxa_demangle
demangle.restype = ctypes.c_char_p
sys.stdout.buffer.write((demangle(sys.argv[1].encode(), None, None, None) or b"")[:{MAX_NAME + 1}])
"""
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}( \[clone .*)?$")
_RUST_ESCAPE = re.compile(r"\$(SP|BP|RF|LT|GT|LP|RP|C|u[2-7][0-9a-f])\$")
_RUST_SIGNS = {
    "SP": "@",
    "BP": "*",
    "RF": "&",
    "LT": "<",
    "GT": ">",
    "LP": "(",
    "RP": ")",
    "C": ",",
}


def text_at(strings: bytes, offset: int = 0) -> str:
    """A string of a file, which need be neither UTF-8 nor short."""
    return strings[offset : offset + MAX_MANGLED_NAME].partition(b"\0")[0].decode(errors="replace")


def printable(text: str) -> str:
    if len(text) > MAX_NAME:
        text = text[: MAX_NAME - 1] + "…"
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)


@lru_cache(maxsize=4096)
def function_name(symbol: str) -> str:
    """A C++ name, or a Rust one in the legacy scheme, as its source has it. Others stay."""
    if symbol.startswith("_Z") and symbol.isascii() and len(symbol) < MAX_MANGLED_NAME:
        symbol = _demangle(symbol) or symbol
        if _RUST_HASH.search(symbol):
            symbol = re.sub(r"(^|::)_\$", r"\1$", _RUST_HASH.sub("", symbol)).replace("..", "::")
            symbol = _RUST_ESCAPE.sub(_rust_sign, symbol)
    return printable(symbol)


def _rust_sign(escape: re.Match[str]) -> str:
    return _RUST_SIGNS.get(escape[1]) or chr(int(escape[1][1:], 16))


def _demangle(symbol: str) -> str:
    library = _cpp_library()
    if library is None:
        return ""
    if len(_REFERENCE.findall(symbol)) > _SAFE_REFERENCES:
        command = [sys.executable, "-I", "-S", "-c", _DEMANGLER, symbol]
        try:
            return run_program(command, _DEADLINE, name="the demangler").stdout
        except BenchError:
            return ""
    demangle = library["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    pointer = ctypes.c_void_p(demangle(symbol.encode(), None, None, None))
    if not pointer:
        return ""
    name = ctypes.string_at(pointer)
    library.free(pointer)
    return name.decode(errors="replace")


@cache
def _cpp_library() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return None
