-- Times are Unix milliseconds.

-- A JSON list of the names of the profiles that the key is limited to. NULL is all profiles.
ALTER TABLE keys ADD COLUMN profiles TEXT;

-- What was last pushed for a service. The profile's definition has its digest.
CREATE TABLE inventories (
    profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,
    service TEXT NOT NULL COLLATE NOCASE,
    pushed_at INTEGER NOT NULL,
    pushed_by TEXT NOT NULL,
    -- The JSON that `nvd-mcp push` sends, as a zstd frame.
    frame BLOB NOT NULL,
    UNIQUE (profile, service)
) STRICT;
