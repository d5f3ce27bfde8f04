"""Which states a log of writes gives: all that a device could be left in, and no other."""

import random

import pytest

from hilbench._probe.disk_use import DiskMark
from hilbench._scenarios.power.cuts import choose, cuts_of, to_replay
from hilbench._scenarios.power.disk_log import LINE_SIZE, Recording, Write, parse_index
from hilbench._scenarios.power.file_systems import BLOCK, Ext4, Piece, Ubifs, Vfat
from hilbench._scenarios.power.write_back import EVERY_CALL, METADATA, WHEN_ASKED, one_file_each

FLUSH = Write(0, 0, 0)
PLAIN = Vfat(0)  # it has no bookkeeping
PAGE, ERASE_BLOCK = 2112, 64 * 2112


def recorded(*items):
    """A number is a write to that block, "flush" a flush, and "reply" or "settled" a mark."""
    entries, marks, answered = [], [], 0
    for item in items:
        if item in ("reply", "settled"):
            answered += item == "reply"
            marks.append(DiskMark(len(entries) * LINE_SIZE, answered, item == "settled"))
        else:
            entries.append(FLUSH if item == "flush" else Write(item * BLOCK, BLOCK, len(entries)))
    return Recording(entries, 0, marks)


def states(recording, layout=PLAIN):
    cuts = cuts_of(WHEN_ASKED, recording, layout, seed=1)
    return {(tuple(w.offset // BLOCK for w in cut.kept()), cut.epoch.answered) for cut in cuts}


def test_unflushed_writes_are_lost_in_any_order_and_flushed_ones_never():
    assert states(recorded(1, 2, "flush", "reply", 3)) == {
        ((), 0),
        ((1,), 0),
        ((2,), 0),
        ((1, 2), 1),
        ((1, 2, 3), 1),
    }


def test_a_reply_that_comes_before_the_flush_is_held_to_a_disk_without_the_write():
    assert ((), 1) in states(recorded(1, "reply", "flush"))
    assert ((), 1) not in states(recorded(1, "flush", "reply"))


@pytest.mark.parametrize("seed", range(20))
def test_no_cut_loses_what_was_flushed_before_a_reply_or_keeps_what_came_after_the_next(seed):
    rng = random.Random(seed)
    items = rng.choices([*range(8), "flush", "reply", "settled"], k=40)
    recording = recorded(*items)
    replies = [mark.index_size // LINE_SIZE for mark in recording.marks if not mark.is_settled]
    cuts = cuts_of(METADATA, recording, PLAIN, seed)
    assert len({cut.name for cut in cuts}) == len(cuts)
    for cut in cuts:
        kept = [write.source for write in cut.kept()]
        assert kept == sorted(set(kept))
        answered = cut.epoch.answered
        last_reply = replies[answered - 1] if answered else 0
        reached = max([last_reply, *kept])
        flushed = max((at for at in range(reached) if not recording.entries[at].size), default=0)
        assert {write.source for write in recording.entries[:flushed] if write.size} <= set(kept)
        if answered < len(replies):
            assert all(at < replies[answered] for at in kept)


def test_a_long_epoch_gives_each_prefix_and_each_single_loss():
    found = {blocks for blocks, _ in states(recorded(*range(9)))}
    assert {tuple(range(count)) for count in range(10)} <= found
    assert {tuple(n for n in range(9) if n != lost) for lost in range(9)} <= found


def test_a_write_that_changes_several_sectors_is_also_torn():
    recording = Recording([Write(0, BLOCK, 0, tear=1024)], 0, [])
    sizes = [[w.size for w in cut.kept()] for cut in cuts_of(WHEN_ASKED, recording, PLAIN, 1)]
    assert sizes == [[], [1024], [BLOCK]]


def test_the_journal_gives_points_only_at_its_commit_records():
    ext4 = Ext4(1 << 20)
    ext4.format()
    journal = min(ext4._journal) * BLOCK
    copy = Write(journal, BLOCK, 0, digest=7)
    commit = Write(journal + BLOCK, BLOCK, 1, head=bytes.fromhex("c03b399800000002"))
    in_place, data = Write(0, BLOCK, 2, digest=7), Write(BLOCK, BLOCK, 3, digest=8)
    assert ext4.bookkeeping([copy, commit, in_place, data]) == {copy, in_place}


def test_flash_is_cut_only_between_whole_pages_and_an_erased_block_forgets_them():
    flash = Ubifs(0)
    halves = [Write(2 * PAGE, 100, 0), Write(2 * PAGE + 100, PAGE - 100, 1)]
    recording = Recording([*halves, Write(3 * PAGE, PAGE, 2), Write(0, PAGE, 3)], 0, [])
    cuts = cuts_of(WHEN_ASKED, recording, flash, 1)
    assert [len(cut.kept()) for cut in cuts] == [0, 2, 4]
    assert flash.pieces(cuts[-1].kept()) == [Piece(0, ERASE_BLOCK, -1), Piece(0, PAGE, 3)]


def test_flash_has_kept_a_page_by_the_time_of_the_reply_that_follows_it():
    pages = [Write(2 * PAGE, PAGE, 0), Write(3 * PAGE, PAGE, 1)]
    cuts = cuts_of(WHEN_ASKED, Recording(pages, 0, [DiskMark(LINE_SIZE, 1, False)]), Ubifs(0), 1)
    assert [(len(cut.kept()), cut.epoch.answered) for cut in cuts] == [(0, 0), (1, 1), (2, 1)]


def test_the_last_write_to_a_sector_wins():
    whole, sector, again = Write(0, BLOCK, 0), Write(512, 512, 1), Write(0, BLOCK, 2)
    assert [piece.source for piece in PLAIN.pieces([whole, sector, again])] == [1, 2]


def test_every_seed_takes_all_the_states_within_some_request():
    request = [1, "settled", 2, 3, "settled", "reply"]  # as to truncate, and then to write
    long_run = [4, 5, 6, "settled"] * 50  # to start up, and to shut down
    points = cuts_of(EVERY_CALL, recorded(*long_run, *request * 5, *long_run), PLAIN, 1)
    points += cuts_of(WHEN_ASKED, recorded(*range(300)), PLAIN, 1)
    chosen = set()
    for seed in range(30):
        cuts = choose(points, 8, seed)
        assert any(cut.write_back == EVERY_CALL and len(cut.kept()) % 3 == 1 for cut in cuts)
        chosen.add(tuple(cut.name for cut in cuts))
    assert len(chosen) == 30
    assert [cut.name for cut in choose(points, 8, 29)] == [cut.name for cut in cuts]
    assert sorted(cut.name for cut in choose(points, 10_000, 1)) == sorted(c.name for c in points)


def test_every_seed_takes_the_disk_as_it_was_at_a_reply_however_much_else_is_synced():
    start_up = [1, "flush"] * 50
    points = cuts_of(WHEN_ASKED, recorded(*start_up, "reply", "reply", *start_up), PLAIN, 1)
    for seed in range(10):
        (first,) = choose(points, 1, seed)
        assert (first.epoch.answered, len(first.kept())) == (2, 50)


def test_a_replay_begins_with_its_cut_and_stays_within_that_request():
    points = cuts_of(METADATA, recorded(*[1, 2, "flush", "reply"] * 3), PLAIN, 1)
    names = [cut.name for cut in to_replay(points, "metadata/1.3")]
    assert names == ["metadata/1.3", "metadata/1.2", "metadata/1.1"]
    assert to_replay(points, "metadata/9.1") == to_replay(points, "timed/1") == []


def test_each_file_is_written_back_first_in_some_recording():
    assert one_file_each(["/a"]) == []
    policies = one_file_each([f"/{number}" for number in range(8)])
    assert sorted(n for each in policies for n in range(each.first, 8, each.stride)) == [*range(8)]


@pytest.mark.parametrize("seed", range(5))
def test_the_index_reads_back_as_it_is_written(seed):
    rng = random.Random(seed)
    sizes = (40, 16, 40, 16, 32)
    writes = [Write(*map(rng.getrandbits, sizes), rng.randbytes(8)) for _ in range(20)]
    lines = ["{:010x} {:04x} {:010x} {:04x} {:08x} ".format(*w[:5]) + w.head.hex() for w in writes]
    assert {len(line) + 1 for line in lines} == {LINE_SIZE}
    assert parse_index("\n".join(lines)) == writes
