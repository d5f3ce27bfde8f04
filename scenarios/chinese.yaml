# pico-claw in Chinese, with values, as a board takes requests: AT commands on a serial line.
# The examples and the cases are model-labelled.
subject:
  name: pico-claw
  build:
    - clawtool build --arch "$HILBENCH_ARCH" --out "build/$HILBENCH_ARCH"
    - clawtool export intents device-zh/examples.csv --out build/device-zh.pcla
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
  files: [build/device-zh.pcla]
  args: [--weights, device-zh.pcla, --serial, '{serial}']
  ready: ^READY
  request_format: AT+ASK={input}
  line_end: cr
  ignore: ^OK$
  # Out of scope (0B01) and a missing value (0B02) are answers, which are scored.
  error_reply: '^(?!\+ASK: (0000|0B01|0B02))'

scenarios:
  - name: cold-start
    kind: startup
    cache: cold
    runs: 20
    requests: device-zh/requests.txt
    limits: {startup_p95: 800 ms}

  - name: warm-start
    kind: startup
    cache: warm
    runs: 20
    limits: {startup_p95: 800 ms}

  - name: footprint
    kind: memory
    requests: device-zh/requests.txt
    limits: {peak_rss: 10 MiB, growth: 100 KiB, files_size: 7.2 MiB, minor_faults: 0, allocation_calls: 0}

  - name: answers
    kind: accuracy
    dataset: device-zh/cases.jsonl
    sample: 72
    seed: 1
    answer: '^\+ASK: \w+,"([^"]*)"'
    # Steps over the code and four fields, and takes each "name=value" after them.
    values: '^\+ASK: \w+(?:,"[^"]*"){4}|,"([^"=]+)=([^"]*)"'
    limits: {accuracy: 90 %, value_f1: 85 %, command_accuracy: 85 %}

  - name: turns-away
    kind: accuracy
    dataset: device-zh/out-of-scope.jsonl
    out_of_scope: oos
    out_of_scope_reply: '^\+ASK: 0B01'
    limits: {out_of_scope_recall: 60 %}

  - name: replies
    kind: accuracy
    dataset: device-zh/replies.csv
    answer: ',"[^"]*","([^"]*)"'
    limits: {accuracy: 100 %}
