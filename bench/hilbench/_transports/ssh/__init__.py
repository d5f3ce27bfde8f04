"""SSH as the way in, through paramiko or the system's client. Each is imported when it is used."""

from hilbench._transports.ssh.settings import Ssh

TRANSPORTS = {"ssh": Ssh}
