# Debian's sqlite3 under power cuts. It survives with its journal, and the last scenario fails: with
# the journal and syncing off, a cut leaves half a transaction in the database.
#   hilbench run examples/sqlite3/power-cuts.yaml --target qemu-a7
subject:
  name: sqlite3
  build:
    - hilbench debian sqlite3 --out "build/$HILBENCH_ARCH"
    - python3 make_database.py build/readings.db
  binary:
    armv7: build/armv7/usr/bin/sqlite3
    aarch64: build/aarch64/usr/bin/sqlite3
    riscv64: build/riscv64/usr/bin/sqlite3
  libraries: {armv7: build/armv7, aarch64: build/aarch64, riscv64: build/riscv64}
  files: [build/readings.db]
  args: [-bail, -cmd, "SELECT 'ready'", readings.db]
  ready: ^ready$

scenarios:
  # Each transaction moves an amount between two rows, so the total never changes.
  - &journal
    name: with-its-journal
    kind: power-cut
    requests: transfers.sql
    after: audit.sql
    expected: ok|479604
    cuts: 40

  # By default a cut can undo the last commit, since the journal's removal is not synced.
  - name: keeps-every-commit
    kind: power-cut
    args: [-bail, -cmd, PRAGMA synchronous = EXTRA, -cmd, "SELECT 'ready'", readings.db]
    requests: transfers.sql
    after: balance.sql
    durable: true
    cuts: 40

  - <<: *journal
    name: journal-and-syncing-off
    args: [-bail, -cmd, PRAGMA synchronous = OFF, -cmd, PRAGMA journal_mode = OFF, readings.db]
    ready: ^off$
