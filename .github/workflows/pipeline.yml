name: Pipeline
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  tiny-data:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install uv
      - run: python -m uv run pytest tests/test_smoke.py
