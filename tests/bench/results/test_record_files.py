"""A record that is damaged, or too new, is refused with one message."""

import pytest


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged (not valid JSON"),
        (lambda text: "", "damaged (not valid JSON"),
        (lambda text: "[" * 100_000, "damaged (not valid JSON"),
        (lambda text: "[]", "no format number"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "format 2, newer than"),
        (
            lambda text: text.replace('"unit": "bytes"', '"unit": "furlongs"'),
            "measurements.peak_rss.unit",
        ),
        (lambda text: text.replace('"limit": 1024', '"limit": NaN'), "damaged (not valid JSON"),
    ],
)
def test_a_damaged_or_newer_record_gets_one_message(cli, real_run, tmp_path, damage, message):
    path = real_run / "record.json"
    path.write_text(damage(path.read_text()))
    for command in (
        ("report", real_run, "--out", tmp_path / "new.html"),
        ("compare", real_run, real_run),
    ):
        code, output = cli(*command)
        assert (code, str(path) in output, message in output) == (2, True, True), output
    assert not (tmp_path / "new.html").exists()
