# pico-cnn on MLCommons' ResNet-8 and keyword-spotting models (Apache-2.0).
# The models come from $HILBENCH_DATA, or are downloaded.
# The inputs are seeded noise and not the evaluation sets, so these are not MLPerf results.
subject:
  name: pico-cnn
  build:
    - clawtool build --arch "$HILBENCH_ARCH" --out "build/$HILBENCH_ARCH"
    - clawtool data mlperf-tiny --out build/tiny
    - clawtool export cnn build/tiny/pretrainedResnet_quant.tflite --out build/resnet.pcnn
    - clawtool export cnn build/tiny/kws_ref_model.tflite --out build/keywords.pcnn
  binary:
    armv7: build/armv7/pico-cnn
    aarch64: build/aarch64/pico-cnn
    riscv64: build/riscv64/pico-cnn
    x86_64: build/x86_64/pico-cnn
  symbols:
    armv7: build/armv7/pico-cnn.debug
    aarch64: build/aarch64/pico-cnn.debug
    riscv64: build/riscv64/pico-cnn.debug
    x86_64: build/x86_64/pico-cnn.debug
  files: [build/resnet.pcnn, build/keywords.pcnn]
  ready: ^READY
  error_reply: ^(?!0000)

scenarios:
  - &resnet {name: resnet-start, kind: startup, runs: 5, args: [--model, resnet.pcnn], limits: {startup_p95: 800 ms}}
  - {<<: *resnet, name: keywords-start, args: [--model, keywords.pcnn]}

  - &footprint
    name: resnet-footprint
    kind: memory
    args: [--model, resnet.pcnn]
    requests: build/tiny/resnet-requests.txt
    limits: {peak_rss: 512 KiB, growth: 0 KiB, minor_faults: 0, allocation_calls: 0}
  - <<: *footprint
    name: keywords-footprint
    args: [--model, keywords.pcnn]
    requests: build/tiny/keywords-requests.txt

  - {name: resnet-corrupted, kind: fault, fault: corrupted, file: resnet.pcnn, args: [--model, resnet.pcnn]}

  # Compares every output byte with that of the same engine on the host.
  - &agrees
    name: resnet-agrees
    kind: accuracy
    args: [--model, resnet.pcnn]
    dataset: {inputs: build/tiny/resnet-inputs.npy}
    reference_target: local
    limits: {agreement: 100 %}
  - {<<: *agrees, name: keywords-agrees, args: [--model, keywords.pcnn], dataset: {inputs: build/tiny/keywords-inputs.npy}}
