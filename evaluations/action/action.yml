name: MCP Verify
description: Checks an MCP server's conformance and security, and keeps one pull-request comment up to date.
inputs:
  target:
    description: The server's URL, or the command that starts it.
    required: true
  fail-on-severity:
    description: critical, high, medium, low or none. Without it, the configuration file's, or critical.
  conformance-threshold:
    description: The lowest score that passes.
  format:
    description: Of the step's log. terminal, json or markdown.
  config:
    description: The configuration file.
  timeout:
    description: Milliseconds for each request.
  check-mode:
    description: lenient, balanced or strict.
  headers:
    description: 'For an HTTP target, one "Name: value" a line.'
  github-token:
    description: For the comment. It needs write access to pull requests.
    default: ${{ github.token }}
outputs:
  conformance-score:
    description: 0 to 100.
    value: ${{ steps.verify.outputs.conformance-score }}
  security-findings-count:
    description: Without those that are suppressed.
    value: ${{ steps.verify.outputs.security-findings-count }}
  pass:
    description: true or false.
    value: ${{ steps.verify.outputs.pass }}
runs:
  using: composite
  steps:
    - shell: bash
      run: cargo install --locked --debug --path "$GITHUB_ACTION_PATH/.." --bin mcp-verify --root "$RUNNER_TEMP/mcp-verify"
    - id: verify
      shell: bash
      run: '"$RUNNER_TEMP/mcp-verify/bin/mcp-verify" github-action'
      env:
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_FAIL_ON_SEVERITY: ${{ inputs.fail-on-severity }}
        INPUT_CONFORMANCE_THRESHOLD: ${{ inputs.conformance-threshold }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_CHECK_MODE: ${{ inputs.check-mode }}
        INPUT_HEADERS: ${{ inputs.headers }}
        MCP_VERIFY_GITHUB_TOKEN: ${{ inputs.github-token }}
