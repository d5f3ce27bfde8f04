# pico-claw, trained on a set of device commands and questions. This is what `make qualify` runs.
subject:
  name: pico-claw
  build:
    - clawtool build --arch "$HILBENCH_ARCH" --out "build/$HILBENCH_ARCH"
    - clawtool export intents device/examples.csv --out build/device.pcla
  binary:
    armv7: build/armv7/pico-claw
    aarch64: build/aarch64/pico-claw
    riscv64: build/riscv64/pico-claw
    x86_64: build/x86_64/pico-claw
  symbols:
    armv7: build/armv7/pico-claw.debug
    aarch64: build/aarch64/pico-claw.debug
    riscv64: build/riscv64/pico-claw.debug
    x86_64: build/x86_64/pico-claw.debug
  files: [build/device.pcla]
  args: [--weights, device.pcla]
  ready: ^READY
  error_reply: ^(?!0000)       # any code but success, even "out of scope"

scenarios:
  - name: cold-start
    kind: startup
    cache: cold
    runs: 20
    requests: device/requests.txt
    limits: {startup_p95: 800 ms}

  - name: warm-start
    kind: startup
    cache: warm
    runs: 20
    limits: {startup_p95: 800 ms}

  - name: queries
    kind: latency
    requests: device/requests.txt
    repeat: 1
    warmup: 1

  - name: footprint
    kind: memory
    requests: device/requests.txt
    limits: {peak_rss: 10 MiB, growth: 100 KiB, files_size: 7.2 MiB, minor_faults: 0, allocation_calls: 0}

  - name: weights-short-at-start
    kind: fault
    fault: truncated-before-start
    file: device.pcla
    requests: few-requests.txt
    expect: refuses

  - name: weights-cut-while-running
    kind: fault
    fault: truncated-after-ready
    file: device.pcla
    requests: few-requests.txt
    expect: [survives, stops]

  - name: answers
    kind: accuracy
    dataset: device/cases.jsonl    # model-labelled
    sample: 72
    seed: 1
    answer: ^\w+\t([^\t]*)
    # Steps over the first five fields, and takes each name=value after them.
    values: '^(?:[^\t]*\t){4}[^\t]*|\t([^\t=]+)=([^\t]*)'
    limits: {accuracy: 85 %, value_f1: 70 %}

  - name: over-a-socket
    kind: accuracy
    args: [--weights, device.pcla, --socket, claw.sock]
    socket: claw.sock
    framing: length16
    dataset: device/replies.csv
    answer: ^\w+\t[^\t]*\t([^\t]*)
    limits: {accuracy: 100 %}

  - name: over-a-serial-line
    kind: accuracy
    args: [--weights, device.pcla, --serial, '{serial}']
    request_format: AT+ASK={input}
    line_end: cr
    ignore: ^OK$
    error_reply: '^(?!\+ASK: 0000)'
    dataset: device/replies.csv
    answer: ',"[^"]*","([^"]*)"'
    limits: {accuracy: 100 %}
