"""Power cuts: emulated ones on a disk that logs its writes, and real ones on a board."""
