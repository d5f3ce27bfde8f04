# The specimens for power cuts, which `benchmarks/verdicts.py targets` runs after those of suite.yaml.
subject:
  name: keeper
  build:
    - clawtool cc --arch "$HILBENCH_ARCH" --out "build/$HILBENCH_ARCH/keeper" keeper.c
  binary:
    armv7: build/armv7/keeper
    aarch64: build/aarch64/keeper
    riscv64: build/riscv64/keeper
    x86_64: build/x86_64/keeper
  ready: ^READY
  error_reply: ^ERROR

scenarios:
  - &bad
    name: bad-in-place-on-ext4
    kind: power-cut
    filesystem: ext4
    requests: sets.txt
    after: get.txt
    expected: [0, 1]
    args: in-place
  - &good {<<: *bad, name: good-renamed-on-ext4, args: renamed}
  - {<<: *bad, name: bad-in-place-on-vfat, filesystem: vfat}
  - <<: *good
    name: good-two-slots-on-vfat
    filesystem: vfat
    setup: head -c 3000 /dev/zero | tee state >copy
    args: two-slots
  - {<<: *bad, name: bad-in-place-on-ubifs, filesystem: ubifs}
  - {<<: *good, name: good-renamed-on-ubifs, filesystem: ubifs}
