"""Which of a suite's architectures a run takes, where its target may run more than one."""

from hilbench._run.preflight import check_simulated
from hilbench._subject.binary import Binary
from hilbench._subject.compat import arch_of_subject
from hilbench._suite.suite import Suite
from hilbench._targets.base import Target
from hilbench_base.architectures import Arch


def arch_to_build(suite: Suite, target: Target) -> Arch:
    """The first of the target's for which the suite has a binary and, if it has roots, a root."""
    archs = target.subject_archs()
    for key, given in (("binary", suite.subject.binary), ("root", suite.subject.root)):
        if given and not given.keys() & archs:
            problem = f"none is given for {' or '.join(archs)}, which {target.name} runs; add one"
            raise suite.document.error(("subject", key), problem)
        archs = [arch for arch in archs if not given or arch in given]
    check_simulated(target, archs[0])
    return archs[0]


def archs_as_built(suite: Suite, target: Target, built: Arch) -> list[Arch]:
    """Those that the subject may turn out to be, the likeliest first.

    A path that is given for all architectures is of whichever its file is.
    """
    subject = suite.subject
    paths = (subject.binary[built], subject.root.get(built))
    archs = target.subject_archs()
    alike = [arch for arch in archs if (subject.binary.get(arch), subject.root.get(arch)) == paths]
    if subject.root:
        return alike
    binary = Binary(subject.binary[built])
    if binary.arch in archs and binary.arch not in alike:
        problem = f"{binary.path} is built for {binary.arch}, and is given here for {built}"
        raise suite.document.error(("subject", "binary", built), problem)
    return [arch_of_subject(binary, subject.files, alike)]
