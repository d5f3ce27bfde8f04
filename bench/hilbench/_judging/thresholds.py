"""How large and how certain a change between two runs must be to count."""

from hilbench._record import Unit
from hilbench._record.target_info import Clock

ALPHA = 0.05  # shared among all the figures of one comparison
TIME_THRESHOLDS: dict[Clock, float] = {"instructions": 0.005, "board": 0.1, "host": 0.25}
THRESHOLDS: dict[Unit, float] = {"bytes": 0.05, "ratio": 0.01, "count": 0.1}
# How far two runs of one subject were seen to differ in memory, with room to spare.
MEMORY_NOISE = 256 << 10
