"""A program or library: its names, its lines and its unwind tables, each read when first needed."""

import posixpath
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from hilbench._record.backtrace import Frame
from hilbench._symbols.cfi import CallFrames
from hilbench._symbols.cursor import DamagedError
from hilbench._symbols.debug_files import DebugFiles
from hilbench._symbols.dwarf.info import Dwarf
from hilbench._symbols.dwarf.unit import Position
from hilbench._symbols.ehabi import ExceptionTables
from hilbench._symbols.elf import Elf
from hilbench._symbols.names import function_name, printable
from hilbench._symbols.rules import Rule
from hilbench._symbols.symbol_table import Symbol, SymbolTable

_Result = TypeVar("_Result")


class Module:
    """One file in a process. Addresses are the file's own. Damage gives a note, never an error."""

    def __init__(self, path: str, elf: Elf | None, files: DebugFiles, trouble: str = "") -> None:
        """`trouble` says why there is no `elf`."""
        self._path = path.removesuffix(" (deleted)")
        self.name = printable(posixpath.basename(self._path))
        self.elf = elf
        self._files = files
        self._notes = [f"{self.name} could not be read: {trouble}."] if trouble else []
        self._symbols: dict[int, Symbol | None] = {}
        self._frames: dict[int, list[Frame]] = {}

    def notes(self) -> list[str]:
        """Why its frames lack names or lines."""
        advice = []
        if self.elf and self.elf.path and not self._described_by(".debug_info"):
            has_names = self._table is not None and self._table.is_full
            lack = "no debug information" if has_names else "no symbols"
            gap = "files and lines" if has_names else "functions and lines"
            advice.append(
                f"{self.name} has {lack}. For its {gap}, name an unstripped copy that was built "
                "with -g in `symbols:`, or add its debug package to the subject's root."
            )
        return [printable(note) for note in self._notes] + advice

    def symbol_at(self, address: int) -> Symbol | None:
        if address not in self._symbols:
            self._symbols[address] = self._table.at(address) if self._table else None
        return self._symbols[address]

    def function_at(self, address: int) -> Frame:
        if symbol := self.symbol_at(address):
            return Frame(address, self.name, function_name(symbol.name))
        return Frame(self.start_in_tables(address) or address, self.name)

    def frames_at(self, address: int) -> list[Frame]:
        if address not in self._frames:
            self._frames[address] = self._read_frames(address)
        return self._frames[address]

    def _read_frames(self, address: int) -> list[Frame]:
        dwarf, symbol = self._dwarf, self.symbol_at(address)
        found = dwarf and self._guarded("debug information", lambda: dwarf.positions(address))
        *inlined, outer = found or [Position(None, None, None)]
        # GCC's DWARF has only the last part of the name of a C++ function that is not exported.
        is_whole = outer.function and outer.function.startswith("_Z")
        if symbol and not is_whole and (symbol.name.startswith("_Z") or not outer.function):
            outer = outer._replace(function=symbol.name)
        return [
            Frame(
                address,
                self.name,
                function_name(position.function) if position.function else None,
                printable(position.file) if position.file else None,
                position.line,
                is_inlined=index < len(inlined),
            )
            for index, position in enumerate([*inlined, outer])
        ]

    def exact_rule(self, address: int) -> Rule | None:
        """From call frame information, which holds at every instruction."""
        for table in self._call_frames:
            if rule := self._guarded("unwind tables", lambda: table.rule_at(address)):  # noqa: B023
                return rule
        return None

    def rule_at_call(self, address: int) -> Rule | None:
        """From ARM's exception tables."""
        tables = self._exception_tables
        return self._guarded("unwind tables", lambda: tables.rule_at(address)) if tables else None

    def start_in_tables(self, address: int) -> int | None:
        """Where the unwind tables' entry for an address begins."""
        for table in self._call_frames:
            if entry := self._guarded("unwind tables", lambda: table.entry_at(address)):  # noqa: B023
                return entry.start
        return self._exception_tables.start_of(address) if self._exception_tables else None

    @cached_property
    def _debug_file(self) -> Elf | None:
        elf = self.elf
        if elf is None or elf.path is None or elf.section(".debug_info"):
            return None
        find = self._files.debug_file
        return self._guarded("debug file", lambda: find(elf, self._path, self._notes))

    def _described_by(self, section: str) -> Elf | None:
        """The file that has this section, if either does."""
        if self.elf and self.elf.section(section):
            return self.elf
        return self._debug_file if self._debug_file and self._debug_file.section(section) else None

    @cached_property
    def _table(self) -> SymbolTable | None:
        for elf in (self._described_by(".symtab"), self.elf):
            if elf and (table := self._guarded("symbol table", lambda: SymbolTable(elf))):  # noqa: B023
                return table
        return None

    @cached_property
    def _dwarf(self) -> Dwarf | None:
        elf = self._described_by(".debug_info")
        if elf is None:
            return None
        supplement = self._guarded("debug file", lambda: self._files.supplement(elf))
        if supplement is None and elf.section(".gnu_debugaltlink"):
            self._notes.append(
                f"The debug information of {self.name} needs a file that dwz made, which was not "
                "found. Name its folder in `symbols:`."
            )
        return self._guarded("debug information", lambda: Dwarf(elf, supplement))

    @cached_property
    def _call_frames(self) -> list[CallFrames]:
        tables = []
        if elf := self.elf:
            tables.append(self._guarded("unwind tables", lambda: CallFrames.from_eh_frame(elf)))
        if debug := self._described_by(".debug_frame"):
            read = CallFrames.from_debug_frame
            tables.append(self._guarded("debug information", lambda: read(debug)))
        return [table for table in tables if table]

    @cached_property
    def _exception_tables(self) -> ExceptionTables | None:
        elf = self.elf
        return self._guarded("unwind tables", lambda: ExceptionTables(elf)) if elf else None

    def _guarded(self, part: str, read: Callable[[], _Result]) -> _Result | None:
        try:
            return read()
        except Exception as error:  # pyelftools raises many kinds
            opening = f"The {part} of {self.name} could not be read in full"
            if not any(note.startswith(opening) for note in self._notes):
                reason = error if isinstance(error, DamagedError) else "it is damaged"
                self._notes.append(f"{opening}: {reason}.")
            return None
