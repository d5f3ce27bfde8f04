# A 72-hour soak of pico-claw. On qemu-a7-exact idle time is skipped, so it takes minutes.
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
  - name: three-days
    kind: soak
    requests: device/requests.txt
    duration: 72 h
    interval: 10 min
    limits: {growth_72h: 0.1 MiB, growth: 0.1 MiB, latency_drift: 5 %, changed_answers: 0}
