"""Whether a kernel is booting behind a console, in which case nothing may be typed.

Before Linux 4.17, a PL011 that receives bytes before its driver has opened it is deaf from then on.
QEMU's does so under later kernels too, if many bytes are waiting. A few Enters do no harm there.
The kernel opens its console just before it starts the first program.
"""

import re
import time

# In seconds. A console that shows no prompt until Enter must get one in the end.
_SILENT_BOOT = 10  # from power-on, in which a boot loader would have spoken
_LONGEST_BOOT = 60  # from a sign of a boot
_FIRST_MOMENTS = 1  # of uptime, in which a kernel has seldom started a program
_EARLY_UPTIME = 10  # until which a kernel whose start was missed is taken to be booting

_BOOT_BEGAN = re.compile(
    rb"^U-Boot( SPL)? \d|^Starting kernel|Uncompressing Linux|Booting Linux on"
    rb"|^(\[[ \d.]+\] )?Linux version \d|reboot: Restarting|Rebooting in \d+ seconds"
)
_KERNEL_IS_UP = re.compile(
    rb"Freeing (unused kernel|init) memory|Run \S+ as init process|^INIT: |systemd\[1\]"
    rb"|press Enter to activate|login: "
    rb"|^(?!U-Boot)(\S+ )?[^\s#]*[#$] "  # a shell's prompt, with a kernel message after it
)
_UPTIME = re.compile(rb"\[ *(\d+\.\d+)\] ")


class BootWatch:
    """Follows a console's lines. It outlasts a try at logging in, as a boot may."""

    def __init__(self) -> None:
        self._booting_until = float("-inf")  # on the monotonic clock
        self._may_be_booting_until = float("-inf")
        self._is_known_to_be_up = False
        self._uptime = float("inf")  # of the last kernel message

    @property
    def is_booting(self) -> bool:
        return time.monotonic() < self._booting_until

    @property
    def may_be_booting(self) -> bool:
        """Whether a slow and silent boot may still be under way. It is then given only Enter."""
        return time.monotonic() < self._may_be_booting_until

    def switched_on(self) -> None:
        self.expect(_SILENT_BOOT)
        self._may_be_booting_until = time.monotonic() + _LONGEST_BOOT

    def expect(self, seconds: float) -> None:
        """A boot begins. It is waited for so long, unless the console shows that it is over."""
        self._is_known_to_be_up = False
        self._booting_until = max(self._booting_until, time.monotonic() + seconds)

    def begin(self) -> None:
        """A boot is known to be under way."""
        self.expect(_LONGEST_BOOT)

    def end(self) -> None:
        self._is_known_to_be_up = True
        self._booting_until = self._may_be_booting_until = float("-inf")

    def see(self, line: bytes) -> None:
        if uptime := _UPTIME.match(line):
            self._see_uptime(float(uptime[1]))
        if _BOOT_BEGAN.search(line):
            self.begin()
        elif _KERNEL_IS_UP.search(line):
            self.end()

    def _see_uptime(self, uptime: float) -> None:
        """A quiet kernel with no boot loader before it may give no other sign."""
        has_gone_back = uptime < self._uptime
        self._uptime = uptime
        if uptime < _FIRST_MOMENTS and has_gone_back:
            self.begin()
        elif not self._is_known_to_be_up:
            self.expect(_EARLY_UPTIME - uptime)
