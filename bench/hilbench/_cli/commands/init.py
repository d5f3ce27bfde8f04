"""`hilbench init`."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench._cli.shared import FilesOption, LabOption, LibrariesOption, print_progress
from hilbench_base.errors import UsageError

_USUAL_TARGETS = {"armv7": "qemu-a7", "aarch64": "qemu-a53"}


def init(
    command: Annotated[list[str], typer.Argument(metavar="BINARY [-- ARG...]")],
    target: Annotated[
        str | None, typer.Option("--target", metavar="NAME", help="[default: by its architecture]")
    ] = None,
    lab: LabOption = None,
    files: FilesOption = None,
    libraries: LibrariesOption = None,
    requests: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Lines to send to its input.")
    ] = None,
    ready: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Its ready line. [default: guessed]")
    ] = None,
    timeout: Annotated[str, typer.Option(metavar="TIME", help="For each step.")] = "30s",
    out: Annotated[Path, typer.Option(metavar="FILE")] = Path("suite.yaml"),
) -> None:
    """Try a binary on a target, and write a suite for it with limits proposed from what was measured."""
    import contextlib
    import shlex

    from hilbench._probe.patterns import to_posix
    from hilbench._subject.binary import Binary
    from hilbench._targets import find_target
    from hilbench._tools.init import InitOptions, propose
    from hilbench_base.fields import parse_timeout
    from hilbench_base.output import check_output

    if out.exists() or out.is_symlink():
        raise UsageError(f"{out}: exists; remove it, or name another with --out")
    check_output(out)
    try:
        seconds = parse_timeout(timeout)
        to_posix(ready or "")
    except ValueError as error:
        raise UsageError(f"--timeout or --ready: {error}") from None
    binary = Binary(Path(command[0]))
    name = target or _USUAL_TARGETS.get(binary.arch or "", "local")
    kind = (
        f"{binary.arch}, {'dynamically linked' if binary.loader else 'static'}"
        if binary.arch
        else "a script"
    )
    print_progress(f"{binary.path}: {kind}{', needs VFP' * binary.needs_vfp}. Trying it on {name}.")
    options = InitOptions(
        binary.path, command[1:], files or [], libraries or [], requests, ready, seconds
    )
    with contextlib.closing(find_target(name, lab)) as found:
        *_, last = propose(options, found, out)
    lab_option = ["--lab", str(lab)] * bool(lab)
    print(
        f"Wrote {out}. Next: {shlex.join(['hilbench', 'run', str(out), '--target', name, *lab_option])}"
    )
    if last.verdict == "fail":
        print_progress(
            f"It will fail as it stands: {last.reason}. Edit its args, files, ready or exit_codes first."
        )
        raise typer.Exit(1)


COMMANDS = {"init": init}
