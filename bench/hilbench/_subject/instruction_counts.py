"""Records how many instructions timed samples took, on a target that can count them."""

from collections.abc import Sequence

from hilbench._judging.findings import Findings
from hilbench._probe.kernel_features import absence_of
from hilbench._probe.trace import Trace
from hilbench._subject.stolen_time import TimedSample
from hilbench._subject.testbed import Testbed


def record_instructions(
    testbed: Testbed, findings: Findings, series: str, samples: Sequence[TimedSample], trace: Trace
) -> None:
    """Adds a count for each sample to the series, or says why there can be none.

    On the instruction clock, a nanosecond of CPU time is one instruction.
    """
    if trace.has_coarse_counts:
        findings.samples.pop(series, None)
        why = f"the subject has several threads or processes, and {absence_of('cgroup2')}"
        findings.lack(series, why)
    elif testbed.counts_instructions:
        findings.sources[series] = (
            "the subject's CPU time on the instruction clock, its system calls included"
        )
        findings.samples.setdefault(series, []).extend(sample.spent.cpu for sample in samples)
    else:
        findings.lack(
            series, f"{testbed.target.name} is not on the instruction clock, as qemu-a7-exact is"
        )
