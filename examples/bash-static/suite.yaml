# A static program that knows nothing of the bench: Debian's bash-static, as a server that runs
# each line that it is sent.
#   hilbench run examples/bash-static/suite.yaml --target qemu-a7
subject:
  name: bash-static
  build: hilbench debian bash-static --out "build/$HILBENCH_ARCH"
  binary:
    armv7: build/armv7/bin/bash-static
    aarch64: build/aarch64/bin/bash-static
    riscv64: build/riscv64/bin/bash-static
    x86_64: build/x86_64/bin/bash-static
  args: [-c, 'echo ready; while read -r line; do eval "$line"; done']
  ready: ^ready$

scenarios:
  - name: cold-start
    kind: startup
    cache: cold
    runs: 10
    limits: {startup_p95: 2 s}

  - name: footprint
    kind: memory
    requests: requests.txt
    repeat: 10
    limits: {peak_rss: 4 MiB, growth: 256 KiB}

  - name: answers
    kind: accuracy
    dataset: cases.csv
    limits: {accuracy: 100 %}
