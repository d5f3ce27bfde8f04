# pico-claw on CLINC150: 150 intents, crowd-sourced (Larson et al., EMNLP 2019; CC BY 3.0).
# The data comes from $HILBENCH_DATA/clinc150, or is downloaded.
# On an emulated target the whole test set is slow, so run it with `-k sample`.
subject:
  name: pico-claw
  build:
    - clawtool build --arch "$HILBENCH_ARCH" --out "build/$HILBENCH_ARCH"
    - clawtool data clinc150 --out build/clinc150
    - clawtool export intents build/clinc150/train.jsonl --out build/clinc150.pcla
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
  files: [build/clinc150.pcla]
  args: [--weights, clinc150.pcla]
  ready: ^READY

scenarios:
  # Top-1 accuracy. A reply that says "out of scope" still names the best intent, which is scored.
  - &whole
    name: whole-test-set
    kind: accuracy
    dataset: build/clinc150/test.jsonl
    answer: ^\w+\t([^\t]*)
    limits: {accuracy: 95 %}

  - <<: *whole
    name: sample
    sample: 150
    seed: 1
    limits: {accuracy: 90 %}

  # With the out-of-scope threshold. An in-scope request that is rejected counts as wrong, and
  # 1,000 out-of-scope requests are added, which should be rejected.
  - <<: *whole
    name: with-threshold
    dataset: build/clinc150/test-with-out-of-scope.jsonl
    out_of_scope: oos
    out_of_scope_reply: ^0B01
    limits: {accuracy: 90 %, out_of_scope_recall: 75 %}
