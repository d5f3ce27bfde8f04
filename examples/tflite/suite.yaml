# An image classifier in Python: Debian's interpreter, NumPy and Pillow, with tflite-runtime.
#   hilbench run examples/tflite/suite.yaml --target qemu-a7
subject:
  name: tflite
  build:
    - hilbench debian python3-numpy python3-pil libstdc++6 --bare --out build/$HILBENCH_ARCH
    - sh fetch_wheels.sh $HILBENCH_ARCH
    - PYTHONPATH=build/host python3 make_digits.py build/digits
    # To qualify your own model, change the next line: MODEL IMAGES [LABELS].
    - sh use_model.sh build/digits/model.tflite build/digits/images build/digits/labels.txt
  root: {armv7: build/armv7, aarch64: build/aarch64, x86_64: build/x86_64}
  binary: /usr/bin/python3
  files: [classify.py, build/model.tflite, build/labels.txt]
  args: [classify.py, model.tflite, labels.txt]
  ready: ^READY
  error_reply: '^\{"error"'
  timeout: 2 min

scenarios:
  - name: cold-start
    kind: startup
    runs: 3
    limits: {startup_p95: 1 min}

  - name: answers
    kind: accuracy
    dataset: build/images
    answer: $.label
    limits: {accuracy: 90 %}

  - name: speed
    kind: latency
    requests: build/images
    repeat: 1
    metrics:
      inference: {pattern: $.invoke_ms, unit: ms, statistic: median}
    limits: {latency_p95: 10 s, inference: 5 s}

  - name: footprint
    kind: memory
    requests: build/images
    limits: {peak_rss: 64 MiB}

  - name: model-cut-while-running
    kind: fault
    fault: truncated-after-ready
    file: model.tflite
    requests: build/images
    answer: $.label
    expect: survives
