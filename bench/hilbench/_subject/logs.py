"""What is kept of a run's output: all of it in the scenario's logs, and its end in the record."""

from pathlib import Path

from hilbench._judging.findings import Findings
from hilbench._probe.trace import Trace

_EXCERPT_SIZE = 2000
_EXCERPT_LINES = 12
_KERNEL_LINES = 40


def log_outputs(trace: Trace, label: str, logs: Path) -> None:
    """Adds each stream to its log file, under a heading that names the run."""
    contents = {name: output.content for name, output in trace.outputs.items()}
    contents["kernel"] = "\n".join(trace.kernel_log).encode()
    for name, content in contents.items():
        if content:
            with (logs / f"{name}.log").open("ab") as log:
                log.write(b"--- %s ---\n%s\n" % (label.encode(), content.removesuffix(b"\n")))


def record_excerpts(trace: Trace, findings: Findings) -> None:
    """Keeps what a reader of the report needs to see why the run ended as it did."""
    findings.details.excerpt = {}
    for name, output in trace.outputs.items():
        lines = output.content[-_EXCERPT_SIZE:].decode(errors="replace").splitlines()
        findings.details.excerpt[name] = "\n".join(lines[-_EXCERPT_LINES:])
    findings.details.kernel = trace.kernel_log[-_KERNEL_LINES:]


def record_hang(trace: Trace, findings: Findings) -> None:
    """Keeps where each thread was, if the run ended at a missed deadline."""
    findings.details.hang = [] if trace.crashes else trace.snapshots.unwind_hang()
