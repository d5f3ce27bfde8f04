"""A unit's abbreviations, each decoded when an entry first uses it."""

import re
from typing import Any

from elftools.dwarf.abbrevtable import AbbrevDecl

from hilbench._symbols.cursor import Cursor, DamagedError

_MAX_ABBREVIATIONS = 50_000
_NUMBER = rb"[\x80-\xff]{0,9}[\0-\x7f]"
# A code, a tag, a flag, and up to 200 attributes. The form implicit_const has a value.
_DECLARATION = re.compile(
    rb"(?!\0)N(N[\0\1](?:(?!\0)N(?:\x21N|N)){0,200}+\0\0)".replace(b"N", _NUMBER)
)


class Abbreviations:
    """Stands in for pyelftools' AbbrevTable, which decodes all of them at once."""

    def __init__(self, structs: Any, content: bytes, offset: int) -> None:
        self._structs, self._content, self._position = structs, content, offset
        self._raw: dict[int, bytes] = {}
        self._decoded: dict[int, AbbrevDecl] = {}

    def raw(self, code: int) -> bytes:
        """From the tag on."""
        while code not in self._raw:
            found = _DECLARATION.match(self._content, self._position)
            if found is None or len(self._raw) == _MAX_ABBREVIATIONS:
                raise DamagedError("an entry has no abbreviation")
            self._raw[Cursor(self._content, self._position).uleb()] = found[1]
            self._position = found.end()
        return self._raw[code]

    def get_abbrev(self, code: int) -> AbbrevDecl:
        if code not in self._decoded:
            declaration = self._structs.Dwarf_abbrev_declaration.parse(self.raw(code))
            self._decoded[code] = AbbrevDecl(code, declaration)
        return self._decoded[code]
