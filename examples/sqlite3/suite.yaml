# A dynamically linked program: Debian's sqlite3 with its libraries. It reads a database through
# mmap in some scenarios, and with read() in others.
#   hilbench run examples/sqlite3/suite.yaml --target qemu-a7
# The expected outcomes are what sqlite3 does, not what one would wish: with mmap, an I/O error
# becomes a SIGBUS.
subject:
  name: sqlite3
  build:
    - hilbench debian sqlite3 --out "build/$HILBENCH_ARCH"
    - python3 make_database.py build/readings.db
  binary:
    armv7: build/armv7/usr/bin/sqlite3
    aarch64: build/aarch64/usr/bin/sqlite3
    riscv64: build/riscv64/usr/bin/sqlite3
    x86_64: build/x86_64/usr/bin/sqlite3
  libraries: {armv7: build/armv7, aarch64: build/aarch64, riscv64: build/riscv64, x86_64: build/x86_64}
  files: [build/readings.db]
  # The open transaction stops sqlite3 from checking the file's size again.
  args: [-bail, -mmap, '100000000', -cmd, "BEGIN; SELECT 'ready' FROM readings LIMIT 1", readings.db]
  ready: ^ready$

scenarios:
  - name: cold-start
    kind: startup
    runs: 5
    limits: {startup_p95: 5 s}

  - name: footprint
    kind: memory
    requests: queries.sql
    limits: {peak_rss: 6 MiB}

  - &mmap
    name: mmap-short-at-start
    kind: fault
    fault: truncated-before-start
    file: readings.db
    requests: queries.sql
    expect: refuses
  - {<<: *mmap, name: mmap-cut-while-running, fault: truncated-after-ready, expect: crashes}
  - {<<: *mmap, name: mmap-bad-block, fault: read-error, expect: crashes}
  - {<<: *mmap, name: mmap-corrupted, fault: corrupted, expect: [refuses, stops, corrupts]}

  - &read
    <<: *mmap
    name: read-cut-while-running
    args: [-bail, -mmap, '0', -cmd, "BEGIN; SELECT 'ready' FROM readings LIMIT 1", readings.db]
    fault: truncated-after-ready
    expect: stops
  - {<<: *read, name: read-bad-block, fault: read-error}

  - {name: misaligned, kind: fault, fault: strict-alignment, requests: queries.sql, expect: survives}
  - {name: capped, kind: fault, fault: memory-cap, cap: 8 MiB, requests: queries.sql, expect: survives}
