# pico-claw on SNIPS: 7 intents with 39 kinds of value, crowd-sourced (Coucke et al., 2018; CC0).
# It learns from 300 examples of each intent. The data comes from $HILBENCH_DATA/snips, or is
# downloaded.
subject:
  name: pico-claw
  build:
    - clawtool build --arch "$HILBENCH_ARCH" --out "build/$HILBENCH_ARCH"
    - clawtool data snips --out build/snips
    - clawtool export intents build/snips/train.jsonl --out build/snips.pcla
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
  files: [build/snips.pcla]
  args: [--weights, snips.pcla]
  ready: ^READY

scenarios:
  # A request that is turned away as out of scope has no values, so they count as missed.
  - name: values
    kind: accuracy
    dataset: build/snips/test.jsonl
    answer: ^\w+\t([^\t]*)
    # Steps over the first five fields, and takes each name=value after them.
    values: '^(?:[^\t]*\t){4}[^\t]*|\t([^\t=]+)=([^\t]*)'
    limits: {accuracy: 96 %, value_f1: 87 %}
