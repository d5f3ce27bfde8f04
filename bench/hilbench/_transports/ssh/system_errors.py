"""Why the system's client could not log in to a host, from its log."""

import re
import shlex
from collections.abc import Iterator

from hilbench._transports.base import Attempt
from hilbench._transports.ssh.askpass import UNANSWERED
from hilbench._transports.ssh.hop import Hop
from hilbench._transports.ssh.system_command import SshCommand
from hilbench_base.errors import BenchError
from hilbench_base.processes import ProgramTimeout, run_program

OUT_OF_TRIES = "Too many authentication failures"
_NO_FAILURE = re.compile("Warning: Permanently added|Killed by signal|Disconnected from|$")
_KEY_TIMEOUT = 10  # seconds


def login_error(command: SshCommand, hop: Hop, heard: str, attempt: Attempt) -> BenchError | None:
    """None if this hop has nothing to report. `heard` is what servers said, as in a banner."""
    log = command.read_log(hop)
    if UNANSWERED in log:
        return hop.unanswered_error(log.rpartition(UNANSWERED)[2])
    if "HOST IDENTIFICATION HAS CHANGED" in log:
        file = re.search(r"Offending \S+ key in (.*):\d+", log)
        return hop.changed_key_error(file[1] if file else None)
    if re.search(r"No \S+ host key is known", log):
        accept = ["ssh", "-oStrictHostKeyChecking=ask", *hop.ssh_options, hop.alias, "true"]
        return BenchError(
            f"the host key of {hop} is not known, and your ssh config sets StrictHostKeyChecking;"
            f" check and accept it with: {shlex.join(accept)}"
        )
    if offer := re.search("Unable to negotiate.*?: (.*)", log):
        return hop.algorithms_error(offer[1].strip())
    if "Permission denied (" in log or OUT_OF_TRIES in log:
        return hop.refused_login_error(heard, *_key_hints(command, hop))
    lines = [line for line in log.splitlines() if not _NO_FAILURE.match(line)]
    if not lines:
        return None
    error = hop.lost_error(hop.quote("\n".join(lines)), heard)
    is_wrong_name = "Could not resolve hostname" in log and not attempt.was_reached
    if is_wrong_name or "Host key verification failed" in log:
        return BenchError(str(error))
    return error


def _key_hints(command: SshCommand, hop: Hop) -> Iterator[str]:
    """ssh passes over a key that it cannot use, and does not say so."""
    for path in hop.key_files():
        used = command.private_key(hop, path) if path == hop.lab_key else path
        try:
            result = run_program(["ssh-keygen", "-y", "-P", "", "-f", used], _KEY_TIMEOUT)
        except ProgramTimeout:
            continue
        if "bad permissions" in result.stderr:
            yield f"others can read {path}, so ssh does not use it (chmod 600)"
        elif result.exit_code:
            yield hop.unusable_key_hint(path)
    if hop.config.sets("PKCS11Provider"):
        yield "the bench gives PKCS11Provider no PIN (add the token to ssh-agent, with ssh-add -s)"
