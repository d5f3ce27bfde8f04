# Copy this to .github/workflows/ in a repository that has a suite.yaml at its root and a hilbench
# wheel in tools/.
name: qualify
on: [push, pull_request]

jobs:
  qualify:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: '3.12'}
      - uses: actions/cache@v4
        with:
          path: ~/.cache/hilbench
          key: hilbench-${{ hashFiles('tools/hilbench-*.whl') }}
      - run: sudo apt-get update && sudo apt-get install -y qemu-system-arm mmdebstrap debian-archive-keyring
      - run: pip install tools/hilbench-*.whl
      # Instruction counts hold still on a shared runner, where times do not.
      - run: hilbench run suite.yaml --target qemu-a7-exact --out results
      - if: always()
        run: cat results/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: qualification, path: results}
