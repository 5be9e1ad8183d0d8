name: Verify
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: cargo build --locked
      - uses: ./evaluations/action
        with:
          target: target/debug/nvd-mcp --demo
          check-mode: strict
          fail-on-severity: low
          conformance-threshold: 100
      - run: target/debug/nvd-mcp scan Cargo.lock --fail-on low
