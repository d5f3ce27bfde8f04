"""Core files that qemu-user or a guest gives, as the unwinder's input and as gdb reads them."""

import json
import resource
import signal
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from hilbench._probe.script import Script, Tracing
from hilbench._subject.debugging.core_file import write_core
from hilbench._subject.payload import FOLDER, Payload
from hilbench._symbols.machines import MACHINES
from hilbench._symbols.memory import Memory, Region
from hilbench._symbols.registers import Registers, decode_registers
from hilbench._symbols.symbols import Symbols
from hilbench._targets import find_target

# Where NT_PRSTATUS has the registers, and their size.
_REGISTERS = {"EM_ARM": (72, 72), "EM_AARCH64": (112, 272), "EM_X86_64": (112, 216)}
_EMULATORS = {
    "EM_ARM": ("qemu-arm", "cortex-a7"),
    "EM_AARCH64": ("qemu-aarch64", "cortex-a53"),  # gdb hangs on a signal frame with SVE
    "EM_X86_64": ("qemu-x86_64", "qemu64"),
}
_GDB_SCRIPT = """
import json
def frames():
    frame = gdb.newest_frame()
    for _ in range(64):
        if frame is None:
            return
        place = frame.find_sal()
        if frame.type() == gdb.SIGTRAMP_FRAME:
            yield "<signal handler called>", None, None
        elif frame.type() != gdb.TAILCALL_FRAME:
            yield frame.name(), place.symtab and place.symtab.filename, place.line or None
        frame = frame.older()
print("FRAMES", json.dumps(list(frames())))
"""


class Core(NamedTuple):
    path: Path
    registers: Registers
    memory: Memory


def unwind(core, copies=None, debug_sources=()):
    """The backtrace, from the host's own files. `copies` stands in for some, by their paths."""

    def find_file(path):
        copy = (copies or {}).get(Path(path), Path(path))
        return copy if copy and copy.is_file() else None

    with closing(Symbols(find_file, debug_sources)) as symbols:
        return symbols.backtrace(core.registers, core.memory)


def calls(backtrace):
    return [(frame.function, frame.file, frame.line) for frame in backtrace.frames]


def functions(backtrace):
    return [frame.function for frame in backtrace.frames]


def places(backtrace):
    return [frame.place for frame in backtrace.frames if not frame.is_inlined]


def crash(program, how, folder, root="/", cpu=None):
    """Runs a program that writes its memory map to "maps", as crash.c does, and then crashes."""
    with program.open("rb") as stream:
        emulator, usual_cpu = _EMULATORS[ELFFile(stream)["e_machine"]]
    folder.mkdir(exist_ok=True)
    subprocess.run(
        [emulator, "-cpu", cpu or usual_cpu, "-s", "262144", "-L", root, program, how],
        cwd=folder,
        capture_output=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (1 << 26, 1 << 26)),
    )
    (path,) = folder.glob("qemu_*.core")
    return read_core(path, (folder / "maps").read_text())


@contextmanager
def crashing_in_guest(name, program, logs):
    """Gives a function that crashes a static program there, and returns what the probe captured."""

    def crash_there(how, folder):
        script = Script(FOLDER, 60, tracing=Tracing.ON)
        script.spawn(["sh", "-c", f"ulimit -s 64; exec ./{program.name} {how}"], {})
        script.await_exit()
        snapshot = probe.run(script).crashes[0].snapshot
        snapshot.regions = [
            region._replace(path=str(program)) if region.path.startswith("/") else region
            for region in snapshot.regions
        ]
        registers = decode_registers(snapshot.threads[0].registers)
        with (folder / "core").open("wb") as file:
            write_core(file, snapshot, MACHINES[registers.machine], signal.SIGSEGV)
        return Core(folder / "core", registers, snapshot.memory)

    with closing(find_target(name)) as target, target.session(logs) as probe:
        Payload(program, []).deploy(probe, FOLDER)
        yield crash_there


def read_core(path, maps):
    """The first thread, with the 64 KiB above its stack pointer and any code that has no file."""
    files = []
    for line in maps.splitlines():
        span, access, offset, _, _, *name = line.split(maxsplit=5)
        if name and name[0].startswith("/"):
            start, end = (int(number, 16) for number in span.split("-"))
            files.append(Region(start, end, access, int(offset, 16), name[0]))
    with path.open("rb") as stream:
        core = ELFFile(stream)
        notes = next(core.iter_segments("PT_NOTE")).iter_notes()
        status = next(note for note in notes if note["n_type"] == "NT_PRSTATUS")
        offset, size = _REGISTERS[core["e_machine"]]
        registers = decode_registers(status["n_descdata"][offset : offset + size])
        sp = registers.values.get("sp") or registers.values["rsp"]
        regions, pieces = [], {}
        for index, segment in enumerate(core.iter_segments("PT_LOAD"), 1):
            start, end = segment["p_vaddr"], segment["p_vaddr"] + segment["p_memsz"]
            is_code = segment["p_flags"] & 3 == 1
            name = "[vectors]" if start == 0xFFFF0000 else ""
            region = Region(start, end, "r-xp" if is_code else "rw-p", 0, name)
            if file := next((one for one in files if one.start <= start < one.end), None):
                region = region._replace(offset=file.offset + start - file.start, path=file.path)
            regions.append(region)
            if file:
                if not segment["p_filesz"]:
                    _fill_in(path, core, index, region)
            elif is_code:
                pieces[start] = segment.data()
            elif start < sp + 65536 and sp < end:
                pieces[max(sp, start)] = segment.data()[max(sp - start, 0) : sp + 65536 - start]
    return Core(path, registers, Memory(sorted(regions), pieces))


def _fill_in(path, core, index, region):
    """QEMU leaves out a file's first pages, and without them gdb cannot place a PIE."""
    size = region.end - region.start
    content = Path(region.path).read_bytes()[region.offset :][:size].ljust(size, b"\0")
    header = core.get_segment(index).header
    with path.open("r+b") as stream:
        header.p_offset, header.p_filesz = stream.seek(0, 2), size
        stream.write(content)
        stream.seek(core["e_phoff"] + index * core["e_phentsize"])
        stream.write(core.structs.Elf_Phdr.build(header))


def gdb_frames(program, core, root="/"):
    """Each frame's function, file and line, without the tail calls that gdb infers."""
    script = core.path.with_suffix(".py")
    script.write_text(_GDB_SCRIPT)
    settings = [f"set sysroot {root}", f"set debug-file-directory {root}/usr/lib/debug"]
    command = ["gdb-multiarch", "-nx", "-batch", *(f"-iex={one}" for one in settings)]
    output = subprocess.run(
        [*command, "-x", script, program, core.path], capture_output=True, text=True, timeout=60
    )
    assert "FRAMES" in output.stdout, output.stderr
    return [tuple(frame) for frame in json.loads(output.stdout.partition("FRAMES")[2])]
