name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  binaries:
    strategy:
      matrix:
        include:
          # The oldest image, so that the binary runs on older glibc too.
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-latest, target: aarch64-apple-darwin}
          - {runner: macos-latest, target: x86_64-apple-darwin}
          - {runner: windows-latest, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" --no-self-update
      - run: cargo +1.95 install --locked --path . --target "$TARGET" --root dist
      - name: The binary has the tag's version, and answers
        run: |
          test "$(dist/bin/nvd-mcp --version)" = "nvd-mcp ${GITHUB_REF_NAME#v}"
          dist/bin/nvd-mcp --demo check log4j 2.14.1 | grep CVE-2021-44228
      - name: Pack
        run: |
          cp LICENSE README.md dist/bin
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "nvd-mcp-$TARGET.zip" ./dist/bin/*
          else
            tar -czf "nvd-mcp-$TARGET.tar.gz" -C dist/bin nvd-mcp LICENSE README.md
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: nvd-mcp-${{ matrix.target }}.*
  publish:
    needs: binaries
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Push the image
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/nvd-mcp:${GITHUB_REF_NAME#v}"
          docker build --tag "$image" --label "io.modelcontextprotocol.server.name=io.github.$GITHUB_REPOSITORY_OWNER/nvd-mcp" .
          docker run --rm "$image" --demo check log4j 2.14.1 | grep CVE-2021-44228
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$image"
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        run: |
          sed -e "s|ghcr.io/OWNER|ghcr.io/${GITHUB_REPOSITORY_OWNER,,}|" -e "s|OWNER|$GITHUB_REPOSITORY_OWNER|" server.json >dist/server.json
          (cd dist && sha256sum nvd-mcp-* >SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
