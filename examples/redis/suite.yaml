# A database with a protocol of its own: Debian's Redis, set to keep each write that it confirms.
#   hilbench run examples/redis/suite.yaml --target qemu-a7
subject:
  name: redis
  build: hilbench debian redis-server --bare --out build/$HILBENCH_ARCH
  root: {armv7: build/armv7, aarch64: build/aarch64, riscv64: build/riscv64, x86_64: build/x86_64}
  binary: /usr/bin/redis-server
  files: [redis.conf]
  args: [redis.conf]
  # It listens before it has loaded its data, so the port alone is no sign that it is ready.
  ready: Ready to accept connections
  socket: 6379
  framing: resp

scenarios:
  - name: commands
    kind: accuracy
    dataset: cases.csv
    limits: {accuracy: 100 %}

  - name: busy
    kind: latency
    requests: writes.txt
    clients: 4
    limits: {latency_p95: 5 s}

  - name: life
    kind: service
    requests: writes.txt
    idle: 1 s
    limits: {idle_cpu: 20 %, written_bytes: 64 KiB, shutdown_time: 10 s}

  - name: killed
    kind: fault
    fault: killed-and-restarted
    requests: writes.txt
    requests_after: reads.txt
