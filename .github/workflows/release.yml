# A tag such as v1.2.3 builds the packages for each platform, and drafts a release that holds them.
# Publishing that draft sends them to PyPI and npm, which must each trust this workflow.
name: release

on:
  push:
    tags: ["v[0-9]*"]
  release:
    types: [published]

permissions:
  contents: read

jobs:
  build:
    if: github.event_name == 'push'
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    env:
      TARGET: ${{ matrix.target }}
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install the C compiler for static Linux binaries
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo TARGET_CC=musl-gcc >> "$GITHUB_ENV"
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Install maturin and uv
        run: pipx install maturin==1.17.3 && pipx install uv==0.12.21
      - run: .ci/dist "$TARGET"
      - name: Check the version against the tag
        run: test -f "target/dist/git-gate-${GITHUB_REF_NAME#v}-$TARGET.tar.gz"
      - run: .ci/check-packages
      - name: Keep only one copy of the npm launcher
        if: matrix.target != 'x86_64-unknown-linux-musl'
        run: rm "target/dist/git-gate-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist/*
          if-no-files-found: error

  draft:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz *.whl *.tgz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." ./*

  publish:
    if: github.event_name == 'release'
    strategy:
      fail-fast: false
      matrix:
        registry: [pypi, npm]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - name: Download the release's files
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: gh release download "$GITHUB_REF_NAME" && sha256sum --check SHA256SUMS
      - if: matrix.registry == 'pypi'
        run: pipx run uv==0.12.21 publish --trusted-publishing always ./*.whl
      - if: matrix.registry == 'npm'
        uses: actions/setup-node@v6
        with:
          node-version: 24
      # The launcher goes last, since it is of no use without the others.
      - if: matrix.registry == 'npm'
        run: |
          for package in ./git-gate-{darwin,linux}-*.tgz "./git-gate-${GITHUB_REF_NAME#v}.tgz"; do
            name=$(tar -xOzf "$package" package/package.json | jq -r '.name + "@" + .version')
            # An earlier run of this job may have published it.
            [ -n "$(npm view "$name" version 2> /dev/null)" ] || npm publish "$package"
          done
