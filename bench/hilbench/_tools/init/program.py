"""What can be told of the program before it runs."""

from pathlib import Path

from hilbench._subject.binary import Binary
from hilbench._subject.root_program import path_in_root
from hilbench_base.architectures import EMULATIONS
from hilbench_base.errors import UsageError
from hilbench_images.root_tree import RootTree


def read_program(path: Path, root: Path | None) -> tuple[str, str]:
    """A few words on it, and the name of the target that suits it."""
    if not root:
        binary = Binary(path)
        return _describe(binary), _target_for(binary.arch)
    tree = RootTree(root)
    inside = path_in_root(tree, path)
    entry = tree.find_file(inside) if inside else None
    if inside and not entry:
        raise UsageError(
            f"{root}: the root {tree.why_no_file(inside)}; add it, or correct the path"
        )
    binary = Binary(tree.source(entry) if entry else path)
    arch = binary.arch
    if not arch and (interpreter := tree.find_file(binary.loader or "")):
        arch = Binary(tree.source(interpreter)).arch
    return _describe(binary), _target_for(arch)


def _target_for(arch: str | None) -> str:
    for emulated, emulation in EMULATIONS.items():
        if emulated == arch:
            return emulation.guests[0].name
    return "local"


def _describe(binary: Binary) -> str:
    if not binary.arch:
        return "a script"
    facts = [binary.arch, "dynamically linked" if binary.is_dynamic else "static"]
    if binary.needs_vfp:
        facts.append("needs VFP")
    return ", ".join(facts)
