"""Names a crash's signal and `si_code`, and says what caused it."""

import signal
from typing import Any

from hilbench._record.crash import Crash


def _numbered(prefix: str, names: str) -> dict[int, str]:
    return {code: prefix + name for code, name in enumerate(names.split(), 1)}


# As Linux's asm-generic/siginfo.h numbers them.
_CODES = {
    "SIGBUS": _numbered("BUS_", "ADRALN ADRERR OBJERR MCEERR_AR MCEERR_AO"),
    "SIGSEGV": _numbered(
        "SEGV_", "MAPERR ACCERR BNDERR PKUERR ACCADI ADIDERR ADIPERR MTEAERR MTESERR CPERR"
    ),
    "SIGILL": _numbered("ILL_", "ILLOPC ILLOPN ILLADR ILLTRP PRVOPC PRVREG COPROC BADSTK BADIADDR"),
    "SIGFPE": _numbered("FPE_", "INTDIV INTOVF FLTDIV FLTOVF FLTUND FLTRES FLTINV FLTSUB")
    | {14: "FPE_FLTUNK", 15: "FPE_CONDTRAP"},
    "SIGTRAP": _numbered("TRAP_", "BRKPT TRACE BRANCH HWBKPT UNK PERF"),
    "SIGSYS": _numbered("SYS_", "SECCOMP USER_DISPATCH"),
    "SIGIO": _numbered("POLL_", "IN OUT MSG ERR PRI HUP"),
}
_SI_KERNEL = 128  # the codes between 0 and this one come with an address
_SENDERS = {
    _SI_KERNEL: "SI_KERNEL",
    0: "SI_USER",
    -1: "SI_QUEUE",
    -2: "SI_TIMER",
    -3: "SI_MESGQ",
    -4: "SI_ASYNCIO",
    -5: "SI_SIGIO",
    -6: "SI_TKILL",
    -7: "SI_DETHREAD",
    -60: "SI_ASYNCNL",
}
_CAUSES = {
    "BUS_ADRALN": "a misaligned access",
    "BUS_MCEERR_AR": "a hardware memory error",
    "BUS_MCEERR_AO": "a hardware memory error",
    "SEGV_MAPERR": "where nothing is mapped",
    "SEGV_ACCERR": "an access that the mapping forbids",
    "ILL_ILLOPC": "an instruction that this CPU lacks",
    "ILL_ILLOPN": "an instruction that this CPU lacks",
    "ILL_PRVOPC": "a privileged instruction",
    "FPE_INTDIV": "a division by zero",
    "FPE_FLTDIV": "a division by zero",
    "TRAP_BRKPT": "a breakpoint or trap instruction",
    "SYS_SECCOMP": "a system call that its own filter forbids",
}


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def _why_no_page(offset: int, file_size: int, is_full: bool) -> str | None:
    if 0 <= file_size <= offset:
        return "past the end of the file"
    if is_full:
        return "whose file system is full"
    return "a page that could not be read" if file_size > offset else None


def crash_from_event(event: dict[str, Any]) -> Crash:
    """The record's form of a `crash` event."""
    name = signal_name(event["signal"])
    code = event["code"]
    if not event["has_code"]:
        return Crash(name, in_child=event["in_child"])
    si_code = _CODES.get(name, {}).get(code) or _SENDERS.get(code) or f"si_code {code}"
    address = event["address"] % (1 << 64)  # it is sent as a signed number
    is_mapped = event["offset"] >= 0
    cause = _CAUSES.get(si_code)
    if is_mapped and si_code == "BUS_ADRERR":
        cause = _why_no_page(event["offset"], event["file_size"], event["is_full"])
    return Crash(
        name,
        si_code,
        address=address if 0 < code < _SI_KERNEL else None,
        mapping=event["mapping"] if is_mapped else None,
        offset=event["offset"] if is_mapped else None,
        cause=cause,
        in_child=event["in_child"],
        in_thread=event["in_thread"],
        handler_exit_code=event["handler_exit_code"] if event["handler_exit_code"] >= 0 else None,
    )
