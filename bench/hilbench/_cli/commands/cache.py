"""`hilbench cache`."""

from pathlib import Path
from typing import Annotated

import typer

from hilbench._cli.shared import argument, print_progress
from hilbench_base.errors import UsageError

cache = typer.Typer(
    help="List or clean the cache, or carry it to a lab with no internet.", no_args_is_help=True
)
BundleArgument = Annotated[Path, argument("FILE.zip")]


def _mebibytes(size: int) -> str:
    return f"{size / (1 << 20):,.1f} MiB"


@cache.command("list")
def list_areas() -> None:
    """Show where the cache is, and what it holds."""
    from hilbench._tools.cache_contents import area, entries
    from hilbench_base.cache import cache_root

    sizes_by_area: dict[str, list[int]] = {}
    for entry in entries():
        sizes_by_area.setdefault(entry.area, []).append(entry.size)
    total = sum(sum(sizes) for sizes in sizes_by_area.values())
    print(f"{cache_root()}: {_mebibytes(total)}")
    for name, sizes in sizes_by_area.items():
        print(f"  {name:<12}{len(sizes):>5}{_mebibytes(sum(sizes)):>14}  {area(name).holds}")


@cache.command()
def clean(
    everything: Annotated[bool, typer.Option("--all", help="Remove the downloads too.")] = False,
) -> None:
    """Remove what can be made again with no internet. Wait until no run is under way."""
    from hilbench._tools.cache_contents import area, drafts, entries

    removable = [entry for entry in entries() if everything or not area(entry.area).is_download]
    freed = 0
    for entry in [*drafts(), *removable]:
        size = entry.size
        if added := entry.added_files():
            problem = "the bench did not write it, so its folder is kept"
            print_progress(f"{added[0]}: {problem}; move it, and clean again")
        elif entry.remove():
            freed += size
    print(f"Freed {_mebibytes(freed)}.")
    kept = sum(entry.size for entry in entries() if area(entry.area).is_download)
    if kept and not everything:
        print(f"Kept {_mebibytes(kept)} of downloads and trained models, which --all removes.")


@cache.command()
def export(bundle: BundleArgument) -> None:
    """Write the public downloads to one file.

    First run each suite once, so that the cache has what it needs. Nothing made from your own files
    goes into it. The lab compiles programs and exports models for itself.
    """
    from hilbench._tools.bundle import export_bundle
    from hilbench._tools.cache_contents import area, entries
    from hilbench_base.cache_index import is_intact

    all_entries = list(entries())
    if not all_entries:
        fix = "run a suite, or `hilbench doctor --target qemu-a7`, then export"
        raise UsageError(f"the cache is empty; {fix}")
    public = [entry for entry in all_entries if area(entry.area).is_public]
    intact = [entry for entry in public if is_intact(entry.folder)]
    export_bundle(bundle, intact)
    if left_out := len(public) - len(intact):
        print_progress(
            f"Left out, as damaged or without checksums: {left_out}."
            " A suite that needs one fetches it when it runs."
        )
    if all(entry.area != "packages" for entry in intact):
        print_progress(
            "The bundle has no guest."
            " For QEMU targets, run `hilbench doctor --target qemu-a7` and export again."
        )
    print(f"{bundle}: {len(intact)} entries, {_mebibytes(bundle.stat().st_size)}")


@cache.command("import")
def import_(bundle: BundleArgument) -> None:
    """Add a bundle to the cache.

    It holds programs that the bench will run, so take it only from someone you trust.
    """
    from importlib.metadata import version

    from hilbench._tools.bundle import import_bundle

    count, its_version = import_bundle(bundle)
    if its_version != version("hilbench"):
        print_progress(
            f"The bundle is from hilbench {its_version}, and this is {version('hilbench')},"
            " which may need other files."
        )
    print(f"The cache now has the bundle's {count} entries.")


COMMANDS = {"cache": cache}
