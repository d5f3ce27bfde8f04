"""`hilbench verify` and `hilbench sign`."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench._cli.shared import argument, option
from hilbench_base.text import printable

FolderArgument = Annotated[Path, argument("DIR", "A result folder, or a folder of them.")]
_SIGNER = option("--signer", "FILE", "Public SSH keys; one must have signed.")
_KEY = option("--key", "FILE", "A private SSH key, or a public one that ssh-agent holds.")


def verify(folder: FolderArgument, signer: Annotated[Path | None, _SIGNER] = None) -> None:
    """Check a run's files against its manifest, check its signature, and judge it again.

    Exits 0 if all of it holds, whatever the run's own verdict, and 1 on a mismatch.
    """
    from hilbench._results.signature import fingerprints
    from hilbench._results.verification import Verification, result_folders

    trusted = fingerprints(signer) if signer else None
    mismatches = 0
    for run_folder in result_folders(folder):
        verification = Verification(run_folder, trusted)
        verification.run()
        mismatches += len(verification.mismatches)
        status = "NOT VERIFIED" if verification.mismatches else "verified"
        print(printable(f"{run_folder}: {status}"))
        for problem in verification.mismatches:
            print(printable(f"  MISMATCH {problem}"))
        for line in verification.notes:
            print(printable(f"  {line}"))
    if mismatches:
        raise typer.Exit(1)


def sign(folder: FolderArgument, key: Annotated[Path, _KEY]) -> None:
    """Verify a run, then sign its manifest, in place of any earlier signature."""
    from hilbench._results.signature import SIGNATURE, sign
    from hilbench._results.verification import result_folders

    verify(folder)
    for run_folder in result_folders(folder):
        sign(run_folder, key)
        print(printable(f"Signed: {run_folder / SIGNATURE}"))


COMMANDS = {"verify": verify, "sign": sign}
