"""Python regular expressions, rewritten in the POSIX syntax that the probe's C library matches.

`ready` and `ignore` are matched on the target, because asking the host about each line would put the link into
every timing. Python's own parser reads the pattern, so it means there what it means here, with `re.ASCII`.
"""

import functools
import re
import sys
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

_MOST_REPEATS = 255  # POSIX's RE_DUP_MAX
_LARGEST = 4096  # characters to match once repeats are written out, which the probe does
_ANCHORS = {
    "AT_BEGINNING": "^",
    "AT_BEGINNING_STRING": "^",
    "AT_END": "$",
    "AT_END_STRING": "$",
    "AT_BOUNDARY": r"\b",  # musl's also matches at both ends of a line, and knows Unicode's letters
}
_BRACKET_SYNTAX = "-[]^"


@functools.cache
def to_posix(pattern: str) -> tuple[str, ...]:
    """What a line must match and, for a pattern that begins with `^(?!...)`, what it must not. Raises ValueError."""
    try:
        tree = _parser.parse(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    flags = tree.state.flags & re.IGNORECASE
    nodes, exception = list(tree), []
    if len(nodes) > 1 and str(nodes[0][1]) == "AT_BEGINNING" and nodes[1][0] is _parser.ASSERT_NOT:
        direction, unwanted = nodes[1][1]
        if direction == 1:
            exception = [[nodes[0], *unwanted]]
            del nodes[1]
    results = [_sequence(part, flags) for part in (nodes, *exception)]
    if any(size > _LARGEST for _, size in results):
        raise ValueError(
            f"the pattern is longer than the limit of {_LARGEST} characters, with its repeats written out"
        )
    return tuple(posix or "^" for posix, _ in results)


def _sequence(nodes: Any, flags: int) -> tuple[str, int]:
    parts = [_node(operator, value, flags) for operator, value in nodes]
    return "".join(posix for posix, _ in parts), sum(size for _, size in parts)


def _node(operator: Any, value: Any, flags: int) -> tuple[str, int]:
    match str(operator):
        case "LITERAL" if not flags & re.IGNORECASE:
            return _literal(chr(value)), 1
        case "LITERAL" | "NOT_LITERAL" | "IN" | "ANY":
            return _one_of((operator, value), flags), 1
        case "AT" if str(value) in _ANCHORS:
            return _ANCHORS[str(value)], 1
        case "BRANCH":
            options = [_sequence(option, flags) for option in value[1]]
            return f"({'|'.join(posix for posix, _ in options)})", sum(size for _, size in options)
        case "SUBPATTERN":
            _, added, removed, inner = value
            return _sequence(inner, (flags | added) & ~removed)
        case "MAX_REPEAT" | "MIN_REPEAT":  # laziness changes what is matched, never whether
            least, most, inner = value
            posix, size = _sequence(inner, flags)
            endless = most is _parser.MAXREPEAT
            if (times := least if endless else most) > _MOST_REPEATS:
                raise ValueError(f"a repeat count is past the limit of {_MOST_REPEATS}; use + or *")
            return (f"({posix}){{{least},{'' if endless else most}}}" if most else ""), size * max(
                times, 1
            )
    raise ValueError(
        "the target cannot match back-references, atomic groups, \\B, or look-around other than a leading ^(?!...)"
    )


def _literal(character: str) -> str:
    if character == "\0" or "\ud800" <= character <= "\udfff":
        return "\ufffd"  # what the probe makes of a NUL or an invalid byte
    return "\\" + character if character in r"\.[]()*+?{}|^$" else character


@functools.cache
def _every_character() -> str:
    return "".join(map(chr, range(1, sys.maxunicode + 1)))


def _one_of(node: Any, flags: int) -> str:
    """Asks Python which characters the node takes, instead of knowing its classes and case rules."""
    state = _parser.State()
    state.flags = flags & re.IGNORECASE | re.ASCII | re.DOTALL
    run = (_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, _parser.SubPattern(state, [node])))
    matcher = _compiler.compile(_parser.SubPattern(state, [run]))
    # Characters that mean something inside brackets are offered beside them.
    options = [_literal(character) for character in _BRACKET_SYNTAX if matcher.match(character)]
    ranges = ""
    for found in matcher.finditer(_every_character()):
        first, last = found.start() + 1, found.end()
        while first <= last and chr(first) in _BRACKET_SYNTAX:
            first += 1
        while first <= last and chr(last) in _BRACKET_SYNTAX:
            last -= 1
        if first <= last:
            ranges += _range_end(first) + "-" + _range_end(last)
    return f"({'|'.join(options + [f'[{ranges}]'] * bool(ranges)) or '$a'})"


def _range_end(code: int) -> str:
    return chr(0xE000 if 0xD800 <= code <= 0xDFFF else code)
