name: nvd-mcp scan
description: Scans a repository's dependencies for vulnerabilities, writes a job summary, and keeps the advisories between runs.
branding:
  icon: shield
  color: blue
inputs:
  path:
    description: The files and folders to scan, one on each line.
    default: .
  fail-on:
    description: As for --fail-on, such as high or high,kev. Without it, the threshold of nvd-mcp.toml counts.
  baseline:
    description: An earlier JSON report. Only what it lacks fails the job.
  no-config:
    description: Set it to true to ignore the branch's nvd-mcp.toml.
    default: "false"
  arguments:
    description: Further arguments of `nvd-mcp scan`, one on each line, such as --no-dev.
outputs:
  json:
    description: The path of the JSON report.
    value: ${{ steps.places.outputs.reports }}/findings.json
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.places.outputs.reports }}/findings.sarif
  markdown:
    description: The path of the summary, which fits into a comment.
    value: ${{ steps.places.outputs.reports }}/summary.md
runs:
  using: composite
  steps:
    - id: places
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        sources=$(find Cargo.* codegen migrations spec src -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)
        {
          echo "sources=$sources"
          echo "day=$(date -u +%F)"
          echo "reports=$(mktemp -d "$RUNNER_TEMP/nvd-mcp-reports.XXXXXX")"
        } >>"$GITHUB_OUTPUT"

    # A job that fails saves no cache by itself, and this one is meant to fail now and then.
    - id: binary
      uses: actions/cache/restore@v4.2.4
      with:
        path: ${{ runner.temp }}/nvd-mcp
        key: nvd-mcp-binary-${{ runner.os }}-${{ runner.arch }}-${{ steps.places.outputs.sources }}
    - if: steps.binary.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        rustup toolchain install stable --profile minimal
        cargo +stable install --locked --path . --root "$RUNNER_TEMP/nvd-mcp" --target-dir "$RUNNER_TEMP/nvd-mcp-build"
    - if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4.2.4
      with:
        path: ${{ runner.temp }}/nvd-mcp
        key: ${{ steps.binary.outputs.cache-primary-key }}

    - id: data
      uses: actions/cache/restore@v4.2.4
      with:
        path: ${{ runner.temp }}/nvd-mcp-data
        key: nvd-mcp-data-${{ steps.places.outputs.sources }}-${{ steps.places.outputs.day }}
        restore-keys: nvd-mcp-data-${{ steps.places.outputs.sources }}-
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/action-scan" "$RUNNER_TEMP/nvd-mcp/bin/nvd-mcp" "$REPORTS"
      env:
        DATA_DIRECTORY: ${{ runner.temp }}/nvd-mcp-data
        REPORTS: ${{ steps.places.outputs.reports }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_NO_CONFIG: ${{ inputs.no-config }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
    - if: ${{ !cancelled() && steps.data.outcome == 'success' && steps.data.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4.2.4
      with:
        path: ${{ runner.temp }}/nvd-mcp-data
        key: ${{ steps.data.outputs.cache-primary-key }}
