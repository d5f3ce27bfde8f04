"""Why the walk of a stack ends."""

from enum import Enum


class Stop(Enum):
    """Each is a phrase about the last frame. None quotes a value from the stack."""

    COMPLETE = ""
    NO_REGISTERS = "the thread's registers were not captured"
    TOO_DEEP = "only the innermost {count} frames are kept"
    NOT_CAPTURED = "the stack beyond {frame} was not captured"
    LOST_REGISTER = "the caller of {frame} is found through a register whose value is not known"
    LOST_LINK = "{frame} never returns, and so did not keep its return address"
    NO_RULE = "{frame} has no unwind tables, and its code does not show where its caller is"
    NO_CODE = "the code of {frame} could not be read"
    DAMAGED_RULE = "the unwind tables of {frame} are damaged"
    BAD_RETURN = "the stack is damaged: the return address of {frame} does not follow a call"
    BAD_FRAME = "the stack is damaged: the caller of {frame} has no place on it"
    BAD_GUESS = "{frame} has no unwind tables and no caller was found: the stack may be damaged"
    FAILED = "the bench failed to find the caller of {frame}"
    WILD_RETURN = "the stack may be damaged: the thread returned or jumped to where no code is"


class StopError(Exception):
    """Ends a walk."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop
