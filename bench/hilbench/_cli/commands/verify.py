"""`hilbench verify` and `hilbench sign`."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench_base.text import printable

FolderArgument = Annotated[
    Path, typer.Argument(metavar="DIR", help="A result folder, or a folder of them.")
]


def verify(
    folder: FolderArgument,
    signer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Public SSH keys; one must have signed.")
    ] = None,
) -> None:
    """Check a run's files against its manifest, check the signature, and judge the raw samples again.

    Exits 0 if all of it holds, whatever the run's own verdict, and 1 on a mismatch.
    """
    from hilbench._results.signature import fingerprints
    from hilbench._results.verification import Verification, result_folders

    trusted = fingerprints(signer) if signer else None
    mismatches = 0
    for each in result_folders(folder):
        verification = Verification(each, trusted)
        verification.run()
        mismatches += len(verification.mismatches)
        print(printable(f"{each}: {'NOT VERIFIED' if verification.mismatches else 'verified'}"))
        for line in (
            *(f"MISMATCH {problem}" for problem in verification.mismatches),
            *verification.findings,
        ):
            print(printable(f"  {line}"))
    if mismatches:
        raise typer.Exit(1)


def sign(
    folder: FolderArgument,
    key: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="A private SSH key, or a public one that ssh-agent holds."
        ),
    ],
) -> None:
    """Verify a run, then sign its manifest, in place of any earlier signature."""
    from hilbench._results.signature import SIGNATURE, sign
    from hilbench._results.verification import result_folders

    verify(folder)
    for each in result_folders(folder):
        sign(each, key)
        print(printable(f"Signed: {each / SIGNATURE}"))


COMMANDS = {"verify": verify, "sign": sign}
