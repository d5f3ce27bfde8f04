"""One unit's line table."""

import posixpath
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hilbench._symbols.cursor import Cursor, DamagedError
from hilbench._symbols.dwarf.scopes import form_sizes, skip_form
from hilbench._symbols.names import text_at

_MAX_SIZE = 8 << 20  # bytes
_MAX_FILES = 100_000
_MAX_LINE = 1 << 31
_PATH, _FOLDER = 1, 2  # DW_LNCT_*
_STRING, _UDATA = 0x08, 0x0F  # DW_FORM_*
_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE = range(5)
_NEGATE_STATEMENT, _CONST_ADD_PC, _FIXED_ADVANCE_PC = 6, 8, 9
_END_SEQUENCE, _SET_ADDRESS = b"\x01", b"\x02"


class _Row(NamedTuple):
    """The line of the instructions from an address on. Line 0 ends them."""

    address: int
    line: int
    file: int


class LineTable:
    """The files and lines of a unit, of DWARF 2 to 5."""

    def __init__(self, content: bytes, offset: int, strings: Mapping[int, bytes]) -> None:
        """`strings` has each section of strings, by the form that points into it."""
        cursor = Cursor(content, offset)
        size, self._offset_size = cursor.initial_length()
        if size > _MAX_SIZE:
            raise DamagedError(f"a line table has more than {_MAX_SIZE >> 20} MiB")
        table = Cursor(cursor.take(size))
        version = table.unsigned(2)
        if not 2 <= version <= 5:
            raise DamagedError("a line table has an unknown version")
        table.take(2 if version == 5 else 0)
        header = Cursor(table.take(table.unsigned(self._offset_size)))
        self._step = header.unsigned(1)
        header.take(1 if version >= 4 else 0)
        self._starts_as_statement = bool(header.unsigned(1))
        self._line_base, self._line_range = header.signed(1), header.unsigned(1)
        self._operand_counts = b"\0" + header.take(header.unsigned(1) - 1)
        if version == 5:
            self._folders = [name for name, _ in self._entries(header, strings)]
            self._files = list(self._entries(header, strings))
        else:
            self._folders = ["", *(text_at(name) for name in iter(header.string, b""))]
            self._files = [("", 0)]
            while name := header.string():
                self._files.append((text_at(name), header.uleb()))
                header.uleb(), header.uleb()  # its time and size
        self._rows = sorted(self._run(table), key=lambda row: (row.address, bool(row.line)))

    def at(self, address: int) -> tuple[str | None, int | None]:
        after = bisect_right(self._rows, address, key=lambda row: row.address)
        row = self._rows[after - 1] if after else None
        return (self.file(row.file), row.line) if row and row.line else (None, None)

    def file(self, number: int) -> str | None:
        """As the compiler was given it, so relative to the folder in which that ran."""
        if not 0 <= number < len(self._files):
            raise DamagedError("a line has no file")
        name, folder = self._files[number]
        return posixpath.join(self._folders[folder] if folder else "", name) or None

    def _entries(self, header: Cursor, strings: Mapping[int, bytes]) -> Iterator[tuple[str, int]]:
        """DWARF 5's folders or files: each one's name, and the number of its folder."""
        fields = [(header.uleb(), header.uleb()) for _ in range(header.unsigned(1))]
        sizes, count = form_sizes(0, self._offset_size), header.uleb()
        if count > min(_MAX_FILES, len(header.content) // max(len(fields), 1)):
            raise DamagedError("a line table has too many files")
        for _ in range(count):
            name, folder = "", 0
            for kind, form in fields:
                if (kind, form) == (_PATH, _STRING):
                    name = text_at(header.string())
                elif kind == _PATH and form in strings:
                    name = text_at(strings[form], header.unsigned(self._offset_size))
                elif kind == _FOLDER:
                    folder = header.uleb() if form == _UDATA else header.unsigned(sizes[form])
                else:
                    skip_form(form, header, sizes)
            yield name, folder

    def _run(self, program: Cursor) -> Iterator[_Row]:
        while not program.is_at_end:
            rows = self._sequence(program)
            if rows[0].address:  # at 0, the linker dropped the function
                yield from (row for row in rows if row.address < rows[-1].address)
                yield rows[-1]

    def _sequence(self, program: Cursor) -> list[_Row]:
        rows: list[_Row] = []
        address, line, file, is_statement = 0, 1, 1, self._starts_as_statement
        first_special, last_statement = len(self._operand_counts), None
        while True:
            code = program.byte()
            if code >= first_special:
                steps, lines = divmod(code - first_special, self._line_range)
                address, line = address + steps * self._step, line + self._line_base + lines
            elif code == _EXTENDED:
                operation = program.take(program.uleb())
                if operation == _END_SEQUENCE:
                    return [*rows, _Row(address, 0, 0)]
                if operation.startswith(_SET_ADDRESS):
                    address = int.from_bytes(operation[1:9], "little")
            elif code == _ADVANCE_PC:
                address += program.uleb() * self._step
            elif code == _ADVANCE_LINE:
                line += program.sleb()
            elif code == _SET_FILE:
                file = program.uleb()
            elif code == _NEGATE_STATEMENT:
                is_statement = not is_statement
            elif code == _CONST_ADD_PC:
                address += (255 - first_special) // self._line_range * self._step
            elif code == _FIXED_ADVANCE_PC:
                address += program.unsigned(2)
            else:
                for _ in range(self._operand_counts[code]):
                    program.uleb()
            # As gdb does: line 0 is passed over, and of the lines at one address, the last that
            # begins a statement is shown.
            adds_row = (code >= first_special or code == _COPY) and 0 < line < _MAX_LINE
            if adds_row and (is_statement or address != last_statement):
                if rows and rows[-1].address == address:
                    rows.pop()
                rows.append(_Row(address, line, file))
                last_statement = address if is_statement else None
