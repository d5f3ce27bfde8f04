"""Result folders of invented builds, for `hilbench history`. No target produced them."""

from datetime import UTC, datetime, timedelta

from hilbench._reports.history.overview import study
from hilbench._results.history import read_archive
from hilbench._results.manifest import write_manifest
from support import made_up


def run(number, *scenarios, binary=None, **fields):
    """The run of that hour. Unless told otherwise, it has a label and a binary of its own."""
    started = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=number)
    fields = {"label": f"b{number}", "started": started.isoformat()} | fields
    record = made_up.record(*scenarios, **fields)
    record.subject.files[0].sha256 = made_up.file(binary or f"binary {number}").sha256
    return record


def peak(mebibytes):
    """A scenario with one figure, `peak_rss`, and a limit of 10 MiB."""
    plan = made_up.scenario("memory", "footprint", {"peak_rss": 10 * made_up.MIB})
    return made_up.judged(plan, samples={"peak_rss": [int(mebibytes * made_up.MIB)]})


def save(record, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "record.json").write_text(record.model_dump_json())
    write_manifest(folder, ["record.json"])
    return folder


def history_of(folder, records):
    for number, record in enumerate(records):
        save(record, folder / f"run-{number}")
    archive = read_archive([folder])
    assert archive.left_out == []
    return study(archive)
