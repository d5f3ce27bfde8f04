"""Checks that a binary can start on a target. A failed one is a usage error, and no verdict."""

from collections.abc import Sequence
from pathlib import Path

from hilbench._probe.client import Probe
from hilbench._record.target_info import TargetInfo
from hilbench._subject.deployment import Deployment
from hilbench._targets.base import Target


def plan_deployment(
    target: Target,
    binary: Path,
    files: Sequence[Path] = (),
    libraries: Sequence[Path] = (),
    *,
    root: Path | None = None,
) -> Deployment:
    """Opens the target, and checks all that can be told on the host.

    With a root, an absolute `binary` is a path inside it. Plan before a session begins, if you can,
    since only then can a guest be given the root as a disk.
    """
    target.open()
    deployment = Deployment(binary, target.name, target.arch(), files, libraries, root)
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
    """Checks the rest on the target. Leave out the libraries if `setup` may provide one."""
    deployment.check_cpu_and_loader(info, probe)
    target.make_space(probe, deployment.sizes_to_send(probe))
    deployment.check_space(probe)
    if with_libraries:
        deployment.check_libraries(info, probe)
