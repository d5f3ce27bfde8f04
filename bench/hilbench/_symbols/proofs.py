"""Finding and testing a caller where no table or symbol vouches for it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from hilbench._symbols.context import Context
from hilbench._symbols.memory import region_at
from hilbench._symbols.process import Place, Process
from hilbench._symbols.rules import Rule
from hilbench._symbols.stops import Stop, StopError

_MAX_SCAN = 512  # words of the stack in which a proof of a caller is looked for
_MAX_PROOFS = 6  # calls that are tried
_MAX_DEDUCED = 3  # frames in a row, as for abort() in __assert_fail()
_MAX_CALLS = 32  # of one function, among which its caller is deduced


def could_call(process: Process, caller: Context, callee: Context) -> bool:
    """Tests a guess, which might have found an old return address on the stack."""
    if not process.site(caller).is_possible:
        return False
    home, place = process.place(caller), process.place(callee)
    target = home.call.target if home and home.call else None
    if home is None or place is None or target is None or home.sites.may_go_anywhere(target):
        return True
    if home.sites is not place.sites:
        return False
    return place.sites.rule_if_called_at(target, place.pc, callee.is_caller) is not None


def proven_caller(context: Context, place: Place, scans: bool) -> Context | None:
    """For a function whose start is not known: a direct call gives the start of its target.

    That is proof if a path leads from there to this frame, and the rule along that path finds the
    return address of the same call.
    """
    for address, target in islice(_direct_calls(context, place, scans), _MAX_PROOFS):
        if rule := place.sites.rule_if_called_at(target, place.pc, context.is_caller):
            with suppress(StopError):
                if (caller := context.caller(rule)).pc == address:
                    return caller
    return None


def _direct_calls(context: Context, place: Place, scans: bool) -> Iterator[tuple[int, int]]:
    """Return addresses in the link register and on the stack, each with its call's target."""
    machine, memory, word = context.machine, context.memory, context.machine.word
    candidates = [context.values[machine.link]] if machine.link in context.values else []
    stack = memory.read(context.sp, _MAX_SCAN * word) if scans else b""
    for start in range(0, len(stack), word):
        candidates.append(int.from_bytes(stack[start : start + word], "little"))
    # Only this module is looked at, so that an old address costs no copy of another file.
    region = region_at(context.address, memory.regions)
    for address in dict.fromkeys(map(context.unsigned, candidates)):
        if region and region.start <= address < region.end:
            call = place.sites.call_before(address - place.bias)
            if call and call.target is not None:
                yield address, call.target


def deduced_caller(process: Process, context: Context, rule: Rule) -> Context:
    """For a function that never returns, and so kept no return address, as clang builds for ARM.

    A static program shows all its calls of the function. The stack must rule out all but one.
    """
    try:
        callers = _possible_callers(process, context, rule, _MAX_DEDUCED)
    except StopError:
        callers = []
    if len(callers) != 1:
        raise StopError(Stop.LOST_LINK)
    return callers[0]


def _possible_callers(process: Process, context: Context, rule: Rule, depth: int) -> list[Context]:
    """Raises StopError if some call can be neither found nor tested."""
    place = process.place(context)
    calls = place.sites.calls_of_function(place.pc) if place else None
    if place is None or calls is None or len(calls) > _MAX_CALLS or not depth:
        raise StopError(Stop.LOST_LINK)
    possible = []
    for address in calls:
        caller = context.caller(rule, return_address=address + place.bias)
        next_rule = process.site(caller).rule
        if next_rule is None:
            raise StopError(Stop.LOST_LINK)
        if caller.has_lost_link(next_rule):
            fits = bool(_possible_callers(process, caller, next_rule, depth - 1))
        else:
            fits = could_call(process, caller.caller(next_rule), caller)
        if fits:
            possible.append(caller)
    return possible
