"""The manifest, as the bench and `sha256sum` read it."""

import subprocess

from hypothesis import given
from hypothesis import strategies as st

from hilbench._results.manifest import read_manifest, write_manifest

NAMES = st.text(st.sampled_from("ab \\\n\r*中"), min_size=1, max_size=8)


@given(st.lists(NAMES, min_size=1, max_size=3, unique=True))
def test_the_manifest_holds_any_file_name(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    for name in names:
        (folder / name).write_text(name)
    write_manifest(folder, names)
    assert list(read_manifest(folder)) == names
    subprocess.run(
        ["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder, check=True, timeout=60
    )
