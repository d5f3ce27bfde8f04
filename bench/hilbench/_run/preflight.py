"""Checks that a binary can start on a target. A failed one is a usage error, and no verdict."""

from collections.abc import Sequence
from pathlib import Path

from hilbench._probe.client import Probe
from hilbench._record.target_info import TargetInfo
from hilbench._subject.deployment import Deployment
from hilbench._targets.base import Target
from hilbench_base.architectures import Arch
from hilbench_base.errors import UsageError


def check_simulated(target: Target, arch: Arch) -> None:
    """A timing model decodes one instruction set, though its guest's kernel may run two."""
    if target.clock == "simulated" and arch != target.arch():
        raise UsageError(
            f"{target.name}: its timing model knows only {target.arch()} instructions, so it cannot"
            f" time an {arch} program; build it for {target.arch()}, or use qemu-a53/{arch}, which"
            " predicts no times"
        )


def plan_deployment(
    target: Target,
    binary: Path,
    files: Sequence[Path] = (),
    libraries: Sequence[Path] = (),
    *,
    root: Path | None = None,
    archs: Sequence[Arch] = (),
) -> Deployment:
    """Opens the target, and checks all that can be told on the host.

    With a root, an absolute `binary` is a path inside it. Plan before a session begins, if you can,
    since only then can a guest be given the root as a disk. `archs` are those that it may be
    of, if not all of the target's.
    """
    target.open()
    arch, *others = archs or target.subject_archs()
    deployment = Deployment(binary, target.name, arch, files, libraries, root, other_archs=others)
    check_simulated(target, deployment.arch)
    target.expect_root(deployment.payload.root)
    return deployment


def check_deployment(
    deployment: Deployment,
    target: Target,
    info: TargetInfo,
    probe: Probe,
    *,
    with_libraries: bool = True,
) -> None:
    """Checks the rest on the target. If `setup` may provide libraries, leave out all but libc."""
    if deployment.arch != target.arch():
        deployment.check_compat(info, probe)
    deployment.check_cpu_and_loader(info, probe)
    target.make_space(probe, deployment.sizes_to_send(probe))
    deployment.check_space(probe)
    deployment.check_libraries(info, probe, only_c_library=not with_libraries)
