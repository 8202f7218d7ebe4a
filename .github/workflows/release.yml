name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  command:
    needs: test
    strategy:
      matrix:
        include:
          # These containers have an old C library, so the command also runs on long-lived cluster systems.
          - { name: linux-x86_64, runner: ubuntu-latest, wheel: manylinux_2_28_x86_64, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm, wheel: manylinux_2_28_aarch64, container: quay.io/pypa/manylinux_2_28_aarch64 }
          - { name: macos-arm64, runner: macos-15, wheel: macosx_11_0_arm64 }
          - { name: macos-x86_64, runner: macos-15-intel, wheel: macosx_11_0_x86_64 }
          - { name: windows-x86_64, runner: windows-latest, wheel: win_amd64, ending: .exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
      COMMAND: tracedrop${{ matrix.ending }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: page
          path: pkg
      - uses: dtolnay/rust-toolchain@stable
      - uses: astral-sh/setup-uv@v6
      - run: cargo build --locked --release --package tracedrop --features page
      - name: Pack the command and its wheel
        run: |
          mkdir dist files
          cp "target/release/$COMMAND" LICENSE-APACHE LICENSE-MIT pkg/command-licenses.txt files/
          tar -czf "dist/tracedrop-${{ matrix.name }}.tar.gz" -C files .
          uv run --no-project --python 3.13 .github/make_wheel.py "files/$COMMAND" "${{ matrix.wheel }}" dist files/LICENSE-* files/*.txt
      - name: Run it from the wheel
        run: uvx --python 3.13 --from dist/*.whl tracedrop export tests/fixtures/small/chrome.json --output saved.html
      - uses: actions/upload-artifact@v4
        with:
          name: command-${{ matrix.name }}
          path: dist/

  release:
    needs: command
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: page
      - uses: actions/download-artifact@v4
        with:
          pattern: command-*
          path: dist
          merge-multiple: true
      - run: zip -r tracedrop-site.zip site
      - run: gh release create "$GITHUB_REF_NAME" tracedrop.html tracedrop-site.zip dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
