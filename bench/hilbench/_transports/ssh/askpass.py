"""How the system's client gets a password, which is only ever in the environment."""

import os
from pathlib import Path

from hilbench._transports.ssh.hop import Hop
from hilbench_base.cache import cached, content_key

UNANSWERED = "it asks for more than a password: "  # in the client's log, before the prompt

# ssh words its own prompt for a password in English. It puts "(USER@HOST) " before a server's,
# which may be in any language. The first of those is taken to ask for the password. At a second,
# for a code or a new password, ssh is ended, since it would send an empty answer. Any other prompt
# is for a passphrase or a PIN, and a token locks itself after a few wrong ones.
_PROGRAM = f"""#!/bin/sh
case $1 in
"("*@*") "*)
    if [ -e "$HILBENCH_LOG.asked" ]; then
        printf '{UNANSWERED}%s\\n' "${{1#*) }}" >>"$HILBENCH_LOG"
        kill $PPID
        exit 1
    fi
    true >"$HILBENCH_LOG.asked" ;;
Enter\\ *) exit 1 ;;
*@*"'s password: ") ;;
*) exit 1 ;;
esac
printenv "$HILBENCH_ASK"
"""


def environment(board: Hop) -> dict[str, str]:
    """For the board's client, from which those of its jump hosts inherit it."""
    askpass = {"SSH_ASKPASS": str(_program()), "SSH_ASKPASS_REQUIRE": "force"}
    passwords = {_variable(hop): hop.password or "" for hop in board.chain}
    return {**os.environ, **askpass, **passwords}


def command_prefix(hop: Hop, log: Path) -> list[str]:
    """Tells one hop's client which password is its own, and where its log is."""
    return ["env", f"HILBENCH_ASK={_variable(hop)}", f"HILBENCH_LOG={log}"]


def _variable(hop: Hop) -> str:
    return f"HILBENCH_PASSWORD_{len(hop.chain)}"


def _program() -> Path:
    def write(folder: Path) -> None:
        (folder / "askpass").write_text(_PROGRAM)
        (folder / "askpass").chmod(0o755)

    return cached("programs", content_key(_PROGRAM), write) / "askpass"
