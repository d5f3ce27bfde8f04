"""Python regular expressions, rewritten in the POSIX syntax that the probe's C library matches.

`ready` and `ignore` are matched on the target, because asking the host about each line would put
the link into every timing. Python's own parser reads the pattern, so it means there what it means
here, with `re.ASCII`.
"""

import functools
import re
import sys
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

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
_MATCHES_NOTHING = "$a"
_SURROGATES = range(0xD800, 0xE000)
_LOOKS_AHEAD = 1  # the direction of an assertion


class _Translation(NamedTuple):
    """A part of a pattern, in POSIX syntax."""

    posix: str
    size: int  # characters to match, with its repeats written out


@functools.cache
def to_posix(pattern: str) -> tuple[str, ...]:
    """What a line must match and, for a pattern that begins with `^(?!...)`, what it must not.

    Raises ValueError.
    """
    try:
        tree = _parser.parse(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    flags = tree.state.flags & re.IGNORECASE
    parts = [_sequence(nodes, flags) for nodes in _split_off_exception(list(tree))]
    if any(part.size > _LARGEST for part in parts):
        raise ValueError(
            f"the pattern is longer than the limit of {_LARGEST} characters,"
            " with its repeats written out"
        )
    return tuple(part.posix or "^" for part in parts)


def _split_off_exception(nodes: list[Any]) -> list[list[Any]]:
    """Makes `^(?!A)B` into `^B` and `^A`. Any other pattern stays whole."""
    if len(nodes) < 2:
        return [nodes]
    anchor, (operator, value), *rest = nodes
    if str(anchor[1]) != "AT_BEGINNING" or operator is not _parser.ASSERT_NOT:
        return [nodes]
    direction, unwanted = value
    if direction != _LOOKS_AHEAD:
        return [nodes]
    return [[anchor, *rest], [anchor, *unwanted]]


def _sequence(nodes: Any, flags: int) -> _Translation:
    parts = [_node(operator, value, flags) for operator, value in nodes]
    return _Translation("".join(part.posix for part in parts), sum(part.size for part in parts))


def _node(operator: Any, value: Any, flags: int) -> _Translation:
    match str(operator):
        case "LITERAL" if not flags & re.IGNORECASE:
            return _Translation(_literal(chr(value)), 1)
        case "LITERAL" | "NOT_LITERAL" | "IN" | "ANY":
            return _Translation(_one_of((operator, value), flags), 1)
        case "AT" if str(value) in _ANCHORS:
            return _Translation(_ANCHORS[str(value)], 1)
        case "BRANCH":
            options = [_sequence(option, flags) for option in value[1]]
            posix = "|".join(option.posix for option in options)
            return _Translation(f"({posix})", sum(option.size for option in options))
        case "SUBPATTERN":
            _, added, removed, inner = value
            return _sequence(inner, (flags | added) & ~removed)
        case "MAX_REPEAT" | "MIN_REPEAT":  # laziness changes what is matched, never whether
            least, most, inner = value
            return _repeat(_sequence(inner, flags), least, most)
    raise ValueError(
        "the target cannot match back-references, atomic groups, \\B, or look-around other than"
        " a leading ^(?!...)"
    )


def _repeat(inner: _Translation, least: int, most: int) -> _Translation:
    is_endless = most is _parser.MAXREPEAT
    copies = least if is_endless else most
    if copies > _MOST_REPEATS:
        raise ValueError(f"a repeat count is past the limit of {_MOST_REPEATS}; use + or *")
    size = inner.size * max(copies, 1)
    if most == 0:
        return _Translation("", size)
    bounds = f"{least}," if is_endless else f"{least},{most}"
    return _Translation(f"({inner.posix}){{{bounds}}}", size)


def _literal(character: str) -> str:
    if character == "\0" or ord(character) in _SURROGATES:
        return "\ufffd"  # what the probe makes of a NUL or an invalid byte
    return "\\" + character if character in r"\.[]()*+?{}|^$" else character


@functools.cache
def _every_character() -> str:
    return "".join(map(chr, range(1, sys.maxunicode + 1)))


def _one_of(node: Any, flags: int) -> str:
    """Asks Python which characters the node takes, so as not to know its classes and cases."""
    state = _parser.State()
    state.flags = flags & re.IGNORECASE | re.ASCII | re.DOTALL
    run = (_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, _parser.SubPattern(state, [node])))
    matcher = _compiler.compile(_parser.SubPattern(state, [run]))
    # Characters that mean something inside brackets are offered beside them.
    options = [_literal(character) for character in _BRACKET_SYNTAX if matcher.match(character)]
    ranges = ""
    for span in matcher.finditer(_every_character()):
        first, last = span.start() + 1, span.end()  # code points; the text begins at 1
        while first <= last and chr(first) in _BRACKET_SYNTAX:
            first += 1
        while first <= last and chr(last) in _BRACKET_SYNTAX:
            last -= 1
        if first <= last:
            ranges += _range_end(first) + "-" + _range_end(last)
    if ranges:
        options.append(f"[{ranges}]")
    return f"({'|'.join(options) or _MATCHES_NOTHING})"


def _range_end(code: int) -> str:
    return chr(_SURROGATES.stop if code in _SURROGATES else code)
