"""The host's parts of a profile, on made-up samples."""

import random
import struct
from collections import Counter

import pytest

from hilbench._probe.messages import MalformedMessage
from hilbench._probe.sampling import SampleLog, Space
from hilbench._probe.stamps import StampLog, block_log_beside
from hilbench._record.profile import Function, Profile
from hilbench._subject.profiling import stacks
from hilbench._subject.profiling.plan import EFFORTS, Plan
from hilbench._subject.profiling.tally import Spot
from hilbench._symbols.machines import ARM
from hilbench._symbols.memory import Region, region_at
from hilbench_base.errors import BenchError


def places(*entries):
    return {"places": b"".join(struct.pack("<QIHH", *entry) for entry in entries)}


def mapping(process, start, path):
    return {"process": process, "start": start, "size": 0x1000, "offset": 0, "path": path}


def sent_stack(stack_pointer, size, chunks):
    registers = struct.pack("<17Q", 1, *[0] * 13, stack_pointer, 0, 0)
    packed = b"".join(struct.pack("<Q64s", *chunk) for chunk in chunks.items())
    fields = {"process": 1, "address": 0, "in_kernel": False, "weight": 1}
    return fields | {"registers": registers, "size": size, "chunks": packed}


def test_a_sample_is_read_by_what_its_process_had_mapped_then():
    log = SampleLog()
    log.add("sampled-exec", {"process": 1, "name": b"sh"})
    log.add("sampled-mapping", mapping(1, 0x1000, b"/bin/sh"))
    log.add("sampled-fork", {"process": 2, "parent": 1})
    log.add("sampled-places", places((0x1010, 2, 3, 1)))
    log.add("sampled-exec", {"process": 2, "name": b"cat"})
    log.add("sampled-mapping", mapping(2, 0x1000, b"/bin/cat"))
    # The first is in exec, with the registers of sh. The start of process 9 was lost.
    log.add("sampled-places", places((0x1020, 2, 0, 7), (0x1010, 2, 5, 2), (0x1010, 9, 1, 0)))

    seen = {
        (space.name, *(region.path for region in space.regions), address, in_kernel): count
        for (space, address, in_kernel), count in log.places.items()
    }
    assert seen == {
        ("sh", "/bin/sh", 0x1010, False): 3,
        ("sh", "/bin/sh", 0x1010, True): 1,
        ("cat", "/bin/cat", None, True): 7,
        ("cat", "/bin/cat", 0x1010, False): 5,
        ("cat", "/bin/cat", 0x1010, True): 2,
        ("[unknown]", 0x1010, False): 1,
    }


@pytest.mark.parametrize("seed", range(10))
def test_each_address_belongs_to_the_last_region_that_covered_it(seed):
    chance, space, expected = random.Random(seed), Space("p"), {}
    for number in range(12):
        start, size, offset = chance.randrange(50), chance.randrange(1, 20), chance.randrange(99)
        space = space.with_region(Region(start, start + size, "r-xp", offset, f"/{number}"))
        expected |= {start + step: (f"/{number}", offset + step) for step in range(size)}
    regions = {address: region_at(address, space.regions) for address in range(80)}
    found = {at: (each.path, each.offset + at - each.start) for at, each in regions.items() if each}
    assert found == expected


@pytest.mark.parametrize("seed", range(10))
def test_a_stack_is_made_whole_from_the_chunks_that_changed(seed):
    chance, log = random.Random(seed), SampleLog()
    memory, sent, expected = bytearray(1024), {}, []
    for _ in range(20):
        memory[chance.randrange(1024)] = chance.randrange(256)
        start = chance.randrange(1024)
        size = chance.randrange(1024 - start + 1)
        chunks = {at: bytes(memory[at : at + 64]) for at in range(start // 64 * 64, 1024, 64)}
        log.add("sampled-stack", sent_stack(start, size, dict(chunks.items() - sent.items())))
        sent |= chunks
        expected.append(bytes(memory[start : start + size]))
    assert [sample.stack for sample in log.stacks(ARM)] == expected


@pytest.mark.parametrize("damage", [{"size": 1 << 40}, {"registers": bytes(8)}, {"chunks": b"x"}])
def test_a_damaged_sample_is_refused(damage):
    log = SampleLog()
    log.add("sampled-stack", sent_stack(0, 0, {}) | damage)
    with pytest.raises(MalformedMessage):
        list(log.stacks(ARM))


@pytest.mark.parametrize("content", [b"", bytes(33), struct.pack("=4Q", 0x1000, 1, 1, 1)])
def test_block_counts_that_were_cut_off_are_refused(tmp_path, content):
    (tmp_path / "stamps").touch()
    block_log_beside(tmp_path / "stamps").write_bytes(content)
    log = StampLog(tmp_path / "stamps")
    with pytest.raises(BenchError, match="cut off"):
        log.take_block_counts()
    log.close()


def test_a_functions_time_is_divided_as_its_stacks_are():
    main, a, b, leaf, rare = map(Function, ["main", "a", "b", "leaf", "rare"])
    seconds = {Spot("p", leaf, False): 8, Spot("p", a, True): 2, Spot("p", rare, False): 1}
    callers = {Spot("p", leaf, False): Counter({(main, a): 3, (main, b): 1})}
    divided = stacks.divide_among_callers(seconds, callers)
    assert {";".join(each.name for each in calls): time for calls, time in divided.items()} == {
        "p;main;a;leaf": 6,
        "p;main;b;leaf": 2,
        "p;main;a;[kernel]": 2,
        "p;[other callers];rare": 1,
    }


def test_unknown_functions_of_one_module_are_one_call():
    in_a, in_b, named = Function("[unknown]", "a"), Function("[unknown]", "b"), Function("f")
    spot = Spot("p", in_b, False)
    callers = {spot: Counter([(in_a, in_a, named, named, in_a, in_b)])}
    (calls,) = stacks.divide_among_callers({spot: 1}, callers)
    assert calls[1:] == (in_a, named, named, in_a, in_b)


def test_a_huge_profile_is_bounded_and_keeps_its_times():
    chance = random.Random(1)
    functions = [Function(f"f{number}") for number in range(2500)]
    seconds = {Spot("p", each, False): 1 + number for number, each in enumerate(functions)}
    callers = {spot: Counter([tuple(chance.choices(functions, k=3))]) for spot in seconds}
    callers[Spot("p", functions[-1], False)] = Counter([tuple(functions[:250])])

    listed, kept = stacks.for_record(stacks.divide_among_callers(seconds, callers))

    profile = Profile(per="start", source="", sample_count=1, functions=listed, stacks=kept)
    assert len(kept) <= stacks.MOST_STACKS + stacks.MOST_LEAVES
    assert max(len(stack.calls) for stack in kept) == stacks.MOST_DEPTH
    assert profile.seconds == sum(seconds.values())
    own = profile.own_seconds()
    assert len(own) == stacks.MOST_LEAVES + 1
    assert all(own[each] == seconds["p", each, False] for each in functions[-stacks.MOST_LEAVES :])


@pytest.mark.parametrize("effort", EFFORTS.values(), ids=EFFORTS)
@pytest.mark.parametrize("cpu", [0, 1e-4, 0.03, 2, 500])
def test_a_plan_gives_about_the_samples_and_stacks_that_are_wanted(effort, cpu):
    plan = Plan(effort, ARM, cpu).stretched(most=50)
    samples = stacks_taken = 0.0
    for run in range(min(plan.runs, 1000)):
        sampling = plan.sampling(run, int(stacks_taken), 0)
        assert effort.shortest_period <= sampling.period < sampling.stack_period
        samples += cpu * plan.stretch / sampling.period
        stacks_taken += cpu * plan.stretch / sampling.stack_period / sampling.stride
    assert samples < 2 * effort.samples
    assert stacks_taken < 3 * effort.stacks
    if cpu > 0.01:
        assert samples > 0.99 * effort.samples
        assert stacks_taken > 0.9 * effort.stacks
