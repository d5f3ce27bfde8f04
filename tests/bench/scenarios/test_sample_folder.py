"""A folder of samples, as a data set and as requests."""

import json
import os
import subprocess

import pytest

from hilbench._scenarios.sample_folder import describe_input, read_samples
from hilbench_base.errors import UsageError

READS_EACH = '#!/bin/sh\necho READY\nwhile read -r path; do cat "$path"; echo; done\n'


def make(folder, files):
    """From a mapping of names to contents, or from names alone."""
    if not isinstance(files, dict):
        files = dict.fromkeys(files, "text")
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
    return folder


def script(bench, text):
    (bench.folder / "subject.sh").write_text(text)
    return str(bench.folder / "subject.sh")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            [
                *(
                    "cat/1.png",
                    "golden retriever/2.JPG",
                    "labels.txt",
                    "README.md",
                    "cat/.DS_Store",
                ),
                *("cat/Thumbs.db", "cat/._1.png", "__MACOSX/cat/1.png", ".git/a/b", "cat/1.png~"),
            ],
            {"cat/1.png": "cat", "golden retriever/2.JPG": "golden retriever"},
        ),
        (["neg/1.txt", "pos/2.txt"], {"neg/1.txt": "neg", "pos/2.txt": "pos"}),
        (
            {"a.wav": "", "a.txt": "\ufeffone\r\ntwo\r\n", "b.png": "", "b.gt.txt": "b"}
            | {"s/t/C.png": "", "s/t/c.png.TXT": "", "README.txt": "", "metadata.csv": ""},
            {"a.wav": "one\ntwo", "b.png": "b", "s/t/C.png": ""},
        ),
        ({"a.txt": "chat", "a.gt.txt": "cat"}, {"a.txt": "cat"}),
    ],
)
def test_each_sample_finds_its_label(tmp_path, files, expected):
    assert dict(read_samples(make(tmp_path, files), labelled=True).samples) == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([".hidden"], "holds no sample"),
        (["a.png"], "a.png: has no label; move it to a sub-folder"),
        (["a.png", "cat/b.png"], "a.png: has no label"),
        (["test/cat/a.png"], "may be 'test' or 'cat'"),
        (["a.wav", "a.txt", "b.wav"], "b.wav: has no label, though others have"),
        (["a.wav", "a.txt", "b.txt"], "b.txt: no sample has the same name"),
        (["a.png", "a.txt", "a.gt.txt"], "may be in a.txt or in a.gt.txt"),
        (["a.png", "a.box", "a.txt"], "may label a.box or a.png"),
    ],
)
def test_a_doubtful_label_is_refused_with_its_cause(tmp_path, files, message):
    with pytest.raises(UsageError, match=message):
        read_samples(make(tmp_path, files), labelled=True)


def test_a_link_may_not_lead_out_of_the_folder(tmp_path):
    make(tmp_path, ["data/cat/a.png", "outside.png"])
    (tmp_path / "link").symlink_to("data")
    (tmp_path / "data/cat/b.png").symlink_to("a.png")
    assert len(read_samples(tmp_path / "link", labelled=True).samples) == 2
    for target, message in (("../../outside.png", "leads out"), ("..", "not to a file")):
        (tmp_path / "data/cat/c.png").symlink_to(target)
        with pytest.raises(UsageError, match=message):
            read_samples(tmp_path / "data", labelled=True)
        (tmp_path / "data/cat/c.png").unlink()
    os.mkfifo(tmp_path / "data/cat/c.png")
    with pytest.raises(UsageError, match="not a regular file"):
        describe_input(tmp_path / "data")


def test_a_folder_s_hash_is_that_of_its_listing(tmp_path):
    make(tmp_path, {"b/1.png": "one", "a b/2.png": "two", "a b/.hidden": ""})
    command = "sha256sum 'a b/2.png' b/1.png | sha256sum"
    listed = subprocess.check_output(command, shell=True, cwd=tmp_path, text=True)
    described = describe_input(tmp_path)
    assert (described.sha256, described.size, described.file_count) == (listed[:64], 6, 2)


def pets(bench, wrong=0):
    files = {f"{label}/{label} {n}.png": label for label in ("cat", "dog") for n in range(10)}
    make(bench.folder / "pets", files | {f"dog/dog {n}.png": "cat" for n in range(wrong)})
    return {"kind": "accuracy", "dataset": "pets", "limits": {"accuracy": "100 %"}}


@pytest.mark.parametrize("target", ["local", "qemu-a7"])
def test_a_subject_reads_each_sample_at_the_path_that_it_is_sent(bench, target):
    result = bench.run(pets(bench, wrong=1), binary=script(bench, READS_EACH), target=target)
    assert (result.code, result.value("accuracy")) == (1, 0.95)
    assert [file["name"] for file in result.record["subject"]["files"]][1:] == ["model.bin"]
    assert [(file["name"], file["file_count"]) for file in result.record["inputs"]] == [
        ("pets", 20)
    ]


def test_only_the_chosen_are_sent_and_nothing_gives_a_label_away(bench):
    lists_all = '#!/bin/sh\necho "$1" $(find . -name "*.png" | wc -l)\n'
    result = bench.run(pets(bench) | {"sample": 8}, binary=script(bench, lists_all), args="{input}")
    (log,) = result.folder.rglob("answers.jsonl")
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    assert [row["reply"] for row in rows] == [f"hilbench-samples/{n:06}.png 8" for n in range(1, 9)]
    labels = [row["expected"] for row in rows]
    assert labels != sorted(labels) == ["cat"] * 4 + ["dog"] * 4
    assert all(row["input"].startswith(row["expected"]) for row in rows)


@pytest.mark.slow
def test_another_kind_takes_the_folder_as_its_requests(bench):
    pets(bench)
    scenario = {"kind": "memory", "requests": "pets", "limits": {"files_size": "64 KiB"}}
    result = bench.run(scenario, binary=script(bench, READS_EACH), error_reply="^$")
    assert result.code == 0, result.output


@pytest.mark.slow
def test_a_sample_that_is_attached_is_not_also_sent_as_a_file(bench):
    prints_its_input = '#!/bin/sh\nfind . -name "*.png"\ncat\n'
    settings = {"via": "process", "request_encoding": "file"}
    result = bench.run(pets(bench, wrong=1), binary=script(bench, prints_its_input), **settings)
    assert result.value("accuracy") == 0.95
    assert [file["name"] for file in result.record["inputs"]] == ["pets"]
