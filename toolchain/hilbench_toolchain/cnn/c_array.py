"""A .pcnn file as a C header, for a program or a firmware that has its model built in."""

import re

from hilbench_toolchain.cnn.inspect import Contents, End

_ROW = 16  # bytes on a line


def c_name(stem: str) -> str:
    """The prefix of the names in the header STEM.h."""
    name = re.sub(r"[^a-z0-9]+", "_", stem.lower()).strip("_")
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def write_header(name: str, model: bytes, contents: Contents) -> str:
    prefix = name.upper()
    rows = (model[at : at + _ROW] for at in range(0, len(model), _ROW))
    lines = [
        "/* A model for pico-cnn, written by `clawtool export cnn`. Include it in one file. */",
        f"#ifndef {prefix}_PCNN_H",
        f"#define {prefix}_PCNN_H",
        "",
        f"#define {prefix}_ARENA_SIZE {contents.arena}",
        "",
        "/* A real value is (level - zero point) * scale. */",
        *_end_macros(f"{prefix}_INPUT", contents.input),
        *_end_macros(f"{prefix}_OUTPUT", contents.output),
        "",
        "#ifdef __cplusplus",
        "alignas(16)",
        "#else",
        "_Alignas(16)",
        "#endif",
        f"static const unsigned char {name}_pcnn[{len(model)}] = {{",
        *("    " + ",".join(f"0x{byte:02x}" for byte in row) + "," for row in rows),
        "};",
        "",
        "#endif",
    ]
    return "\n".join(lines) + "\n"


def _end_macros(prefix: str, end: End) -> list[str]:
    return [
        f"#define {prefix}_SIZE {end.size} /* {'x'.join(map(str, end.shape))} */",
        f"#define {prefix}_SCALE {end.scale:.8e}f",
        f"#define {prefix}_ZERO_POINT ({end.zero})",
    ]
