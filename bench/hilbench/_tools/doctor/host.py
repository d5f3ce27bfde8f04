"""What this machine lacks."""

import importlib.util
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import starmap

from hilbench._reports.pdf import check_font, load_weasyprint
from hilbench._targets.base import Target
from hilbench._targets.qemu import QemuTarget
from hilbench._targets.simulated.plugin import plugin_api
from hilbench._tools.doctor.check import Check, Status
from hilbench_base.architectures import EMULATIONS, GUESTS, Emulation
from hilbench_base.cache import cache_root
from hilbench_base.errors import BenchError, HilbenchError, UsageError
from hilbench_base.extras import EXTRAS, install_command
from hilbench_base.processes import find_program
from hilbench_images import mirror
from hilbench_images.debian import verify_release
from hilbench_images.kernels import minimal
from hilbench_images.mmdebstrap import UnverifiedRelease
from hilbench_images.qemu import qemu_program
from hilbench_images.recipe import shipped_recipe

_LEAST_FREE_SPACE = 2 << 30
_DEFAULT_GUEST = "qemu-a7"
# The programs that build a guest's image, and the package of each.
_IMAGE_TOOLS = {"mmdebstrap": "mmdebstrap", "mke2fs": "e2fsprogs"}


def check_host(targets: Sequence[Target]) -> Iterator[Check]:
    """What those targets need is a problem if it is missing. With none, that is qemu-a7."""
    needs_qemu = not targets or any(target.emulator for target in targets)
    yield _check(f"the cache in {cache_root()}", _check_cache, "PROBLEM")
    tools = _check(
        "tools for the QEMU targets", _check_guest_tools, "PROBLEM" if needs_qemu else "note"
    )
    yield tools
    if needs_qemu and tools.status == "ok":
        yield from starmap(_check_release, _releases(targets).items())
    for arch, emulation in EMULATIONS.items():
        if emulation.package != _default_emulation().package:
            yield _check(f"QEMU for {arch}", partial(qemu_program, arch), "note")
    yield _check("tools that build the kernel of qemu-a7-minimal", minimal.check_tools, "note")
    yield _check("a QEMU that can simulate boards", plugin_api, "note")
    yield _check("OpenSSH, for ssh config and signatures", _check_openssh, "note")
    for name, extra in EXTRAS.items():
        if not all(map(importlib.util.find_spec, extra.modules)):
            yield Check("note", f"{extra.purpose} needs an extra; run: {install_command(name)}")
        elif name == "pdf":
            yield _check("PDF reports", load_weasyprint, "note")
            yield _check("Chinese text in them", check_font, "note")
        else:
            yield Check("ok", f"the extra for {extra.purpose}")


def _check(what: str, attempt: Callable[[], object], status_on_error: Status) -> Check:
    try:
        attempt()
    except HilbenchError as error:
        return Check(status_on_error, f"{what}: {error}")
    return Check("ok", what)


def _check_cache() -> None:
    try:
        cache_root().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_root()).close()
    except OSError as error:
        fix = "set HILBENCH_CACHE to a folder that you can write to"
        raise BenchError(f"{error.strerror}; {fix}") from None
    free = shutil.disk_usage(cache_root()).free
    if free < _LEAST_FREE_SPACE:
        fix = "run `hilbench cache clean`, or set HILBENCH_CACHE"
        raise BenchError(f"only {free >> 20:,} MiB are free; {fix}")


def _default_emulation() -> Emulation:
    arch, _ = GUESTS[_DEFAULT_GUEST]
    return EMULATIONS[arch]


def _check_guest_tools() -> None:
    qemu = _default_emulation()
    missing = []
    for program, package in ({qemu.program: qemu.package} | _IMAGE_TOOLS).items():
        try:
            find_program(program, package)
        except HilbenchError:
            missing.append(package)
    if missing:
        raise BenchError(f"some are missing; run: sudo apt-get install {' '.join(missing)}")


def _releases(targets: Sequence[Target]) -> dict[str, str]:
    """The Debian releases that their guests are made from, with an architecture of each."""
    recipes = [target.recipe for target in targets if isinstance(target, QemuTarget)]
    arch, _ = GUESTS[_DEFAULT_GUEST]
    return {
        release: recipe.kernel.arch
        for recipe in recipes or [shipped_recipe(arch)]
        for release in (recipe.release, recipe.kernel_release)
    }


def _check_release(release: str, arch: str) -> Check:
    what = f"the signature of Debian's {release}"
    try:
        keyring = mirror.keyring()
    except HilbenchError as error:
        return Check("PROBLEM", f"{what}: {error}")
    try:
        verify_release(release, arch)
    except (UnverifiedRelease, UsageError) as error:
        return Check("PROBLEM", f"{what}: {error}")
    except BenchError as error:
        causes = [line for line in str(error).splitlines() if line.startswith("E: ")]
        return Check(
            "note",
            f"{what} was not checked ({causes[0].removeprefix('E: ') if causes else error}), so"
            f" only guests that are in the cache will boot; to use a mirror, set {mirror.MIRROR}",
        )
    return Check("ok", f"{what}, by {keyring}")


def _check_openssh() -> None:
    find_program("ssh", "openssh-client")
