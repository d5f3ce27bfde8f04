"""A death by signal, and what caused it."""

import signal
from typing import NamedTuple, Self

from hilbench._probe.words import text

_CODES = {
    "SIGBUS": {1: "BUS_ADRALN", 2: "BUS_ADRERR", 3: "BUS_OBJERR"},
    "SIGSEGV": {1: "SEGV_MAPERR", 2: "SEGV_ACCERR"},
    "SIGILL": {1: "ILL_ILLOPC", 2: "ILL_ILLOPN", 4: "ILL_ILLTRP"},
    "SIGFPE": {1: "FPE_INTDIV", 3: "FPE_FLTDIV"},
}
_SENDERS = {0: "SI_USER", -6: "SI_TKILL", 128: "SI_KERNEL"}
_CAUSES = {
    "BUS_ADRALN": "a misaligned access",
    "SEGV_MAPERR": "where nothing is mapped",
    "SEGV_ACCERR": "an access that the mapping forbids",
    "ILL_ILLOPC": "an instruction that this CPU lacks",
    "ILL_ILLOPN": "an instruction that this CPU lacks",
    "FPE_INTDIV": "a division by zero",
}


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def _why_no_page(offset: int, file_size: int, is_full: bool) -> str | None:
    if 0 <= file_size <= offset:
        return "past the end of the file"
    if is_full:
        return "whose file system is full"
    return "a page that could not be read" if file_size > offset else None


class Crash(NamedTuple):
    signal: str
    si_code: str | None = None
    address: int | None = None
    mapping: str | None = None
    offset: int | None = None
    cause: str | None = None
    in_child: bool = False

    @classmethod
    def from_event(cls, number: bytes, code: bytes, address: bytes, *place: bytes) -> Self:
        name = signal_name(int(number))
        si_code = _CODES.get(name, {}).get(int(code)) or _SENDERS.get(int(code)) or text(code)
        crash = cls(name, si_code, int(address) if 0 < int(code) < 128 else None, cause=_CAUSES.get(si_code))
        if not place:
            return crash
        mapping, offset, file_size, is_full = place
        if si_code == "BUS_ADRERR":
            crash = crash._replace(cause=_why_no_page(int(offset), int(file_size), is_full == b"1"))
        return crash._replace(mapping=text(mapping), offset=int(offset))

    def __str__(self) -> str:
        words = self.signal
        if self.mapping:
            words += f" at offset {self.offset:#x} of {self.mapping.rsplit('/', 1)[-1].removesuffix(' (deleted)')}"
        elif self.address is not None:
            words += f" at address {self.address:#x}"
        words += f", {self.cause}" if self.cause else ""
        words += f" ({self.si_code})" if self.si_code else ""
        return words + (" in a child process" if self.in_child else "")
