"""One program on a target, outside any suite, as `hilbench exec` runs it."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hilbench._probe.trace import Trace
from hilbench._run.preflight import check_deployment, plan_deployment
from hilbench._subject.debug_options import DebugOptions
from hilbench._subject.execution import Execution, Program
from hilbench._subject.testbed import FOLDER, Skipped
from hilbench._targets.base import Target
from hilbench_base.errors import BenchError, UsageError


def execute(
    target: Target,
    path: Path,
    arguments: Sequence[str],
    timeout: float,
    *,
    files: Sequence[Path] = (),
    libraries: Sequence[Path] = (),
    root: Path | None = None,
    stdin: bytes = b"",
    symbols: Sequence[Path] = (),
    core: Path | None = None,
) -> tuple[Execution, Trace]:
    """Deploys it in a session of its own, and runs it to its end.

    If it crashes, `core` is written.
    """
    deployment = plan_deployment(target, path, files, libraries, root=root)
    deployment.payload.debugging = DebugOptions(symbols, keep_core=core is not None)
    # The folder is kept after a bench error, whose message points to it.
    logs = Path(tempfile.mkdtemp(prefix="hilbench-logs-"))
    try:
        with target.session(logs) as probe:
            info = target.describe(probe)
            info.arch = deployment.arch
            check_deployment(deployment, target, info, probe)
            deployment.payload.deploy(probe, FOLDER)
            program = Program(probe, info, deployment.payload, core=core)
            result = program.run(arguments, timeout, stdin=stdin)
            deployment.check_crashes(result[1].all_crashes, info, probe)
    except UsageError:
        shutil.rmtree(logs)
        raise
    except Skipped as why:  # as when a simulated board cannot tell whether it timed out
        shutil.rmtree(logs)
        raise BenchError(f"{target.name}: {why}") from None
    shutil.rmtree(logs)
    return result
