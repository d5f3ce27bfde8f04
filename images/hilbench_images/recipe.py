"""What goes into a guest image."""

from pathlib import Path

from pydantic import Field

from hilbench_base.config import FilePath, Section, YamlDocument


class Packages(Section):
    arch: str
    packages: list[str]


class Kernel(Packages):
    modules: list[str]
    device_trees: list[str] = Field(default_factory=list)


class Userland(Packages):
    leave_out: list[str]


class Recipe(Section):
    release: str
    kernel: Kernel
    userland: Userland
    overlay: FilePath


def shipped_recipe(name: str) -> Recipe:
    return YamlDocument(Path(__file__).parent / "recipes" / f"{name}.yaml").parse(Recipe)
