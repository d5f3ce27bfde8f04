"""The bench's own share of a time, found by timing a program that does nothing."""

from pathlib import Path
from statistics import median

from hilbench._judging.findings import Findings
from hilbench._probe.program import SOURCE
from hilbench._probe.script import Tracing
from hilbench._probe.trace import Trace
from hilbench._record.details import Overhead
from hilbench._subject.payload import Payload
from hilbench._subject.testbed import FOLDER, Testbed
from hilbench_base.architectures import Arch
from hilbench_base.errors import BenchError
from hilbench_base.units import format_quantity
from hilbench_toolchain.compiler import compile_static

_STARTS, _REQUESTS = 3, 21


def empty_program(arch: Arch) -> Path:
    """It prints a line, then echoes its input."""
    return compile_static("empty", [SOURCE / "empty/empty.c"], arch)


def _run_empty(testbed: Testbed, runs: int, requests: int) -> list[Trace]:
    assert testbed.target.arch
    Payload(empty_program(testbed.target.arch)).deploy(testbed.probe, "empty")
    script = testbed.script(timeout=60, tracing=Tracing.OFF)
    script.measure_time()
    script.spawn(["../empty/empty"], {})
    script.await_ready()
    for _ in range(requests):
        script.ask(b"request\n")
    testbed.probe.make_folder(FOLDER)
    traces = [testbed.probe.run(script) for _ in range(runs)]
    if any(trace.ready is None or trace.answered < requests for trace in traces):
        raise BenchError(
            f"the bench's own empty program did not run: {traces[-1].error or 'it gave no reply'}"
        )
    return traces


def _state(findings: Findings, doing: str, seconds: float, instructions: float | None) -> None:
    count = f" and {instructions:,.0f} instructions" if instructions else ""
    findings.details.overhead = Overhead(seconds=round(seconds, 9), instructions=instructions)
    findings.note(
        f"An empty program {doing} in {format_quantity(seconds, 's', 3)}{count} here. That is not subtracted."
    )


def state_startup_overhead(testbed: Testbed, findings: Findings) -> None:
    best = min(_run_empty(testbed, _STARTS, 0), key=lambda trace: trace.ready or 0)
    _state(
        findings,
        "starts",
        best.ready or 0,
        best.spent_at_ready.cpu if testbed.counts_instructions else None,
    )


def state_request_overhead(testbed: Testbed, findings: Findings) -> None:
    replies = _run_empty(testbed, 1, _REQUESTS)[0].replies
    each = (replies[-1].spent.cpu - replies[0].spent.cpu) // (len(replies) - 1)
    seconds = median(reply.answered - reply.asked for reply in replies)
    _state(findings, "answers", seconds, each if testbed.counts_instructions else None)
