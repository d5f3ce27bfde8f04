"""Format 1, written out by a frozen writer that shares nothing with the exporter.

Files like this one are in the field. If this test fails, fix the engine, not the test.
"""

import random
import struct
import zlib

from hilbench_toolchain.intents import reference
from hilbench_toolchain.intents.inspect import describe
from hilbench_toolchain.intents.model import Model
from support.claw import Running, replies


class Frozen:
    """A writer of format 1, with seeded noise for weights. What it writes must never change."""

    def __init__(self):
        self.sections = []
        self.generator = random.Random(1)

    def section(self, tag, *words):
        self.sections.append((tag, bytearray()))
        self.words(*words)

    def put(self, align, content):
        body = self.sections[-1][1]
        body += bytes(-len(body) % align) + content

    def words(self, *values):
        self.put(4, struct.pack(f"<{len(values)}I", *values))

    def array(self, code, values):
        self.put(16, struct.pack(f"<{len(values)}{code}", *values))

    def noise(self, code, count, low, high):
        self.array(code, [low + int(self.generator.random() * (high - low)) for _ in range(count)])

    def strings(self, *texts):
        self.words(len(texts), len(b"".join(texts)))
        self.array("I", [len(b"".join(texts[:end])) for end in range(len(texts) + 1)])
        self.put(16, b"".join(texts))

    def matrix(self, rows):
        self.words(16)
        self.noise("H", rows, 1000, 30_000)
        self.noise("B", rows * 32, 0, 256)

    def byte_matrix(self, rows):
        self.noise("i", rows, 10_000, 30_000)
        self.noise("b", rows * 64, -127, 127)

    def linear(self, rows):
        self.matrix(rows)
        self.noise("i", rows, -400, 400)

    def norm(self):
        self.noise("h", 64, 3000, 5000)
        self.noise("h", 64, -400, 400)

    def file(self):
        directory = body = b""
        for tag, content in self.sections:
            directory += tag + struct.pack("<II", 96 + len(body), len(content))
            body += content + bytes(-len(content) % 16)
        header = b"PCLA" + struct.pack("<HHII", 1, 1, 96 + len(body) + 8, 6)
        content = (header + directory).ljust(96, b"\0") + body
        mixed = 1
        total = 0
        for (word,) in struct.iter_unpack("<I", content):
            mixed = ((mixed << 13 | mixed >> 19) + word) * 0x9E3779B1 % 2**32
            total += mixed
        return content + struct.pack("<II", mixed, total % 2**32)


def format_1():
    out = Frozen()
    out.section(b"VOCA")
    out.strings(b"[UNK]", b"[CLS]", b"[SEP]", b"a", b"##b")
    out.words(0, 1, 2, 8)
    out.array("I", [0, 1, 3, 5, 4, 2, 0, 0])
    out.section(b"CHAR", 2)
    out.put(16, struct.pack("<IIHHIIHH", 32, 32, 2, 0, 65, 65, 0, 1))
    out.strings(b"", b"a")
    out.section(b"ENCO", 64, 32, 16)
    out.noise("h", 129, 0, 11_000)
    out.matrix(5)
    out.byte_matrix(16)
    out.norm()
    out.section(b"LAYR", 1, 20)
    for first, second in ((96, 64), (20, 64)):
        out.linear(first)
        out.linear(second)
        out.norm()
    out.section(b"INTE", 2, 2**32 - 4096)
    out.byte_matrix(2)
    out.array("i", [0, 40_000])
    out.byte_matrix(2)
    out.strings(b"one", b"two")
    out.strings(b"First.", b"Second.", b"Neither.")
    out.section(b"PHRA", 1)
    out.array("Q", [0xAF63DE4C8601_0000])  # FNV-1a of "c", for the first intent
    return out.file()


def test_format_1_keeps_its_meaning(claw, driver_program, tmp_path):
    model = tmp_path / "m.pcla"
    model.write_bytes(format_1())
    assert replies(claw, model, ["Ab a", "C!", "d"]) == [
        ["0000", "two", "Second.", "one"],
        ["0000", "one", "First.", "two"],
        ["0B01", "two", "Neither.", "one"],
    ]
    with Running(driver_program, model) as driver:
        assert driver.call("tokens", data=b"Ab a d") == [1, 3, 4, 3, 0, 2]
        assert zlib.crc32(struct.pack("<64i", *driver.call("vector", data=b"Ab a d"))) == 2306510070


def test_the_toolchain_reads_format_1(tmp_path):
    (tmp_path / "m.pcla").write_bytes(format_1())
    model = Model(tmp_path / "m.pcla")
    assert "Format 1, for English" in describe(model)
    assert reference.answer(model, "Ab a") == ["0000", "two", "Second.", "one"]
