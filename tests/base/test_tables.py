"""Tables are read as people save them, and a bad one is refused with its line."""

import csv
import io
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbench_base.errors import UsageError
from hilbench_base.tables import MAX_BYTES, Row, read_lines, read_table
from support.claw import quick

CELL = st.text('ab ,;|\t"\n开\u2028', min_size=1, max_size=8).map(str.strip).filter(bool)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(name, content):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(folder / name, ["text", "intent"], ["reply"])

    return read


@quick
@given(
    rows=st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    preamble=st.sampled_from(["", "\ufeff", 'My 7" panel\n\n', "sep=;\n"]),
)
def test_csv_as_spreadsheets_save_it(read, rows, separator, ending, preamble):
    saved = io.StringIO()
    table = [
        ("Notes", " TEXT", "Intent ", ""),
        ("", "", "", ""),
        *(("x", *row, "") for row in rows),
        (),
    ]
    csv.writer(saved, delimiter=separator, lineterminator=ending).writerows(table)
    table = read("t.csv", preamble + saved.getvalue())
    expected = [{"text": text, "intent": intent, "reply": ""} for text, intent in rows]
    assert [row.cells for row in table] == expected


@quick
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.booleans())
def test_json_lines_round_trip(read, rows, escaped):
    lines = [
        json.dumps({"Text": text, "intent": intent, "x": []}, ensure_ascii=escaped)
        for text, intent in rows
    ]
    table = read("t.jsonl", "\r\n".join(lines))
    assert [(row.cells["text"], row.cells["intent"]) for row in table] == rows


def test_json_scalars_stay_as_typed(read):
    table = read("t.jsonl", '\n{"text": 1.50, "intent": true, "reply": null}')
    assert table == [Row(2, {"text": "1.50", "intent": "true", "reply": ""})]


def test_rows_know_their_first_line(read):
    table = read("t.csv", 'Title\ntext,intent\n"a\nb",c\n\ntext,intent\nd,e')
    assert [row.line for row in table] == [3, 7]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "t.csv:1: nothing in the first 20 lines"),
        (
            "t.csv",
            "Mine, today\n\nText;kind\na,b,c;d",
            "t.csv:3: the header has 'text', 'kind', but no column 'intent'",
        ),
        ("t.csv", "Mine\n;;\nsaid;kind\na;b", "t.csv:3: this row has 'said', 'kind', but no"),
        ("t.csv", '{"text": "a", "intent": "b"}', "t.csv:1: looks like JSON"),
        ("t.jsonl", '{"text": "a", "kind": "b"}', "is missing, and the row has 'text', 'kind'"),
        ("t.csv", "text,intent\n", "t.csv: no rows"),
        ("t.csv", "text,intent\nyes, please,agree", "t.csv:2: more cells"),
        ("t.csv", 'text,intent\n"open,a\nb,c', "t.csv:2: not valid CSV"),
        ("t.csv", "text,intent\na,b\nc,", "t.csv:3: 'intent' is missing"),
        ("t.csv", "text,Text,intent\na,b,c", "t.csv:2: 'text' is given twice"),
        ("t.csv", b"text,intent\ncaf\xe9,b", "t.csv:2: not UTF-8"),
        ("t.csv", "text,intent".encode("utf-16-le"), "t.csv:1: holds a NUL"),
        ("t.jsonl", '{"text": "a", "intent": "b"}\n{', "t.jsonl:2: not JSON"),
        ("t.jsonl", "[]", "t.jsonl:1: not a JSON object"),
        ("t.jsonl", '{"text": ["a"], "intent": "b"}', "t.jsonl:1: 'text' must be one text"),
        ("t.jsonl", r'{"text": "\ud800", "intent": "b"}', "t.jsonl:1: 'text' holds half"),
    ],
)
def test_bad_table_names_file_line_and_cause(read, name, content, message):
    with pytest.raises(UsageError, match=message):
        read(name, content)


def test_huge_file_and_pipe_are_refused_unread(tmp_path):
    (tmp_path / "huge.csv").touch()
    os.truncate(tmp_path / "huge.csv", MAX_BYTES + 1)
    os.mkfifo(tmp_path / "pipe.csv")
    for name, message in (("huge.csv", "limit of 64 MiB"), ("pipe.csv", "not a regular file")):
        with pytest.raises(UsageError, match=message):
            read_table(tmp_path / name, ["text"])


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [("a.csv", "text\n", "a\n"), ("a.jsonl", "", '{"text": 1}\n'), ("a.csv", "text\na", "\n")],
)
def test_a_table_of_millions_of_lines_is_refused(tmp_path, name, head, row):
    (tmp_path / name).write_text(head + row * 4_100_000)
    with pytest.raises(UsageError, match="limit of 1,000,000 rows"):
        read_table(tmp_path / name, ["text"])


def test_the_row_limit_counts_rows_and_not_lines(tmp_path, monkeypatch):
    monkeypatch.setattr("hilbench_base.tables.MAX_ROWS", 2)
    table = tmp_path / "a.csv"
    requests = tmp_path / "requests.txt"
    table.write_text('text,x\n"a\nb"\n,\n\nc\n')
    requests.write_text(" a\x0cb \r\n\n \nc\n")
    assert len(read_table(table, ["text"])) == 2
    assert read_lines(requests) == [" a\x0cb ", "c"]
    for path, read in (
        (table, lambda: read_table(table, ["text"])),
        (requests, lambda: read_lines(requests)),
    ):
        path.write_text(path.read_text() + "d")
        with pytest.raises(UsageError, match="limit of 2 rows"):
            read()
