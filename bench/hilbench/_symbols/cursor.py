"""Reading the numbers of DWARF's encodings from bytes that may be damaged."""


class DamagedError(Exception):
    """A file's content makes no sense, or passes a limit. The message is a phrase."""


def signed(value: int, bits: int) -> int:
    """The low bits of a value, in two's complement."""
    value &= (1 << bits) - 1
    return value - (1 << bits) if value >> (bits - 1) else value


class Cursor:
    """A position in little-endian bytes, which raises DamagedError at their end."""

    def __init__(self, content: bytes, position: int = 0) -> None:
        self.content = content
        self.position = position

    @property
    def is_at_end(self) -> bool:
        return self.position >= len(self.content)

    def take(self, size: int) -> bytes:
        start = self.position
        self.position += size
        if not 0 <= start <= self.position <= len(self.content):
            raise DamagedError("an entry is cut off")
        return self.content[start : self.position]

    def unsigned(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def signed(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little", signed=True)

    def byte(self) -> int:
        if not 0 <= self.position < len(self.content):
            raise DamagedError("an entry is cut off")
        self.position += 1
        return self.content[self.position - 1]

    def initial_length(self) -> tuple[int, int]:
        """The size of what follows, and the size of an offset in it."""
        size = self.unsigned(4)
        return (self.unsigned(8), 8) if size == 0xFFFFFFFF else (size, 4)

    def uleb(self) -> int:
        if (value := self.byte()) < 0x80:
            return value
        value &= 0x7F
        for shift in range(7, 70, 7):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise DamagedError("a number is too long")

    def sleb(self) -> int:
        start = self.position
        value = self.uleb()
        return signed(value, 7 * (self.position - start))

    def string(self) -> bytes:
        end = self.content.find(b"\0", self.position)
        if end < 0:
            raise DamagedError("a string has no end")
        return self.take(end + 1 - self.position)[:-1]
