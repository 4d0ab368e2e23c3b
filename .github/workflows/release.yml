name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, link: -Ctarget-feature=+crt-static }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, link: -Ctarget-feature=+crt-static }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: agentdbg${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install stable --profile minimal --target "$TARGET"
      # Linux's is static, so that it runs whatever C library a system has.
      - run: cargo +stable rustc --release --locked --target "$TARGET" --bin agentdbg -- ${{ matrix.link }}
      - name: Do the main job once
        if: matrix.target != 'x86_64-apple-darwin'
        run: '"target/$TARGET/release/$PROGRAM" check examples/good-run.jsonl'
      - name: Pack
        run: |
          mkdir "agentdbg-$TARGET"
          cp -r "target/$TARGET/release/$PROGRAM" README.md LICENSE completions docs examples integrations man "agentdbg-$TARGET"
          tar czf "agentdbg-$TARGET.tar.gz" "agentdbg-$TARGET"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: "*.tar.gz"
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" ./*.tar.gz --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
