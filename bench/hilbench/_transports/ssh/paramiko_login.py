"""Authenticating to one host through paramiko."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import paramiko

from hilbench._transports.ssh.hop import Hop

_KEY_FILE_ERRORS = (
    paramiko.SSHException,
    paramiko.pkey.UnknownKeyType,
    ValueError,
    TypeError,
    OSError,
)
# A server that hangs up after this many has run out of tries. One that does so sooner was lost.
_REFUSALS_BEFORE_HANG_UP = 3
_MOST_FACTORS = 3  # that a server may want, one after another
# Each method that the bench has, and the keyword that switches it off.
_SWITCHES = {
    "publickey": "PubkeyAuthentication",
    "password": "PasswordAuthentication",
    "keyboard-interactive": "KbdInteractiveAuthentication",
}

# It returns the methods that the server wants next, if it has accepted this one but is not content.
_Try = Callable[[], list[str]]


class Authentication:
    """Tries each way to log in to one host, until the server accepts one."""

    def __init__(
        self, session: paramiko.Transport, hop: Hop, resources: contextlib.ExitStack
    ) -> None:
        self._session = session
        self._hop = hop
        self._resources = resources
        self._hints: dict[str, None] = {}
        self._refusals = 0
        self._offered = list(_SWITCHES)  # by the server, as far as it has said
        self._has_answered = False
        self._unanswered: str | None = None
        self._banner = ""

    def run(self) -> None:
        """`none` comes first, which is how Dropbear takes a blank password."""
        session = self._session
        self._is_accepted(functools.partial(session.auth_none, self._hop.user))
        for _ in range(_MOST_FACTORS):
            if session.is_authenticated() or not any(map(self._is_accepted, self._tries())):
                break
        if session.is_authenticated():
            return
        if self._unanswered is not None:
            raise self._hop.unanswered_error(self._unanswered)
        raise self._hop.refused_login_error(self._banner, *self._hints)

    def _is_accepted(self, attempt: _Try) -> bool:
        try:
            self._offered = attempt()
        except paramiko.BadAuthenticationType as error:
            self._offered = error.allowed_types
            self._refusals += 1
            return False
        except (paramiko.SSHException, EOFError) as error:
            if self._unanswered is not None:
                return False
            was_lost = not self._session.is_active() and self._refusals < _REFUSALS_BEFORE_HANG_UP
            is_refusal = isinstance(error, paramiko.AuthenticationException)
            if was_lost or not is_refusal or "timeout" in str(error):
                raise
            self._refusals += 1
            return False
        finally:
            banner = self._session.auth_handler and self._session.auth_handler.banner
            if isinstance(banner, bytes):  # each try has a handler of its own
                self._banner = banner.decode(errors="replace")
        return True

    def _tries(self) -> Iterator[_Try]:
        preferred = self._hop.config.value("PreferredAuthentications").split(",")
        tries = list(self._every_try())
        if any(preferred):
            tries = [each for method in preferred for each in tries if each[0] == method]
        for method, attempt in tries:
            is_off = self._hop.config.value(_SWITCHES[method]) in ("no", "false")
            if method in self._offered and not is_off and self._session.is_active():
                yield attempt

    def _every_try(self) -> Iterator[tuple[str, _Try]]:
        """What the lab file names comes first, since a server allows few tries."""
        session, hop = self._session, self._hop
        yield from self._with_keys(self._read_keys([hop.lab_key] if hop.lab_key else []))
        if hop.password is not None:
            by_password = functools.partial(session.auth_password, fallback=False)
            yield "password", functools.partial(by_password, hop.user, hop.password)
            by_prompt = functools.partial(session.auth_interactive, hop.user, self._answer)
            yield "keyboard-interactive", by_prompt
        yield from self._with_keys(self._read_keys(hop.other_keys))
        yield from self._with_keys(self._agent_keys)

    def _with_keys(self, keys: Sequence[paramiko.PKey]) -> Iterator[tuple[str, _Try]]:
        for key in keys:
            yield "publickey", functools.partial(self._session.auth_publickey, self._hop.user, key)

    def _read_keys(self, paths: Sequence[Path]) -> list[paramiko.PKey]:
        keys = []
        for path in filter(Path.is_file, paths):
            try:
                keys.append(paramiko.PKey.from_path(path))
            except _KEY_FILE_ERRORS:
                self._hints[self._hop.unusable_key_hint(path)] = None
        return keys

    @functools.cached_property
    def _agent_keys(self) -> Sequence[paramiko.PKey]:
        """With IdentitiesOnly, only those that the key files name, by their public halves."""
        keys = self._resources.enter_context(contextlib.closing(paramiko.Agent())).get_keys()
        if self._hop.config.value("IdentitiesOnly") != "yes":
            return keys
        named = b""
        for path in self._hop.key_files():
            with contextlib.suppress(OSError):
                named += (path if path.suffix == ".pub" else Path(f"{path}.pub")).read_bytes()
        return [key for key in keys if key.get_base64().encode() in named]

    def _answer(self, title: str, instructions: str, prompts: list[tuple[str, bool]]) -> list[str]:
        """The first prompt is taken to ask for the password, in whatever language.

        A later one, for a code or a new password, must get no answer at all.
        """
        if len(prompts) > (0 if self._has_answered else 1):
            self._unanswered = prompts[0 if self._has_answered else 1][0]
            raise paramiko.SSHException("unanswered")
        self._has_answered = self._has_answered or bool(prompts)
        return [self._hop.password or "" for _ in prompts]
