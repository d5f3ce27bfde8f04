"""Power cuts in a guest, on subjects that keep a number in good and bad ways."""

import pytest

from hilbench._scenarios.power.cuts import Cut
from support import keeper
from support.bench import in_process

pytestmark = pytest.mark.needs("qemu")


def run(bench, way, count=1, **settings):
    subject = keeper.subject(bench.folder, count=count)
    return bench.run(keeper.scenario(way, **settings), target="qemu-a7", **subject)


def cuts_in(result):
    return result.scenario["details"]["power_cuts"]


def test_a_file_written_in_place_fails_and_its_cut_can_be_replayed(bench):
    result = run(bench, "in-place", expected=["0", "1"])
    assert result.code == 1, result.output
    cut = cuts_in(result)["cuts"][-1]
    assert f"`replay: {cut['name']}`" in result.scenario["reason"]
    assert "found state: 0 B" in result.output
    found = result.folder / result.scenario["logs"] / "outputs/after-the-cut"
    assert {path.name: path.read_bytes() for path in found.iterdir()} == {"state": b""}
    assert in_process("verify", result.folder)[0] == 0

    replayed = run(bench, "in-place", replay=cut["name"])
    assert replayed.code == 1, replayed.output
    assert cuts_in(replayed)["found"] == cuts_in(result)["found"]


def test_a_file_that_is_synced_and_renamed_survives_every_point_with_all_it_acknowledged(bench):
    result = run(bench, "renamed", durable=True)
    assert result.code == 0, result.output
    cuts = cuts_in(result)
    assert len(cuts["cuts"]) == cuts["points"] > 5
    assert {cut["answered"] for cut in cuts["cuts"]} == {0, 1}


@pytest.mark.parametrize(
    ("way", "settings", "phrase"),
    [
        ("out-of-order", {}, "'state' was written back ahead"),
        ("early-reply", {"durable": True}, "with '0' and not '1'"),
        ("overwritten", {"filesystem": "vfat"}, "'state' of 2.93 KiB"),
        ("in-place", {"filesystem": "ubifs"}, "'state' of 0 B"),
    ],
)
def test_each_fault_is_found(bench, way, settings, phrase):
    result = run(bench, way, **settings)
    assert result.code == 1, result.output
    assert phrase in result.scenario["reason"]


@pytest.mark.parametrize(("way", "filesystem"), [("two-slots", "vfat"), ("renamed", "ubifs")])
def test_a_careful_subject_passes_on_the_other_file_systems(bench, way, filesystem):
    result = run(bench, way, filesystem=filesystem, durable=True, cuts=3)
    assert result.code == 0, result.output
    assert cuts_in(result)["filesystem"] == filesystem


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [("in-memory", "wrote nothing"), ("renamed /dev/shm", "'/dev/shm/state', which is outside")],
)
def test_a_subject_that_keeps_nothing_on_the_disk_is_skipped(bench, arguments, phrase):
    result = run(bench, arguments)
    assert result.scenario["verdict"] == "skipped"
    assert phrase in result.scenario["reason"]


def test_a_file_system_that_does_not_mount_is_named_and_is_no_verdict(bench, monkeypatch):
    real, made = Cut.kept, []

    def spoil_the_first(cut):
        made.append(cut)
        write = next(write for write in cut.recording.entries if write.offset and write.size)
        return [write._replace(offset=0)] if len(made) == 1 else real(cut)

    monkeypatch.setattr(Cut, "kept", spoil_the_first)
    result = run(bench, "renamed", cuts=2)
    assert result.code == 3
    assert f"after the cut {made[0].name}, ext4 did not mount" in result.scenario["reason"]
    assert [cut["result"] for cut in cuts_in(result)["cuts"]] == ["unmountable", "survived"]
