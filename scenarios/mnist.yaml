# pico-cnn on the MNIST test digits (LeCun and Cortes; CC BY-SA 3.0), with Sipeed's TinyMaix model
# (Apache-2.0), which clawtool quantises. The files come from $HILBENCH_DATA, or are downloaded.
subject:
  name: pico-cnn
  build:
    - clawtool build --arch "$HILBENCH_ARCH" --out "build/$HILBENCH_ARCH"
    - clawtool data mnist --out build/mnist
    - >-
      clawtool export cnn build/mnist/mnist_valid.h5 --out build/mnist.pcnn
      --calibrate build/mnist/t10k-images-idx3-ubyte.gz --samples 500 --divide-by 255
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
  files: [build/mnist.pcnn]
  args: [--model, mnist.pcnn]
  ready: ^READY
  error_reply: ^(?!0000)

scenarios:
  - name: cold-start
    kind: startup
    runs: 10
    requests: build/mnist/requests.txt
    limits: {startup_p95: 800 ms}

  - name: footprint
    kind: memory
    requests: build/mnist/requests.txt
    limits: {peak_rss: 256 KiB, growth: 0 KiB, minor_faults: 0, allocation_calls: 0, files_size: 100 kB}

  - {name: model-corrupted, kind: fault, fault: corrupted, file: mnist.pcnn, expect: refuses}

  - name: model-cut-while-running
    kind: fault
    fault: truncated-after-ready
    file: mnist.pcnn
    requests: build/mnist/requests.txt
    expect: stops

  - name: digits
    kind: accuracy
    dataset:
      inputs: build/mnist/t10k-images-idx3-ubyte.gz
      labels: build/mnist/t10k-labels-idx1-ubyte.gz
      skip: 500                # these calibrated the model
      zero_point: -128
    sample: 1000
    answer: ^0000\t(\d+)
    limits: {accuracy: 95 %}
