-- Times are Unix milliseconds. docs/architecture.md describes keys and bodies.
CREATE TABLE entries (
    key        TEXT NOT NULL UNIQUE,
    fetched_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    body       BLOB NOT NULL
) STRICT;

CREATE INDEX entries_by_expiry ON entries (expires_at);

CREATE TABLE sweep (last_at INTEGER NOT NULL) STRICT;
INSERT INTO sweep VALUES (0);
