# Settings of the process. Those that belong to a tool (page sizes, TTLs) are in tools.yaml.
# One with `min` and `max` is a whole number; any other is text. `unset` says what holds without it.
#
# `anyEnvFile` lets a `.env` that was only found in the working directory set it. That file may be a stranger's, so
# leave it out for whatever chooses an address or a place, lets data be older (a short timeout does), signs something,
# or drops what is stored.

settings:
  NVD_API_KEY:
    anyEnvFile: true
    description: Raises NVD's allowance tenfold. Sent only in the apiKey header of API requests.
    unset: no key
  NVD_BASE_URL:
    description: Where the API is. Must be https, or http to loopback.
    unset: https://services.nvd.nist.gov/rest/json
  NVD_MIN_INTERVAL_MS:
    description: A fixed gap between the starts of requests, in place of NVD's allowance.
    unset: 5 requests in any 30 s, or 50 with a key
    min: 0
    max: 3600000
  NVD_MAX_CONCURRENCY: {default: 1, min: 1, max: 64, anyEnvFile: true, description: Requests that one process has under way at once.}
  NVD_REQUEST_TIMEOUT_MS: {default: 45000, min: 100, max: 600000, description: "Time for one request and its body. Unless this is set, a page of `sync` has 150 s."}
  NVD_STALE_AFTER_MS: {default: 5000, min: 100, max: 600000, description: How long a call waits for NVD's reply before it serves an expired copy.}
  NVD_MAX_RETRIES: {default: 4, min: 0, max: 20, anyEnvFile: true, description: Further attempts after a passing failure.}
  NVD_RETRY_BASE_DELAY_MS: {default: 1000, min: 0, max: 600000, anyEnvFile: true, description: "The first wait before a retry. It doubles each time, up to 30 s."}

  MCP_TOOL_TIMEOUT_MS: {default: 50000, min: 100, max: 3600000, description: "Time for a whole call, queue and retries included."}
  MCP_MAX_OUTPUT_BYTES: {default: 1000000, min: 1024, max: 16000000, anyEnvFile: true, description: "The largest payload, as compact JSON."}

  DATA_DIRECTORY:
    description: Holds the cache, the mirror, the shared quota, and state.sqlite, whose keys and decisions cannot be downloaded again.
    unset: nvd-mcp in the user's data directory
  SQLITE_PATH:
    description: The cache file.
    unset: nvd.sqlite in DATA_DIRECTORY
  SQLITE_BUSY_TIMEOUT_MS: {default: 500, min: 1, max: 600000, anyEnvFile: true, description: Time to wait for another process that is writing the cache.}
  CACHE_MAX_SIZE_MB: {default: 1024, min: 0, max: 1048576, description: "Over this size, the entries that expire first are dropped. 0 is no limit."}
  CACHE_MAX_ENTRY_BYTES: {default: 4000000, min: 1024, max: 536870912, description: "The largest entry written to disk, after compression."}
  CACHE_CLEANUP_INTERVAL_SECONDS: {default: 3600, min: 0, max: 604800, description: How often expired copies are swept for age. 0 turns all clean-up off.}
  CACHE_STALE_RETENTION_SECONDS:
    description: How long an expired copy is kept as a fallback for outages.
    unset: until space is needed
    min: 0
    max: 31536000

  CURSOR_SECRET:
    description: Signs cursors. At least 16 characters.
    unset: made once in DATA_DIRECTORY
  CURSOR_TTL_SECONDS: {default: 1800, min: 1, max: 604800, anyEnvFile: true, description: How long a cursor can be used.}
  MAX_NVD_START_INDEX:
    anyEnvFile: true
    description: The highest offset that a cursor may reach.
    unset: no limit
    min: 0
    max: 9007199254740991

  LOG_LEVEL:
    anyEnvFile: true
    description: One of debug, info, warn, error and silent. Logs are JSON lines on stderr.
    unset: info
  NVD_MCP_TOOLSETS:
    anyEnvFile: true
    description: "The toolsets to offer, like --toolsets: some of nvd, triage and portfolio, with commas; or all."
    unset: nvd and triage, and portfolio once there is a profile
