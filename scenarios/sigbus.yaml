# Does MAP_POPULATE prevent SIGBUS? This suite tries five ways of mapping under six faults.
# Each scenario expects the outcome that Linux gives, even if that is a crash. So a pass means that
# the target has the outcomes in the table of docs/sigbus.md.
subject:
  name: mapper
  build:
    - clawtool cc --arch "$HILBENCH_ARCH" --out "build/$HILBENCH_ARCH/mapper" sigbus/mapper.c
    - yes model | head -c 65536 >build/mapper.$$ && mv build/mapper.$$ build/mapper.bin
  binary:
    armv7: build/armv7/mapper
    aarch64: build/aarch64/mapper
    riscv64: build/riscv64/mapper
    x86_64: build/x86_64/mapper
  symbols:
    armv7: build/armv7/mapper.debug
    aarch64: build/aarch64/mapper.debug
    riscv64: build/riscv64/mapper.debug
    x86_64: build/x86_64/mapper.debug
  files: [build/mapper.bin]
  ready: ^READY

scenarios:
  # Only madvise and mlock return an error for a short file.
  - &short-file
    name: short-file-lazy
    kind: fault
    fault: truncated-before-start
    file: mapper.bin
    requests: sigbus/requests.txt
    args: [lazy, file, mapper.bin]
    expect: crashes
  - {<<: *short-file, name: short-file-map-populate, args: [map-populate, file, mapper.bin], expect: crashes}
  - {<<: *short-file, name: short-file-memset, args: [memset, file, mapper.bin], expect: crashes}
  - {<<: *short-file, name: short-file-madv-populate, args: [madv-populate, file, mapper.bin], expect: refuses}
  - {<<: *short-file, name: short-file-mlock, args: [mlock, file, mapper.bin], expect: refuses}

  # Truncation takes pages away however they were brought in.
  - &cut-later
    name: cut-later-lazy
    kind: fault
    fault: truncated-after-ready
    file: mapper.bin
    requests: sigbus/requests.txt
    args: [lazy, file, mapper.bin]
    expect: crashes
  - {<<: *cut-later, name: cut-later-map-populate, args: [map-populate, file, mapper.bin], expect: crashes}
  - {<<: *cut-later, name: cut-later-memset, args: [memset, file, mapper.bin], expect: crashes}
  - {<<: *cut-later, name: cut-later-madv-populate, args: [madv-populate, file, mapper.bin], expect: crashes}
  - {<<: *cut-later, name: cut-later-mlock, args: [mlock, file, mapper.bin], expect: crashes}

  # mmap ignores a failure to populate, so the signal comes at the first touch.
  - &no-room
    name: no-room-lazy
    kind: fault
    fault: tmpfs-full
    folder: /dev/shm
    requests: sigbus/requests.txt
    args: [lazy, shm, /dev/shm]
    expect: crashes
  - {<<: *no-room, name: no-room-map-populate, args: [map-populate, shm, /dev/shm], expect: crashes}
  - {<<: *no-room, name: no-room-memset, args: [memset, shm, /dev/shm], expect: crashes}
  - {<<: *no-room, name: no-room-madv-populate, args: [madv-populate, shm, /dev/shm], expect: refuses}
  - {<<: *no-room, name: no-room-mlock, args: [mlock, shm, /dev/shm], expect: refuses}

  # Linux 6.1 retries a bad block without end when it populates a mapping. So does 6.12, except in
  # madvise, which then returns an error.
  # A board must allow read-error in its lab file.
  - &bad-block
    name: bad-block-lazy
    kind: fault
    fault: read-error
    file: mapper.bin
    timeout: 4 s
    requests: sigbus/requests.txt
    args: [lazy, file, mapper.bin]
    expect: crashes
  - {<<: *bad-block, name: bad-block-map-populate, args: [map-populate, file, mapper.bin], expect: hangs}
  - {<<: *bad-block, name: bad-block-memset, args: [memset, file, mapper.bin], expect: crashes}
  - <<: *bad-block
    name: bad-block-madv-populate
    args: [madv-populate, file, mapper.bin]
    expect: [hangs, refuses]
  - {<<: *bad-block, name: bad-block-mlock, args: [mlock, file, mapper.bin], expect: hangs}

  # No way of mapping looks at the content.
  - &corrupt
    name: corrupt-lazy
    kind: fault
    fault: corrupted
    file: mapper.bin
    requests: sigbus/requests.txt
    args: [lazy, file, mapper.bin]
    expect: corrupts
  - {<<: *corrupt, name: corrupt-map-populate, args: [map-populate, file, mapper.bin], expect: corrupts}
  - {<<: *corrupt, name: corrupt-memset, args: [memset, file, mapper.bin], expect: corrupts}
  - {<<: *corrupt, name: corrupt-madv-populate, args: [madv-populate, file, mapper.bin], expect: corrupts}
  - {<<: *corrupt, name: corrupt-mlock, args: [mlock, file, mapper.bin], expect: corrupts}

  # Anonymous memory never gives SIGBUS. Populating it only makes the OOM kill come sooner.
  - &capped
    name: capped-lazy
    kind: fault
    fault: memory-cap
    cap: 2 MiB
    requests: sigbus/requests.txt
    args: [lazy, anonymous, '4']
    expect: killed
  - {<<: *capped, name: capped-map-populate, args: [map-populate, anonymous, '4'], expect: killed}
  - {<<: *capped, name: capped-memset, args: [memset, anonymous, '4'], expect: killed}
  - {<<: *capped, name: capped-madv-populate, args: [madv-populate, anonymous, '4'], expect: killed}
  - {<<: *capped, name: capped-mlock, args: [mlock, anonymous, '4'], expect: killed}
