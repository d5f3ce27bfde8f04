"""Reads the kernel's "newc" cpio format, with none of the code that writes it."""

from hilbench_images.cpio import Entry

MAGIC = b"070701"
HEADER_SIZE = 110  # the magic, and 13 fields of 8 hex digits


def aligned(offset):
    return offset + -offset % 4


def read_archives(data):
    """The entries of archives that are joined end to end. Each must belong to root."""
    offset = 0
    while offset < len(data):
        header = data[offset : offset + HEADER_SIZE]
        assert header.startswith(MAGIC)
        fields = [int(header[at : at + 8], 16) for at in range(len(MAGIC), HEADER_SIZE, 8)]
        _, mode, uid, gid, _, _, size, _, _, _, _, name_size, _ = fields
        name_start = offset + HEADER_SIZE
        name = data[name_start : name_start + name_size - 1].decode()  # without its NUL
        content_start = aligned(name_start + name_size)
        if name != "TRAILER!!!":
            assert (uid, gid) == (0, 0)
            yield Entry(name, mode, data[content_start : content_start + size])
        offset = aligned(content_start + size)
