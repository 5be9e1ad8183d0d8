# Settings of `nvd-mcp serve`.

settings:
  NVD_MCP_KEY:
    anyEnvFile: true
    description: A team server's key, for `sync --from`, `push` and `scan --url`. Sent only to that server.
    unset: no key
  HTTP_MAX_BODY_BYTES: {default: 1048576, min: 1024, max: 16777216, anyEnvFile: true, description: "The largest request body, but for an inventory."}
  HTTP_MAX_INVENTORY_BYTES: {default: 134217728, min: 1024, max: 536870912, anyEnvFile: true, description: The largest body of a request that pushes an inventory.}
  HTTP_READ_TIMEOUT_MS: {default: 10000, min: 100, max: 600000, anyEnvFile: true, description: "Time for a request's headers to arrive, and again for its body. Idle connections close after it too."}
  HTTP_MAX_CONNECTIONS: {default: 512, min: 1, max: 1000000, anyEnvFile: true, description: "Requests worked on at once; further ones get 503. With 64 more connections open, a new one closes the longest idle."}
  HTTP_SHUTDOWN_GRACE_MS: {default: 5000, min: 0, max: 3600000, anyEnvFile: true, description: "How long calls may go on after SIGTERM or SIGINT, and then a run, on stdio too."}
  ACTIVITY_RETENTION_DAYS: {default: 90, min: 1, max: 36500, description: How long a call stays in its key's activity.}
  ACTIVITY_MAX_CALLS: {default: 100000, min: 1, max: 100000000, description: The most calls that one key's activity holds. The oldest go first.}
