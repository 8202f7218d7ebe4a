name: Test

on:
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: ./run test
      - uses: actions/upload-artifact@v4
        with:
          name: page
          path: pkg/
