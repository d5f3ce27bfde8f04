"""The disk whose power is cut, in a guest. The program in the probe's disk/ folder keeps it."""

import struct
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hilbench._probe.power import DisposableKernel
from hilbench._probe.program import SOURCE
from hilbench._probe.script import Script, Tracing
from hilbench._scenarios.power.disk_log import LINE_SIZE, Write, parse_index
from hilbench._scenarios.power.file_systems import BlockFileSystem, Ubifs
from hilbench._subject.testbed import Skipped, Testbed
from hilbench_base.architectures import Arch
from hilbench_base.cache import file_sha256
from hilbench_base.errors import BenchError
from hilbench_base.text import quote
from hilbench_images.kernels.layer import MissingModule
from hilbench_toolchain.compiler import compile_static

_FOLDER = "disk"  # in the work folder
INDEX = f"../{_FOLDER}/index"  # from the subject's folder
_PROGRAM = "hilbench-disk"
_FORMAT = "format"
_OK = "ok"
TIMEOUT = 900  # seconds, for one command
_MOST_ENTRIES = 50_000  # in the log of one run


def disk_program(arch: Arch) -> Path:
    sources = [*sorted(SOURCE.glob("disk/*.[ch]")), SOURCE / "cut_disk.h"]
    return compile_static(_PROGRAM, sources, arch)


class Unmountable(BenchError):
    """The file system did not mount. The message is the kernel's reason."""


class Disk:
    """A new file system, which is mounted. It lasts as long as the guest."""

    def __init__(
        self, testbed: Testbed, kernel: DisposableKernel, system: BlockFileSystem | Ubifs
    ) -> None:
        self._testbed = testbed
        self._system = system
        is_flash = isinstance(system, Ubifs)
        try:
            modules = kernel.modules([*(["nandsim"] if is_flash else []), "fuse", *system.modules])
        except MissingModule as lack:
            raise Skipped(
                f"{testbed.target.name} cannot cut the power of {system.name}: {lack}; use qemu-a7"
            ) from None
        assert testbed.target.kernel_arch
        for file in (disk_program(testbed.target.kernel_arch), *modules):
            self._place(file, file.name)

        virtual = testbed.counts_instructions
        self._script = Script(_FOLDER, TIMEOUT, virtual=virtual, tracing=Tracing.OFF)
        self._script.keeps_requests = False
        self._script.spawn([f"./{_PROGRAM}"], {})
        self._job = testbed.probe.open_job(self._script)
        self._command(*self._commands_to_open([module.name for module in modules]))
        self._mount(options=system.options_to_fill)

    def _place(self, file: Path, name: str) -> None:
        self._testbed.probe.place(file, file_sha256(file), f"{_FOLDER}/{name}", 0o700)

    def _commands_to_open(self, modules: Sequence[str]) -> list[str]:
        system = self._system
        if isinstance(system, Ubifs):  # nandsim is loaded last, once its file is there
            loads = [f"load {module}" for module in modules if module != "nandsim.ko"]
            return [*loads, f"nand {system.erase_blocks} nandsim.ko {system.chip}"]
        with tempfile.NamedTemporaryFile(prefix="hilbench-") as file:
            for number, content in system.format().items():
                file.write(struct.pack("<q", number) + content)
            file.flush()
            self._place(Path(file.name), _FORMAT)
        return [*(f"load {module}" for module in modules), f"loop {system.blocks} {_FORMAT}"]

    def _command(self, *commands: str) -> str:
        """Returns the answer to the last."""
        trace = self._job.trace
        for command in commands:
            self._script.ask(f"{command}\n".encode())
        self._job.resume()
        answers = [reply.text for reply in trace.replies]
        trace.replies.clear()
        if len(answers) < len(commands):
            self._job.finish()
            said = trace.error or trace.stderr.content.decode(errors="replace").strip()
            why = quote(said) if said else "it gave no answer"
            raise BenchError(f"the disk for power cuts failed: {why}")
        return answers[-1]

    def _mount(self, *first: str, options: str = "") -> None:
        options = ",".join(filter(None, [self._system.options, options]))
        answer = self._command(*first, f"mount {self._system.name} {options}")
        if answer != _OK:
            raise Unmountable(f"{self._system.name} did not mount ({answer})")

    def freeze(self) -> None:
        """What it holds now is safe, and every later state starts from that."""
        self._command("unmount", "freeze")

    def restore(self, writes: Sequence[Write] = ()) -> None:
        """Mounts it as it was frozen, with those writes on top. Raises Unmountable."""
        numbers = (number for piece in self._system.pieces(writes) for number in piece)
        self._mount("unmount", " ".join(["restore", *map(str, numbers)]))

    def remount(self) -> None:
        self._mount("unmount")

    def begin_log(self) -> int:
        """Mounts it as it was frozen. Returns the number of entries that the mounting took."""
        self._mount("unmount", "restore", "record")
        return int(self._command("sync").split()[1]) // LINE_SIZE

    def end_log(self) -> tuple[list[Write], int]:
        """Has all that is dirty written back, as it would be in time.

        Returns the entries, and the size that the index had before that.
        """
        before, after = map(int, self._command("sync").split())
        if after // LINE_SIZE > _MOST_ENTRIES:
            raise Skipped(
                f"the subject's writes are past the limit of {_MOST_ENTRIES:,} blocks for one run;"
                " send fewer `requests`"
            )
        index = self._testbed.probe.read(f"{_FOLDER}/index") or ""
        if len(index) < after:
            raise BenchError("the log of the disk for power cuts could not be read")
        return parse_index(index[:after]), before
