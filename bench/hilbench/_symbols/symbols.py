"""Backtraces and names for the processes of one target."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from hilbench._record.backtrace import Backtrace, Frame
from hilbench._symbols.debug_files import DebugFiles
from hilbench._symbols.memory import Memory, Region
from hilbench._symbols.modules import Mapping, Modules
from hilbench._symbols.registers import Registers
from hilbench._symbols.stops import Stop
from hilbench._symbols.unwinder import RawFrame, Walk

MAX_FRAMES = 64  # in a backtrace, with the inlined ones
MAX_CHAIN = 256  # calls in a profile's stack
SIGNAL_FRAME = "<signal handler called>"  # as gdb has it
_RECURSION = 4  # frames of one function


class Symbols:
    """Unwinds stacks and names addresses. It keeps what it has read, and is for one thread."""

    def __init__(
        self, find_file: Callable[[str], Path | None], debug_sources: Sequence[Path] = ()
    ) -> None:
        """`find_file` gives the host's copy of a path on the target, and is asked once for each.

        `debug_sources` are unstripped copies, debug files, and folders that hold them.
        """
        self._files = DebugFiles(find_file, debug_sources)
        self._modules = Modules(self._files)

    def close(self) -> None:
        self._files.close()

    def backtrace(self, registers: Registers, memory: Memory) -> Backtrace:
        walk = Walk(self._modules, registers, memory)
        stop, raw_frames = walk.run(MAX_FRAMES), walk.frames
        frames = [frame for raw in raw_frames for frame in self._named(raw, memory.regions)]
        if len(frames) > MAX_FRAMES:
            frames, stop = frames[:MAX_FRAMES], Stop.TOO_DEEP
        notes = self.notes(memory.regions, [raw.address for raw in raw_frames])
        if walk.last_call is not None:
            frame = self.frames_at(walk.last_call, memory.regions)[0]
            notes.append(f"By the link register, the last call was made by {frame}.")
        for raw in walk.with_deduced_caller:
            name = self.function_at(raw.address, memory.regions).function
            notes.append(
                f"{name} kept no return address. Its caller is the only one of the program's "
                "calls of it that fits the stack."
            )
        return Backtrace(tuple(frames), _phrase(stop, frames), tuple(notes))

    def call_chain(self, registers: Registers, memory: Memory) -> list[int]:
        """An address in the current or calling instruction of each frame, the innermost first."""
        walk = Walk(self._modules, registers, memory)
        walk.run(MAX_CHAIN)
        return [raw.address for raw in walk.frames]

    def frames_at(self, address: int, regions: Sequence[Region]) -> list[Frame]:
        """The calls that are inlined at an address, the innermost first, and then its function."""
        module, bias, _ = self._modules.code_at(address, regions) or Mapping(None, 0)
        return list(module.frames_at(address - bias)) if module else [Frame(address)]

    def function_at(self, address: int, regions: Sequence[Region]) -> Frame:
        """The function, with no line. If it has no name, its offset is its start, where known."""
        module, bias, _ = self._modules.code_at(address, regions) or Mapping(None, 0)
        return module.function_at(address - bias) if module else Frame(address)

    def notes(self, regions: Sequence[Region], addresses: Iterable[int]) -> list[str]:
        """Sentences on why these addresses lack names or lines."""
        mappings = (self._modules.code_at(address, regions) for address in addresses)
        modules = dict.fromkeys(mapping.module for mapping in mappings if mapping)
        return list(dict.fromkeys(note for module in modules if module for note in module.notes()))

    def _named(self, raw: RawFrame, regions: Sequence[Region]) -> list[Frame]:
        frames = self.frames_at(raw.address, regions)
        if raw.is_signal_frame:
            return [Frame(frames[0].offset, frames[0].module, SIGNAL_FRAME)]
        return [replace(frame, offset=frame.offset + raw.is_caller) for frame in frames]


def _phrase(stop: Stop, frames: Sequence[Frame]) -> str:
    names = [frame.function or frame.place for frame in frames]
    phrase = stop.value.format(
        frame=names[-1] if names else "the innermost frame", count=MAX_FRAMES
    )
    if stop in (Stop.TOO_DEEP, Stop.NOT_CAPTURED):
        # Inlined frames count only if nothing else repeats.
        own = [name for name, frame in zip(names, frames, strict=True) if not frame.is_inlined]
        for name, count in Counter(own).most_common(1) + Counter(names).most_common(1):
            if count >= _RECURSION:
                return f"{name} repeats, as in endless recursion, and {phrase}"
    return phrase
