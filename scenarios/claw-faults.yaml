# pico-claw under every fault that can affect it. It writes no file, so a full tmpfs cannot.
# A board must allow read-error and strict-alignment in its lab file.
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
  error_reply: ^(?!0000|0B01)

scenarios:
  - &damaged
    name: short-at-start
    kind: fault
    fault: truncated-before-start
    file: device.pcla
    requests: few-requests.txt
    expect: refuses
  - {<<: *damaged, name: cut-while-running, fault: truncated-after-ready, expect: stops}
  - {<<: *damaged, name: corrupted, fault: corrupted}
  - {<<: *damaged, name: bad-block, fault: read-error}

  - {name: misaligned, kind: fault, fault: strict-alignment, requests: few-requests.txt, expect: survives}
  - {name: room-for-it, kind: fault, fault: memory-cap, cap: 10 MiB, requests: few-requests.txt, expect: survives}
  - {name: no-room-for-it, kind: fault, fault: memory-cap, cap: 512 KiB, expect: [killed, refuses]}

  - name: longest-request
    kind: memory
    requests: device/longest.txt
    timeout: 5 min
    limits: {peak_rss: 8.75 MiB, minor_faults: 0, major_faults: 0, allocation_calls: 0, populated: 100 %}
