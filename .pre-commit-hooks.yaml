- id: nvd-mcp
  name: nvd-mcp scan
  description: Fails on dependencies with known vulnerabilities. pre-commit builds the program once.
  language: rust
  entry: nvd-mcp scan .
  args: [--fail-on=high]
  pass_filenames: false
  always_run: true
- id: nvd-mcp-installed
  name: nvd-mcp scan
  description: Fails on dependencies with known vulnerabilities, with the nvd-mcp that is installed.
  language: system
  entry: nvd-mcp scan .
  args: [--fail-on=high]
  pass_filenames: false
  always_run: true
