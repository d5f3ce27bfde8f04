"""Writing an initramfs."""

import stat

from hypothesis import given
from hypothesis import strategies as st

from hilbench_images.cpio import Entry, archive
from support.initramfs import read_archives

any_file = st.builds(
    Entry, st.text("ab/灯", min_size=1), st.just(stat.S_IFREG | 0o644), st.binary()
)


@given(st.lists(any_file))
def test_archives_can_be_joined_and_read_back(entries):
    assert list(read_archives(archive(entries) * 2)) == entries * 2
