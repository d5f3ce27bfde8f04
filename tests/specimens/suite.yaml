# Subjects whose truth is known. Each `bad-` scenario must fail, and each `good-` one must pass.
# No verdict rests on the host's speed: a slow subject sleeps past its limit, and other time limits are very wide.
subject:
  name: specimens
  build:
    - clawtool cc --arch "$HILBENCH_ARCH" --out "build/$HILBENCH_ARCH/specimen" specimen.c
    - head -c 65536 /dev/zero | tr '\0' '\1' >build/model.$$ && mv build/model.$$ build/model.bin
  binary:
    armv7: build/armv7/specimen
    aarch64: build/aarch64/specimen
    riscv64: build/riscv64/specimen
    x86_64: build/x86_64/specimen
  files: [build/model.bin]

scenarios:
  - &start
    name: bad-slow-start
    kind: startup
    ready: ^READY
    runs: 1
    cache: warm  # on the instruction clock, a cold start's sleep cannot be told from a wait for the disk
    args: sleep=400 say=READY serve
    limits: {startup_p95: 100 ms}
  - {<<: *start, name: bad-never-ready, args: say=loading hang, timeout: 1 s}
  - {<<: *start, name: bad-crash-on-the-way-out, args: say=READY serve end segv, limits: {startup_p95: 20 s}}
  - {<<: *start, name: good-deaf-daemon, args: deaf=15 daemon say=READY hang, limits: {startup_p95: 20 s}}
  - {<<: *start, name: good-ready-on-stderr, cache: cold, args: long=100000 warn=READY serve, limits: {startup_p95: 20 s}}

  - &peak
    name: bad-spike
    kind: memory
    ready: ^READY
    requests: requests.txt
    args: say=READY serve 3:spike=6000000 echo
    limits: {peak_rss: 4 MiB, growth: 100 KiB}
  - {<<: *peak, name: bad-spike-in-a-child, args: say=READY serve 3:spike-child=6000000 echo}
  - {<<: *peak, name: bad-spike-in-a-thread, args: say=READY serve 3:spike-thread=6000000 echo}
  - {<<: *peak, name: bad-too-much-between-two, args: hold=3000000 say=READY serve 3:spike-child=3000000 echo}
  - {<<: *peak, name: bad-leak, args: say=READY serve hold=65536 echo}
  - {<<: *peak, name: bad-shared-leak, args: say=READY serve hold-shared=65536 echo}
  - {<<: *peak, name: bad-crash-under-a-wrapper, args: wrap say=READY serve 4:segv echo}
  - {<<: *peak, name: good-huge-reservation, args: reserve=400000000 say=READY serve echo}
  - {<<: *peak, name: good-memory-shared-with-a-child, args: hold=3000000 say=READY serve spike-child=4096 echo}
  - {<<: *peak, name: good-many-threads, args: threads=12 say=READY serve echo}
  - {<<: *peak, name: good-buffer-made-on-first-use, args: say=READY serve 1:hold=1000000 echo}
  - {name: good-no-ready-line, kind: memory, requests: requests.txt, args: serve echo, limits: {peak_rss: 4 MiB}}
  - {name: bad-brief-and-large, kind: memory, ready: ^done, args: spike=6000000 say=done, limits: {peak_rss: 4 MiB}}

  - {<<: *peak, name: bad-first-page-only, args: first-page=1048576 say=READY serve echo, limits: {populated: 90 %}}
  - {<<: *peak, name: bad-late-faults, args: first-page=1048576 say=READY serve fill echo, limits: {minor_faults: 20}}
  - {<<: *peak, name: bad-allocates, args: say=READY serve spike=4096 echo, limits: {allocation_calls: 4}}
  - <<: *peak
    name: good-populated
    args: first-page=1048576 fill say=READY serve fill echo
    limits: {populated: 90 %, minor_faults: 20, allocation_calls: 4}

  - &fault
    name: bad-sigbus-when-cut
    kind: fault
    ready: ^READY
    fault: truncated-after-ready
    file: model.bin
    requests: requests.txt
    args: map=model.bin say=READY serve sum
  - {<<: *fault, name: bad-hangs-when-cut, args: say=READY serve if-short=model.bin hang echo, timeout: 2 s}
  - {<<: *fault, name: bad-exits-0-when-cut, args: say=READY serve if-short=model.bin exit=0 echo}
  - {<<: *fault, name: bad-trusts-a-short-file, fault: truncated-before-start, args: load=model.bin say=READY serve sum}
  - {<<: *fault, name: bad-trusts-a-corrupt-file, fault: corrupted}
  - {<<: *fault, name: bad-sigbus-on-a-bad-block, fault: read-error}
  - {<<: *fault, name: good-copies-its-model, args: load=model.bin say=READY serve sum}
  - {<<: *fault, name: good-verifies-its-model, fault: corrupted, args: map=model.bin verify say=READY serve sum}
  - {<<: *fault, name: good-reads-a-bad-block, fault: read-error, args: load=model.bin say=READY serve sum}
  - &room
    name: bad-sigbus-with-no-room
    kind: fault
    ready: ^READY
    fault: tmpfs-full
    requests: requests.txt
    args: pool=/dev/shm/pool say=READY serve echo
  - {<<: *room, name: good-allocates-its-pool, args: safe-pool=/dev/shm/pool say=READY serve echo}
  - &cap {<<: *room, name: bad-over-the-cap, fault: memory-cap, cap: 4 MiB, args: hold=8000000 say=READY serve echo}
  - {<<: *cap, name: bad-child-over-the-cap, args: in-child hold=8000000 say=READY serve echo}
  - {<<: *cap, name: good-under-the-cap, cap: 4 MB, args: reserve=80000000 hold=1000000 say=READY serve echo}
  - &aligned {<<: *room, name: bad-misaligned, fault: strict-alignment, args: misalign say=READY serve echo}
  - {<<: *aligned, name: good-aligned, args: say=READY serve echo}
  - {<<: *room, name: good-starts-again, fault: killed-and-restarted, args: say=READY serve echo}

  - name: bad-floor-set-by-a-child
    kind: memory-floor
    ready: ^READY
    requests: requests.txt
    resolution: 8 MiB
    args: in-child hold=9000000 say=READY serve echo
    limits: {smallest_cap: 8 MiB}

  - &answers
    name: bad-one-wrong-answer
    kind: accuracy
    ready: ^READY
    dataset: cases.csv
    args: say=READY serve 2:part=not echo
    limits: {accuracy: 100 %}
  - {<<: *answers, name: bad-drops-a-reply, args: say=READY serve after=1 echo, timeout: 2 s}
  - {<<: *answers, name: good-logs-between-replies, args: say=READY serve say=log warn=log echo, ignore: ^log}
  - {<<: *answers, name: good-buffers-its-output, args: buffer say=READY serve echo, pty: true}
  - {<<: *answers, name: good-process-for-each, args: ['say={input}']}

  - name: bad-slow-tail
    kind: latency
    ready: ^READY
    requests: requests.txt
    repeat: 2
    args: say=READY serve 10:sleep=800 echo
    limits: {latency_p99: 300 ms}
  - name: bad-writes-too-much
    kind: service
    ready: ^READY
    settle: 0 s
    idle: 0.2 s
    args: file=log write=65536 say=READY hang
    limits: {written_bytes: 32 KiB}
  - &soak
    name: bad-answers-drift
    kind: soak
    ready: ^READY
    requests: requests.txt
    count: 20
    args: say=READY serve after=10 part=x echo
    limits: {changed_answers: 0}
  - {<<: *soak, name: bad-soak-leak, args: say=READY serve hold=16384 echo, limits: {growth_72h: 1 MiB}}
