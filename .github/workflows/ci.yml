name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Every check but those that read ../shared: bfcl, examples, json-schema-suite, local-model and providers.
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        checks:
          - format rust-version unused-dependencies python tool-rustdoc fuzz-targets other-systems
          - clippy docs api
          - features install benches instructions
          - tests first-command mcp openapi postgres prebuilt serve
          - heavy-tests temporal
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install
      - name: Let the sandbox and the MCP peers have namespaces of their own
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends bubblewrap nodejs pgbouncer postgresql valgrind
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run ${{ matrix.checks }}
        env:
          CHROMIUM: /usr/bin/google-chrome

  build:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install
      - run: cargo build --locked --all-features -p agent-core -p agent-tools -p agent-postgres -p agent-temporal
