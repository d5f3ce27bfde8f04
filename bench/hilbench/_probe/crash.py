"""A death by signal, and what caused it."""

import signal
from dataclasses import replace

from hilbench._crash import Crash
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


def crash_from_event(number: bytes, code: bytes, address: bytes, *place: bytes) -> Crash:
    name = signal_name(int(number))
    si_code = _CODES.get(name, {}).get(int(code)) or _SENDERS.get(int(code)) or text(code)
    crash = Crash(name, si_code, int(address) if 0 < int(code) < 128 else None, cause=_CAUSES.get(si_code))
    if not place:
        return crash
    mapping, offset, file_size, is_full = place
    if si_code == "BUS_ADRERR":
        crash = replace(crash, cause=_why_no_page(int(offset), int(file_size), is_full == b"1"))
    return replace(crash, mapping=text(mapping), offset=int(offset))
