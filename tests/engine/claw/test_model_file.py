"""A short, damaged or vanishing file gives an error code: never a signal, never a wrong answer."""

import os
import random
import shutil
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench_toolchain.container import Section, pack, seal, unpack
from support.claw import EFFORT, Running, quick, replies, run_claw, tiny_sections, write_model

REQUEST = "aa aaaa"


@pytest.fixture(scope="module")
def refusal(claw, tmp_path_factory):
    path = tmp_path_factory.mktemp("damaged") / "m.pcla"

    def code_for(content):
        path.write_bytes(content)
        result = run_claw(claw, path)
        assert (result.returncode, result.stdout) == (1, b"")
        assert str(path) in result.stderr.decode()
        return result.stderr[:4].decode()

    return code_for


@pytest.fixture
def copy(tiny_model, tmp_path):
    return shutil.copy2(tiny_model, tmp_path / "m.pcla")


@pytest.mark.parametrize(
    "make", [lambda path: None, os.mkdir, os.mkfifo], ids=["missing", "folder", "fifo"]
)
def test_what_is_not_a_file_is_refused(claw, tmp_path, make):
    make(tmp_path / "m.pcla")
    result = run_claw(claw, tmp_path / "m.pcla")
    assert (result.returncode, result.stderr[:4]) == (1, b"0C01")


def test_header_faults_have_their_own_codes(refusal, tiny_model):
    content = tiny_model.read_bytes()
    assert refusal(b"text,intent\n" * 10) == "0C02"
    assert refusal(content[:4] + b"\3" + content[5:]) == "0C03"
    assert refusal(content + bytes(8)) == "0C04"
    assert refusal(seal(content[:6] + b"\3" + content[7:-8])) == "0C06"


@quick
@given(st.data())
def test_any_truncation_is_refused(refusal, tiny_model, data):
    content = tiny_model.read_bytes()
    assert refusal(content[: data.draw(st.integers(0, len(content) - 1))]) == "0C04"


@quick
@given(st.data())
def test_any_flipped_bits_are_refused(refusal, tiny_model, data):
    content = bytearray(tiny_model.read_bytes())
    bits = st.integers(12 * 8, len(content) * 8 - 1)
    for bit in data.draw(st.sets(bits, min_size=1, max_size=4)):
        content[bit // 8] ^= 1 << bit % 8
    assert refusal(content) == "0C05"


@pytest.mark.parametrize("model", ["tiny_model", "values_model"])
def test_wrong_words_under_a_valid_checksum_never_upset_the_sanitisers(
    sanitised_claw, model, tmp_path, request
):
    content = request.getfixturevalue(model).read_bytes()[:-8]
    count = struct.unpack_from("<I", content, 12)[0]
    directory = struct.iter_unpack("<4sII", content[16 : 16 + 12 * count])
    starts = [0, 48, *(offset for _, offset, _ in directory)]
    near_a_start = st.builds(
        lambda start, word: start // 4 + word, st.sampled_from(starts), st.integers(0, 11)
    )
    places = near_a_start | st.integers(0, len(content) // 4 - 1)
    edge_values = st.sampled_from([0, 1, 4, 30, 64, 512, 4096, 2**31 - 1, 2**31, 2**32 - 1])
    values = edge_values | st.integers(0, 2**32 - 1)

    @quick
    @given(st.dictionaries(places, values, min_size=1, max_size=3))
    def check(changes):
        changed = bytearray(content)
        for word, value in changes.items():
            struct.pack_into("<I", changed, 4 * word % len(content), value)
        (tmp_path / "m.pcla").write_bytes(seal(bytes(changed)))
        requests = f"{REQUEST} set the hall to 22.5\nÉé 开灯\n"
        result = run_claw(sanitised_claw, tmp_path / "m.pcla", requests.encode())
        assert result.stderr[:2] in (b"", b"0C", b"0D"), result.stderr.decode()
        assert (result.returncode, result.stdout.decode().count("\n")) in ((0, 3), (1, 0))

    check()


@pytest.mark.parametrize("tag", [b"UNIG", b"GRAM", b"VALU", b"VOCA", b"CHAR"])
def test_noise_within_a_section_never_upsets_the_sanitisers(
    sanitised_claw, values_model, tmp_path, tag
):
    """The tables' sizes mostly survive, so the engine runs on junk keys, rows and offsets."""
    layers, sections = unpack(values_model.read_bytes(), b"PCLA", 2)
    (section,) = (section for section in sections if section.tag == tag)
    content = section.content
    requests = f"set the hall to 22.5\n把客厅调到２２度\n{'℃' * 128}\n{'a 1' * 42}\n".encode()
    generator = random.Random(0)
    served = 0
    for _ in range(20 * EFFORT):
        changed = bytearray(content)
        start = generator.randrange(len(content))
        for at in range(start, min(len(content), start + generator.choice([2, 50, 10_000]))):
            changed[at] = generator.choice([0, 127, 128, 255, generator.randrange(256)])
        section.content = bytes(changed)
        (tmp_path / "m.pcla").write_bytes(seal(pack(b"PCLA", 2, layers, sections)))
        result = run_claw(sanitised_claw, tmp_path / "m.pcla", requests)
        assert result.stderr[:2] in (b"", b"0C", b"0D"), result.stderr.decode()
        assert (result.returncode, result.stdout.decode().count("\n")) in ((0, 5), (1, 0))
        served += result.returncode == 0
    assert served


@pytest.mark.parametrize("tag", [b"UNIG", b"GRAM", b"VALU"])
def test_a_section_of_format_2_that_is_short_or_absent_is_refused(refusal, values_model, tag):
    layers, sections = unpack(values_model.read_bytes(), b"PCLA", 2)
    others = [section for section in sections if section.tag != tag]
    (content,) = (section.content for section in sections if section.tag == tag)
    for kept in ([], *([Section(tag, content[:size])] for size in (0, 4, len(content) - 1))):
        assert refusal(seal(pack(b"PCLA", 2, layers, others + kept))) == "0C06"


def test_unknown_sections_and_longer_known_ones_are_accepted(
    claw, tiny_examples, tiny_model, tmp_path
):
    sections = [Section(b"NEW!"), *tiny_sections(tiny_examples)]
    for section in sections:
        section.array(b"from a later release")
    grown = write_model(tmp_path / "m.pcla", sections)
    assert replies(claw, grown, [REQUEST]) == replies(claw, tiny_model, [REQUEST])


@pytest.mark.parametrize("kept", [lambda size: 0, lambda size: size // 2, lambda size: size - 100])
def test_truncation_in_use_is_reported_until_the_file_is_restored(claw, copy, tiny_model, kept):
    with Running(claw, "--weights", copy) as engine:
        good = engine.ask(REQUEST)
        os.truncate(copy, kept(copy.stat().st_size))
        assert [engine.ask(REQUEST)[:4] for _ in range(2)] == ["0C07", "0C07"]
        copy.write_bytes(tiny_model.read_bytes())
        assert engine.ask(REQUEST) == good


def test_rewrite_in_place_is_reported(claw, copy):
    with Running(claw, "--weights", copy) as engine, copy.open("r+b", buffering=0) as file:
        file.seek(50_000)
        file.write(bytes(64))
        assert engine.ask(REQUEST).startswith("0C07")


def test_touching_replacing_or_deleting_the_file_does_no_harm(claw, copy, tmp_path):
    with Running(claw, "--weights", copy) as engine:
        good = engine.ask(REQUEST)
        (tmp_path / "new").write_bytes(b"another model")
        for change in (copy.touch, lambda: (tmp_path / "new").replace(copy), copy.unlink):
            change()
            assert engine.ask(REQUEST) == good


def test_truncation_in_the_middle_of_a_request_is_reported(claw, copy, tiny_model):
    """The engine is kept busy, so most cuts land between its checks and raise SIGBUS."""
    request = "a " * 64
    content = tiny_model.read_bytes()
    with Running(claw, "--weights", copy) as engine:
        good = engine.ask(request)
        seen = []
        for _ in range(20):
            engine.send(f"{request}\n" * 3 + request)
            seen.append(engine.line())
            os.truncate(copy, 4096)
            seen += [engine.line() for _ in range(3)] + [engine.ask(request)]
            copy.write_bytes(content)
    assert {line if line == good else line[:4] for line in seen} == {good, "0C07"}
