name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # The README's two commands.
  test:
    strategy:
      fail-fast: false
      matrix:
        # macos-latest is Apple silicon. There is no current torch for Intel Macs.
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e ".[test]"
      - run: aupt demo
      - run: pytest

  # Each stage has a runner to itself, since one torch with CUDA fills much of its disk.
  ci:
    strategy:
      fail-fast: false
      matrix:
        stage: [checkout, slurm, newest]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run ${{ matrix.stage }}
