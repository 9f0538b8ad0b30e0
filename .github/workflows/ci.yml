name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      # The snapshots of compile errors and the listing of the API are this version's.
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: bash .ci/run
