"""For tests of what a command must leave alone."""

import os
import shlex
import subprocess

from support.bench import SCRIPTS


def put(folder, files):
    """Writes each text under its name, with the folders above it."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def state_of(folder):
    """Every name below it, with a file's content or a link's target."""

    def state(path):
        if path.is_symlink():
            return path.readlink()
        return path.read_bytes() if path.is_file() else None

    return {path.relative_to(folder).as_posix(): state(path) for path in folder.rglob("*")}


def assert_refused(cli, *command, naming, leaving):
    """The command exits 2 with a message that has `naming`, and changes nothing in `leaving`."""
    before = state_of(leaving)
    code, output = cli(*command)
    assert (code, str(naming) in output) == (2, True), output
    assert state_of(leaving) == before


def with_tmpfs(folder, options, *command, **variables):
    """Runs one of our commands with a tmpfs on `folder`, in a mount namespace of its own."""
    script = f'mount -t tmpfs -o {options} none {shlex.quote(str(folder))} && exec "$@"'
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    program, *arguments = command
    process = subprocess.run(
        [*unshare, SCRIPTS / program, *arguments],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert "Traceback" not in process.stderr, process.stderr
    return process.returncode, process.stdout + process.stderr
