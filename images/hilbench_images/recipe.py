"""What goes into a guest image."""

from pathlib import Path

from pydantic import Field

from hilbench_base.architectures import Linux
from hilbench_base.config import FilePath, Section, YamlDocument


class Packages(Section):
    """Debian packages of one architecture, by Debian's names for both."""

    arch: str
    packages: list[str]


class Kernel(Packages):
    """The kernel's package, and the modules and device trees to take from it."""

    modules: list[str]
    device_trees: list[str] = Field(default_factory=list)


class Userland(Packages):
    """The packages of the root file system, and glob patterns for the folders to drop from it."""

    leave_out: list[str]


class Recipe(Section):
    """A guest image: packages of one Debian release, and a folder of files laid over them."""

    release: str
    kernel: Kernel
    userland: Userland
    overlay: FilePath


def shipped_recipe(name: str, linux: Linux | None = None) -> Recipe:
    return YamlDocument(Path(__file__).parent / "recipes" / f"{name}.yaml").parse(Recipe)
