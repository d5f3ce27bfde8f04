# Copy this to .github/workflows/ in a repository that has a suite.yaml at its root and a hilbench
# wheel in tools/. It qualifies each commit on main, and holds each pull request to main's results.
name: qualify
on:
  push:
    branches: [main]
  pull_request:

permissions: {}

env:
  # Instruction counts hold still on a shared runner, where times do not.
  TARGET: qemu-a7-exact

jobs:
  qualify:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    outputs:
      has-summary: ${{ steps.summary.outputs.exists }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2 # a pull request is tested as a merge, whose first parent is its base
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: '3.12'
      - name: Install
        run: |
          sudo apt-get update
          sudo apt-get install -y qemu-system-arm mmdebstrap debian-archive-keyring
          pip install tools/hilbench-*.whl
      - name: Keep the downloads between runs
        uses: actions/cache@v6
        with:
          path: ~/.cache/hilbench
          key: hilbench-${{ hashFiles('tools/hilbench-*.whl', 'suite.yaml') }}

      - name: Find the base
        id: base
        if: github.event_name == 'pull_request'
        run: echo "commit=$(git rev-parse HEAD^1)" >>"$GITHUB_OUTPUT"
      - name: Fetch the base's results
        id: fetch
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v6
        with:
          path: baseline
          key: results-${{ env.TARGET }}-${{ hashFiles('tools/hilbench-*.whl') }}-${{ steps.base.outputs.commit }}
      - name: Measure the base, if main left no results
        if: github.event_name == 'pull_request' && steps.fetch.outputs.cache-hit != 'true'
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
          code=0
          hilbench run "$RUNNER_TEMP/base/suite.yaml" --target "$TARGET" --out baseline || code=$?
          # A base that fails is still a baseline. One that cannot be run is not.
          if [ "$code" != 0 ] && [ "$code" != 1 ] && [ "$code" != 4 ]; then
            rm -rf baseline
            echo "::warning::The base could not be run, so only the limits are checked."
          fi

      - name: Qualify
        env:
          COMMIT: ${{ github.event.pull_request.head.sha || github.sha }}
        run: |
          options=(--target "$TARGET" --out results --label "${COMMIT:0:12}")
          if [ -d baseline ]; then options+=(--baseline baseline); fi
          hilbench run suite.yaml "${options[@]}"

      - name: Make these results the baseline
        if: github.event_name == 'push'
        run: mkdir baseline && cp results/record.json baseline/
      - if: github.event_name == 'push'
        uses: actions/cache/save@v6
        with:
          path: baseline
          key: results-${{ env.TARGET }}-${{ hashFiles('tools/hilbench-*.whl') }}-${{ github.sha }}

      - name: Show the summary
        id: summary
        if: ${{ !cancelled() && hashFiles('results/summary.md') != '' }}
        run: |
          cat results/summary.md >>"$GITHUB_STEP_SUMMARY"
          echo "exists=true" >>"$GITHUB_OUTPUT"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: qualification
          path: results
      # Booted guests are sparse files, which a restored cache would fill out to gigabytes.
      - name: Leave only the downloads in the cache
        run: hilbench cache clean

  # This job alone may write, and it runs none of the pull request's code. A fork's token cannot
  # write, so a fork has only the summary on the job's page.
  comment:
    needs: qualify
    if: >-
      !cancelled() && needs.qualify.outputs.has-summary == 'true'
      && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: qualification
          path: results
      - name: Post the summary, or update it
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          OURS: >-
            .[] | select(.user.login == "github-actions[bot]")
            | select(.body | contains("<!-- hilbench summary -->")) | .id
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          ids=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$OURS")
          id=$(tail -n 1 <<<"$ids")
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@results/summary.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@results/summary.md
          fi
