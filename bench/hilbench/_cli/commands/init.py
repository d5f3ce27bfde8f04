"""`hilbench init`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hilbench._cli.shared import (
    FilesOption,
    LabOption,
    LibrariesOption,
    argument,
    option,
    print_progress,
)
from hilbench_base.architectures import EMULATIONS
from hilbench_base.errors import UsageError
from hilbench_base.output import check_output

if TYPE_CHECKING:
    from hilbench._subject.binary import Binary

_TARGET = option("--target", "NAME", "[default: by its architecture]")
_REQUESTS = option("--requests", "FILE", "Lines to send to its input.")
_READY = option("--ready", "PATTERN", "Its ready line. [default: guessed]")


def init(
    command: Annotated[list[str], argument("BINARY [-- ARG...]")],
    target_name: Annotated[str | None, _TARGET] = None,
    lab: LabOption = None,
    files: FilesOption = None,
    libraries: LibrariesOption = None,
    requests: Annotated[Path | None, _REQUESTS] = None,
    ready: Annotated[str | None, _READY] = None,
    timeout: Annotated[str, option("--timeout", "TIME", "For each step.")] = "30s",
    out: Annotated[Path, option("--out", "FILE")] = Path("suite.yaml"),
) -> None:
    """Try a binary on a target, and write a suite with limits proposed from what was measured."""
    import contextlib
    import shlex

    from hilbench._probe.patterns import to_posix
    from hilbench._subject.binary import Binary
    from hilbench._targets import find_target
    from hilbench._tools.init import InitOptions, write_suite
    from hilbench_base.fields import parse_timeout

    if out.exists() or out.is_symlink():
        raise UsageError(f"{out}: exists; remove it, or name another with --out")
    check_output(out)
    try:
        seconds = parse_timeout(timeout)
        to_posix(ready or "")
    except ValueError as error:
        raise UsageError(f"--timeout or --ready: {error}") from None
    binary = Binary(Path(command[0]))
    target_name = target_name or _default_target(binary)
    print_progress(f"{binary.path}: {_describe(binary)}. Trying it on {target_name}.")
    options = InitOptions(
        binary.path, command[1:], files or [], libraries or [], requests, ready, seconds
    )
    with contextlib.closing(find_target(target_name, lab)) as target:
        results = write_suite(options, target, out)

    next_command = ["hilbench", "run", str(out), "--target", target_name]
    if lab:
        next_command += ["--lab", str(lab)]
    print(f"Wrote {out}. Next: {shlex.join(next_command)}")
    if results[-1].verdict == "fail":
        fix = "Edit its args, files, ready or exit_codes first."
        print_progress(f"It will fail as it stands: {results[-1].reason}. {fix}")
        raise typer.Exit(1)


def _default_target(binary: "Binary") -> str:
    for arch, emulation in EMULATIONS.items():
        if arch == binary.arch:
            return emulation.guests[0].name
    return "local"


def _describe(binary: "Binary") -> str:
    if not binary.arch:
        return "a script"
    facts = [binary.arch, "dynamically linked" if binary.is_dynamic else "static"]
    if binary.needs_vfp:
        facts.append("needs VFP")
    return ", ".join(facts)


COMMANDS = {"init": init}
