"""The share of a core that a subject takes while it is idle.

CPU time alone would flatter a subject on a busy target, where it gets only part of what it wants.
"""

from typing import NamedTuple

from hilbench._probe.life import IdleSpell
from hilbench._probe.readings import SchedulerTimes
from hilbench._subject.stolen_time import NANOSECONDS_PER_SECOND, TimedSample

# In nanoseconds. The time of the children that a process has waited for is known to two ticks.
_ROUNDING = 20_000_000
_NEARLY_ALL = 0.9


class IdleShare(NamedTuple):
    """In cores."""

    wanted: float  # what it would take with the target to itself
    stolen: float  # the part of that which may not be its doing


def work_in(spell: IdleSpell) -> TimedSample:
    """The work of the threads that slept, which a slowed CPU or emulator draws out."""
    return TimedSample(spell.cpu / NANOSECONDS_PER_SECOND, SchedulerTimes(cpu=spell.cpu))


def was_always_runnable(spell: IdleSpell) -> bool:
    return spell.runnable >= _NEARLY_ALL * spell.elapsed


def idle_share(spell: IdleSpell, slowed: float) -> IdleShare:
    """A thread that never slept wants a whole core, whatever it got. The others add this:

        cpu / (elapsed - waited)

    That is their share of the time in which they were not kept from a core. `slowed` is the seconds
    of their CPU time that are owed to a slowed machine.
    """
    used = spell.cpu / spell.elapsed
    waited = spell.queued
    if spell.unseen > _ROUNDING and not spell.spinners:
        # The waits of threads that came and went are not counted, but were sampled.
        waited = max(waited, spell.runnable - spell.cpu)
    wanted = max(used, spell.cpu / max(spell.elapsed - waited, spell.cpu, 1))
    if wanted >= _NEARLY_ALL and was_always_runnable(spell):
        # It spins too, in a loop that forks or hands a lock round, and would at any speed.
        return IdleShare(spell.spinners + wanted, 0)
    stolen = wanted - used + slowed * NANOSECONDS_PER_SECOND / spell.elapsed
    return IdleShare(spell.spinners + wanted, min(stolen, wanted))


def uncounted_share(spell: IdleSpell) -> float:
    """Of a traced run: what the children that nobody waited for took."""
    return spell.uncounted / spell.elapsed if spell.uncounted > 2 * _ROUNDING else 0
