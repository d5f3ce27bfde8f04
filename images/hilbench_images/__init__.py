"""Guest images built from Debian packages. Every module is private."""
