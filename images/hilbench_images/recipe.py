"""What goes into a guest image."""

from pathlib import Path

from pydantic import Field

from hilbench_base.architectures import Linux
from hilbench_base.config import FilePath, Section, YamlDocument
from hilbench_base.errors import UsageError

# The Debian release that has each kernel.
RELEASES = {"5.10": "bullseye", "6.1": "bookworm", "6.12": "trixie", "minimal": "bullseye"}


class Packages(Section):
    """Debian packages of one architecture, by Debian's names for both."""

    arch: str
    packages: list[str]


class Kernel(Packages):
    """The kernel's package, and the modules and device trees to take from it."""

    modules: list[str]  # loaded at boot
    spare_modules: list[str] = Field(default_factory=list)  # kept on the host, if it has them
    others: list[Linux] = Field(default_factory=list)  # that may be chosen in its place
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
    linux: Linux | None = None  # in place of the release's own kernel

    @property
    def kernel_release(self) -> str:
        """The Debian release that has the kernel, or its source."""
        return RELEASES[self.linux] if self.linux else self.release


def shipped_recipe(name: str, linux: Linux | None = None) -> Recipe:
    recipe = YamlDocument(Path(__file__).parent / "recipes" / f"{name}.yaml").parse(Recipe)
    own = next(version for version, release in RELEASES.items() if release == recipe.release)
    if linux in (None, own):
        return recipe
    if linux not in recipe.kernel.others:
        choices = ", ".join([own, *recipe.kernel.others])
        raise UsageError(f"there is no `linux: {linux}` for {name}; choose from {choices}")
    return recipe.model_copy(update={"linux": linux})
