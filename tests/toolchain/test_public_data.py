"""Public files are checked against their hashes, whether downloaded or local."""

import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from hilbench_base.errors import BenchError
from hilbench_toolchain.public_data import PublicFile, fetch
from support.claw import clawtool

CONTENT = b"some public data" * 10_000


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.delenv("HILBENCH_DATA", raising=False)
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "file").write_bytes(CONTENT)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/file"
        yield PublicFile("set/file", url, len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
        server.shutdown()


def test_download_happens_once(served, tmp_path):
    assert fetch(served).read_bytes() == CONTENT
    (tmp_path / "file").unlink()
    assert fetch(served).read_bytes() == CONTENT


@pytest.mark.parametrize(
    "wrong", [CONTENT[:-1], CONTENT + b"!", CONTENT.upper()], ids=["short", "long", "other"]
)
def test_wrong_download_is_refused_and_not_kept(served, tmp_path, wrong):
    (tmp_path / "file").write_bytes(wrong)
    with pytest.raises(BenchError, match="sha256"):
        fetch(served)
    (tmp_path / "file").write_bytes(CONTENT)
    assert fetch(served).read_bytes() == CONTENT


def test_failed_download_says_where_to_put_the_file(served):
    with pytest.raises(BenchError, match=r"404.*HILBENCH_DATA/set/file"):
        fetch(replace(served, url=served.url + "-gone"))


def test_local_copy_is_checked_too(tmp_path):
    (tmp_path / "clinc150").mkdir()
    (tmp_path / "clinc150/data_full.json").write_text("{}")
    result = clawtool("data", "clinc150", "--out", tmp_path / "out", HILBENCH_DATA=str(tmp_path))
    assert result.returncode == 2
    assert "data_full.json: its sha256 is" in result.stderr
    assert not (tmp_path / "out").exists()
