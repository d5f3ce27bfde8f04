# A program that runs once for each input, and writes its result to a file: Debian's tesseract.
#   hilbench run examples/tesseract/suite.yaml --target qemu-a7
subject:
  name: tesseract
  build:
    - hilbench debian tesseract-ocr --bare --out build/$HILBENCH_ARCH
    - python3 make_pages.py build/pages
  root: {armv7: build/armv7, aarch64: build/aarch64, riscv64: build/riscv64, x86_64: build/x86_64}
  binary: /usr/bin/tesseract
  args: ['{input}', '{output}']
  env: {OMP_THREAD_LIMIT: '1'}
  timeout: 2 min

scenarios:
  - name: reading
    kind: accuracy
    dataset: build/pages
    limits: {word_error_rate: 10 %, character_error_rate: 3 %}

  - name: footprint
    kind: memory
    requests: build/pages/labels
    limits: {peak_rss: 64 MiB}

  - name: model-cut
    kind: fault
    fault: truncated-before-start
    file: /usr/share/tesseract-ocr/5/tessdata/eng.traineddata
    requests: build/pages/labels
    expect: [refuses, stops]
