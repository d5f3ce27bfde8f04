# An HTTP server: Debian's lighttpd, serving the JSON files in www/.
#   hilbench run examples/lighttpd/suite.yaml --target qemu-a7
subject:
  name: lighttpd
  build: hilbench debian lighttpd --bare --out build/$HILBENCH_ARCH
  root: {armv7: build/armv7, aarch64: build/aarch64, riscv64: build/riscv64, x86_64: build/x86_64}
  binary: /usr/sbin/lighttpd
  files: [lighttpd.conf, www]
  args: [-D, -f, lighttpd.conf]
  via: http
  socket: 8080

scenarios:
  - name: readings
    kind: accuracy
    dataset: cases.csv
    answer: $.reading.value
    limits: {accuracy: 100 %}

  - name: busy
    kind: latency
    requests: requests.txt
    clients: 4
    limits: {latency_p95: 2 s}

  - name: footprint
    kind: memory
    requests: requests.txt
    limits: {peak_rss: 4 MiB}

  - name: life
    kind: service
    requests: requests.txt
    idle: 1 s
    limits: {idle_cpu: 20 %, written_bytes: 0 bytes, shutdown_time: 10 s}
