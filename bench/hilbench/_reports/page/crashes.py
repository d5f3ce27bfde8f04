"""A scenario's crashes or its hang, with their backtraces."""

from collections.abc import Iterator

from hilbench._record.backtrace import Backtrace, Thread
from hilbench._record.crash import Crash
from hilbench._record.details import Details
from hilbench._reports import backtraces
from hilbench._reports.page.tiles import MOST_ROWS, Call, Calls, Table

_MOST_THREAD_GROUPS = 24
_MOST_WITH_REGISTERS = 4  # of a hang's groups, so that a pool of threads does not fill pages


def _location(crash: Crash, rules: int) -> str | None:
    if crash.in_thread:
        return "a thread of a child process" if crash.in_child else "a thread"
    if crash.in_child and rules == 1:  # which did not tell the two apart
        return "a child process or a thread"
    if crash.in_child:
        return "a child process"
    return None


def _fields(crash: Crash, rules: int) -> dict[str, str | None]:
    exit_code = crash.handler_exit_code
    return {
        "Signal": crash.signal,
        "si_code": crash.si_code,
        "Address": None if crash.address is None else f"{crash.address:#x}",
        "Mapping": crash.mapping,
        "Offset": None if crash.offset is None else f"{crash.offset:#x}",
        "Cause": crash.cause,
        "In": _location(crash, rules),
        "Handler": None if exit_code is None else f"caught the signal, and exited with {exit_code}",
    }


def _calls(backtrace: Backtrace) -> Iterator[Call]:
    for row in backtraces.rows(backtrace):
        if row.number is None:
            yield Call("", f"… {row.remark}")
            continue
        frame = backtrace.frames[row.number]
        source = frame.source or ""
        yield Call(str(row.number), frame.function or "", frame.is_inlined, source, frame.place)


def _registers(thread: Thread) -> list[tuple[str, str]]:
    is_wide = "r0" not in thread.registers
    return [(name, f"{value:0{16 if is_wide else 8}x}") for name, value in thread.registers.items()]


def _backtraces(details: Details) -> Iterator[Calls]:
    groups = backtraces.thread_groups(details)[:_MOST_THREAD_GROUPS]
    for index, (title, thread) in enumerate(groups):
        backtrace = thread.backtrace
        registers = _registers(thread) if index < _MOST_WITH_REGISTERS else []
        yield Calls(title, list(_calls(backtrace)), backtrace.cut_short, registers)


def _in_function(crash: Crash) -> str:
    frames = crash.thread.backtrace.frames if crash.thread else ()
    return f"{crash}; in {frames[0]}" if frames else str(crash)


def crash_notes(details: Details) -> Iterator[str]:
    groups = backtraces.thread_groups(details)
    if rest := groups[_MOST_THREAD_GROUPS:]:
        yield f"record.json has the threads at {len(rest):,} more places."
    yield from backtraces.symbol_notes(groups)


def crash_tiles(details: Details, rules: int) -> Iterator[Table | Calls]:
    if details.crash:
        rows = [(name, value) for name, value in _fields(details.crash, rules).items() if value]
        yield Table("The first crash" if details.more_crashes else "The crash", (), rows)
    yield from _backtraces(details)
    if details.more_crashes:
        lines = [_in_function(crash) for crash in details.more_crashes[:MOST_ROWS]]
        if rest := details.more_crashes[MOST_ROWS:]:
            lines.append(f"{len(rest):,} more, listed in record.json")
        yield Table("Other crashes", (), [(line,) for line in lines])
