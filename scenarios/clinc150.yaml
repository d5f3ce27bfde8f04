# pico-claw on CLINC150: 150 intents, crowd-sourced (Larson et al., EMNLP 2019; CC BY 3.0).
# The data comes from $HILBENCH_DATA/clinc150, or is downloaded. Under emulation, choose `-k sample`.
subject:
  name: pico-claw
  build:
    - clawtool build --arch "$HILBENCH_ARCH" --out "build/$HILBENCH_ARCH"
    - clawtool data clinc150 --out build/clinc150
    - clawtool export intents build/clinc150/train.jsonl --out build/clinc150.pcla
  binary: {armv7: build/armv7/pico-claw, aarch64: build/aarch64/pico-claw, x86_64: build/x86_64/pico-claw}
  files: [build/clinc150.pcla]
  args: [--weights, clinc150.pcla]
  ready: ^READY

scenarios:
  # Top-1: a query that is judged out of scope still names its best intent, and that is what is scored.
  - &whole
    name: whole-test-set
    kind: accuracy
    dataset: build/clinc150/test.jsonl
    answer: ^\w+\t([^\t]*)
    limits: {accuracy: 94 %}

  - <<: *whole
    name: sample
    sample: 150
    seed: 1
    limits: {accuracy: 90 %}

  # With the threshold on: a query that is turned away counts as wrong, and 1,000 more should be turned away.
  - <<: *whole
    name: with-threshold
    dataset: build/clinc150/test-with-out-of-scope.jsonl
    out_of_scope: oos
    out_of_scope_reply: ^0B01
    limits: {accuracy: 90 %, out_of_scope_recall: 75 %}
