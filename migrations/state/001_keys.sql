-- Times are Unix milliseconds.

-- Rows stay after a key is revoked, so that its activity keeps a name.
CREATE TABLE keys (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL COLLATE NOCASE,
    -- SHA-256 of the key. A key is 256 random bits, so a slow hash would add nothing.
    hash BLOB NOT NULL UNIQUE,
    -- With commas between.
    scopes TEXT NOT NULL,
    -- For each UTC day. NULL is no limit.
    max_reads INTEGER,
    max_writes INTEGER,
    max_runs INTEGER,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
) STRICT;
CREATE UNIQUE INDEX names_in_use ON keys (name) WHERE revoked_at IS NULL;

-- What a key has used of one limit, on the last day that it used any.
CREATE TABLE usage (
    key INTEGER NOT NULL,
    -- 0 reads, 1 writes, 2 runs.
    effect INTEGER NOT NULL,
    -- Since 1970, in UTC.
    day INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (key, effect)
) STRICT, WITHOUT ROWID;

CREATE TABLE activity (
    key INTEGER NOT NULL,
    -- Counts the key's calls, in the order that they ended.
    n INTEGER NOT NULL,
    at INTEGER NOT NULL,
    millis INTEGER NOT NULL,
    via TEXT NOT NULL,
    tool TEXT NOT NULL,
    -- "ok", or an error's code.
    outcome TEXT NOT NULL,
    -- JSON, which may be cut short.
    arguments TEXT NOT NULL,
    PRIMARY KEY (key, n)
) STRICT, WITHOUT ROWID;
