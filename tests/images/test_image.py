"""Building a guest image."""

import pytest

from hilbench_base.cache import file_sha256
from hilbench_images.image import build_image
from hilbench_images.recipe import shipped_recipe
from support.initramfs import read_archives


@pytest.mark.needs("qemu")
def test_the_image_matches_its_manifest_and_is_cached_by_content(tmp_path):
    recipe = shipped_recipe("armv7")
    program = tmp_path / "tool"
    program.write_text("one")
    image = build_image(recipe, {"tool": program})
    files = {entry.name: entry for entry in read_archives(image.initramfs.read_bytes())}
    assert {"init", "bin/busybox", "usr/sbin/dropbear", "modules/virtio_blk.ko"} < set(files)
    assert files["sbin/tool"].content == b"one"
    assert image.manifest["initramfs_sha256"] == file_sha256(image.initramfs)
    versions = {package["name"]: package["version"] for package in image.manifest["packages"]}
    assert versions["linux-image-armmp-lpae"].startswith("6.")

    assert build_image(recipe, {"tool": program}) == image
    program.write_text("two")
    assert build_image(recipe, {"tool": program}) != image
