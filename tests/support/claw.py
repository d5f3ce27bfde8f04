"""What the engine's and the toolchain's tests share: a tiny model, and clients of the programs."""

import contextlib
import os
import platform
import select
import socket
import string
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
from hypothesis import settings

from hilbench_base.cache import cached, content_key
from hilbench_toolchain.container import seal
from hilbench_toolchain.intents.encoder import Encoder, Layer, Linear, Norm
from hilbench_toolchain.intents.head import fit_head, with_threshold
from hilbench_toolchain.intents.languages import ENGLISH
from hilbench_toolchain.intents.pcla import (
    encoder_sections,
    intent_sections,
    pack_pcla,
    value_section,
    vocabulary_sections,
)
from hilbench_toolchain.intents.samples import encode_examples
from hilbench_toolchain.intents.tagger import fit_tagger
from hilbench_toolchain.intents.unigram import Unigram
from hilbench_toolchain.intents.vocabulary import END, START, UNKNOWN
from hilbench_toolchain.intents.wordpiece import WordPiece

ROOT = Path(__file__).parents[2]
DEVICE = ROOT / "scenarios/device"
CHINESE_DEVICE = ROOT / "scenarios/device-zh"
HOST = platform.machine()
DEADLINE = 60  # seconds
EFFORT = int(os.environ.get("HILBENCH_EFFORT", "1"))  # multiplies the number of random cases
# Undefined behaviour becomes a signal, which every test treats as a failure.
TRAP = ("-fsanitize=undefined", "-fsanitize-trap=undefined")

quick = settings(derandomize=True, deadline=None, database=None, max_examples=100 * EFFORT)


def clawtool(*arguments, **environment):
    command = [Path(sys.executable).with_name("clawtool"), *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, timeout=900
    )


def sanitised(name, sources):
    """zig has no AddressSanitizer runtime, so this build is gcc's."""
    sanitisers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    command = ["gcc", "-std=c11", "-O1", "-D_GNU_SOURCE", *sanitisers]

    def build(folder):
        inputs = [source for source in sources if source.suffix == ".c"]
        subprocess.run([*command, *inputs, "-o", folder / name], check=True, timeout=900)

    return cached("programs", content_key(*command, *sources), build) / name


def run_claw(program, weights, requests=b""):
    return subprocess.run(
        [program, "--weights", weights], input=requests, capture_output=True, timeout=10 * DEADLINE
    )


def replies(program, weights, requests):
    """The fields of the reply to each request."""
    encoded = [request if isinstance(request, bytes) else request.encode() for request in requests]
    result = run_claw(program, weights, b"".join(request + b"\n" for request in encoded))
    assert result.returncode == 0, result.stderr
    ready, *lines, last = result.stdout.decode().split("\n")
    assert (ready, last, len(lines)) == ("READY", "", len(requests)), result.stderr
    return [line.split("\t") for line in lines]


class Running:
    """A program that has said READY and answers each line with a line."""

    def __init__(self, *command):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._received = b""

    def __enter__(self):
        try:
            assert self.line() == "READY"
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def send(self, request):
        self.process.stdin.write(request.encode() + b"\n")

    def ask(self, request):
        self.send(request)
        return self.line()

    def call(self, command, number=0, data=b""):
        """For driver.c."""
        return [int(word) for word in self.ask(f"{command} {number} {data.hex()}").split()]

    def line(self):
        while b"\n" not in self._received:
            assert select.select([self.process.stdout], [], [], DEADLINE)[0], "no reply"
            chunk = self.process.stdout.read(1 << 16)
            assert chunk, f"ended with {self.process.wait(DEADLINE)}"
            self._received += chunk
        line, _, self._received = self._received.partition(b"\n")
        return line.decode()


def frame(request):
    return struct.pack("<H", len(request)) + request


class Client(contextlib.AbstractContextManager):
    """A connection to an engine's socket."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(DEADLINE)
        self.socket.connect(str(path))
        self.stream = self.socket.makefile("rb")

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def reply(self):
        (size,) = struct.unpack("<H", self.stream.read(2))
        return self.stream.read(size).decode().split("\t")

    def ask(self, request):
        self.socket.sendall(frame(request))
        return self.reply()


LETTERS = WordPiece(
    [UNKNOWN, START, END, *string.ascii_lowercase, *(f"##{c}" for c in string.ascii_lowercase)]
)


_PIECES = [
    *"▁abcdefghijklmnopqrstuvwxyz0123456789.,-°把客厅卧室调到度开灯二十",
    *("▁set", "▁the", "▁to", "▁hall", "▁2", "22", "客厅", "调到", "厅调", "▁把"),
]
PIECES = Unigram(
    [UNKNOWN, START, END, *_PIECES],
    [-8000, 0, 0, *(-2000 - 37 * (index % 11) for index in range(len(_PIECES)))],
)


def tiny_encoder(units):
    """Random weights. The heads and the width differ by layer, and do not fill their last group."""
    generator = np.random.default_rng(0)

    def normal(spread, *shape):
        return generator.normal(0, spread, shape).astype(np.float32)

    def linear(rows, columns):
        return Linear(normal(columns**-0.5, rows, columns), normal(0.1, rows))

    def norm():
        return Norm(1 + normal(0.1, 128), normal(0.1, 128))

    layers = [
        Layer(
            linear(96 * heads, 128),
            linear(128, 32 * heads),
            norm(),
            linear(width, 128),
            linear(128, width),
            norm(),
        )
        for heads, width in ((3, 200), (4, 64))
    ]
    return Encoder(normal(0.1, units, 128), normal(0.05, 130, 128), norm(), 32, layers)


def tiny_sections(examples, vocabulary=LETTERS, keep=95):
    weights, stored = encoder_sections(tiny_encoder(len(vocabulary.units)))
    samples = encode_examples(examples.labelled(), stored, vocabulary, with_term_vectors=True)
    intents = len(examples.intents)
    head = with_threshold(fit_head(samples, intents, 10_000, ENGLISH), samples, [], keep, ENGLISH)
    tagger = fit_tagger(samples, intents, 10_000) if any(examples.marks) else None
    return [
        *vocabulary_sections(vocabulary),
        *weights,
        *intent_sections(examples, head, stored.tap),
        value_section(tagger),
    ]


def write_model(path, sections):
    path.write_bytes(seal(pack_pcla(sections)))
    return path
