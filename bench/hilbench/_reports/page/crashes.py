"""A scenario's crashes, as tables."""

from collections.abc import Iterator

from hilbench._record.crash import Crash
from hilbench._record.details import Details
from hilbench._reports.page.tiles import MOST_ROWS, Table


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


def crash_tables(details: Details, rules: int) -> Iterator[Table]:
    if details.crash:
        rows = [(name, value) for name, value in _fields(details.crash, rules).items() if value]
        yield Table("The first crash" if details.more_crashes else "The crash", (), rows)
    if details.more_crashes:
        lines = [str(crash) for crash in details.more_crashes[:MOST_ROWS]]
        if rest := details.more_crashes[MOST_ROWS:]:
            lines.append(f"{len(rest):,} more, listed in record.json")
        yield Table("Other crashes", (), [(line,) for line in lines])
