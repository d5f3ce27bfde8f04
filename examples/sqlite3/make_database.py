"""Writes a database of about 400 KiB to the path given."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

Path(sys.argv[1]).unlink(missing_ok=True)
with closing(sqlite3.connect(sys.argv[1])) as database, database:
    database.execute("CREATE TABLE readings (level INTEGER, note TEXT)")
    rows = ((number % 97, f"reading {number:020}") for number in range(10_000))
    database.executemany("INSERT INTO readings VALUES (?, ?)", rows)
