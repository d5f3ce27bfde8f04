"""Guest images built from Debian packages, and the QEMU that runs them. Every module is private."""
