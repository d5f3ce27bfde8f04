"""Writes a database of about 400 KiB to the path given."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

Path(sys.argv[1]).unlink(missing_ok=True)
with closing(sqlite3.connect(sys.argv[1])) as database, database:
    database.execute("CREATE TABLE readings (level INTEGER, note TEXT)")
    database.executemany(
        "INSERT INTO readings VALUES (?, ?)", ((n % 97, f"reading {n:020}") for n in range(10_000))
    )
