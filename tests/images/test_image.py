import stat

from hypothesis import given
from hypothesis import strategies as st

from hilbench_base.cache import file_sha256
from hilbench_images.cpio import Entry, archive
from hilbench_images.image import build_image
from hilbench_images.recipe import shipped_recipe


def read_archives(data):
    at = 0
    while at < len(data):
        assert data[at : at + 6] == b"070701"
        fields = [int(data[start : start + 8], 16) for start in range(at + 6, at + 110, 8)]
        content = (at + 110 + fields[11] + 3) & ~3
        name = data[at + 110 : at + 109 + fields[11]].decode()
        if name != "TRAILER!!!":
            assert fields[2:4] == [0, 0]  # owned by root
            yield Entry(name, fields[1], data[content : content + fields[6]])
        at = (content + fields[6] + 3) & ~3


@given(
    st.lists(
        st.builds(Entry, st.text("ab/灯", min_size=1), st.just(stat.S_IFREG | 0o644), st.binary())
    )
)
def test_archives_can_be_joined_and_read_back(entries):
    assert list(read_archives(archive(entries) * 2)) == entries * 2


def test_the_image_matches_its_manifest_and_is_cached_by_content(tmp_path):
    recipe, program = shipped_recipe("armv7"), tmp_path / "tool"
    program.write_text("one")
    image = build_image(recipe, {"tool": program})
    files = {entry.name: entry for entry in read_archives(image.initramfs.read_bytes())}
    assert {"init", "bin/busybox", "usr/sbin/dropbear", "lib/modules/virtio_blk.ko"} < set(files)
    assert files["sbin/tool"].content == b"one"
    assert image.manifest["initramfs_sha256"] == file_sha256(image.initramfs)
    assert any(
        p["name"] == "linux-image-armmp-lpae" and p["version"].startswith("6.")
        for p in image.manifest["packages"]
    )

    assert build_image(recipe, {"tool": program}) == image
    program.write_text("two")
    assert build_image(recipe, {"tool": program}) != image
