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

-- The record of decisions is only ever added to. Its rows go only with their profile.
CREATE TRIGGER marks_never_change BEFORE UPDATE ON marks
BEGIN
    SELECT RAISE(ABORT, 'a decision on record cannot be changed');
END;
CREATE TRIGGER marked_runs_stay BEFORE DELETE ON runs
WHEN EXISTS (SELECT 1 FROM marks WHERE run = OLD.id) AND EXISTS (SELECT 1 FROM profiles WHERE id = OLD.profile)
BEGIN
    SELECT RAISE(ABORT, 'a run with a decision on record cannot be deleted');
END;

-- From this format on, a run keeps no artifacts, and its report is divided. In `run_files`, "head" is the report without its
-- steps, packages and services, and "parts" has the ids of the rows here that hold those. Runs share the rows that they can.
CREATE TABLE parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,
    -- SHA-256 of the JSON.
    hash BLOB NOT NULL,
    frame BLOB NOT NULL,
    UNIQUE (profile, hash)
) STRICT;

-- The last time that a profile was judged with a result, which need not have made a new run.
CREATE TABLE checks (
    profile INTEGER PRIMARY KEY REFERENCES profiles ON DELETE CASCADE,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    checked_at INTEGER NOT NULL,
    data_as_of INTEGER NOT NULL,
    -- SHA-256 of what was to be scanned, and of what was found.
    inputs BLOB NOT NULL,
    result BLOB NOT NULL
) STRICT;

-- The findings that a service has in one package, with when each was first seen and what has been said of it.
CREATE TABLE sightings (
    profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,
    service TEXT NOT NULL,
    package TEXT NOT NULL,
    json TEXT NOT NULL,
    UNIQUE (profile, service, package)
) STRICT;

-- A row for each finding that an upgrade or a removal has ended.
CREATE TABLE fixes (
    profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,
    service TEXT NOT NULL,
    priority TEXT NOT NULL,
    first_seen INTEGER NOT NULL,
    fixed_at INTEGER NOT NULL,
    was_in_time INTEGER NOT NULL
) STRICT;
CREATE INDEX fixes_by_time ON fixes (profile, fixed_at);

-- JSON: what the profile's receivers have last been told that it cannot see.
ALTER TABLE profiles ADD COLUMN blind_spots TEXT;

-- Where a profile's notifications go. The address and the secret are kept as they are, as sending needs them.
CREATE TABLE receivers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,
    url TEXT NOT NULL,
    format TEXT NOT NULL,
    min_priority TEXT NOT NULL,
    secret TEXT NOT NULL,
    -- The tries that have failed since the last delivery.
    failures INTEGER NOT NULL DEFAULT 0,
    last_error TEXT,
    next_try_at INTEGER NOT NULL DEFAULT 0,
    UNIQUE (profile, url)
) STRICT;

-- A message stays here until its receiver has taken it.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    receiver INTEGER NOT NULL REFERENCES receivers ON DELETE CASCADE,
    -- The header webhook-id, which is the same in every try.
    message_id TEXT NOT NULL,
    body TEXT NOT NULL,
    -- How often the receiver has rejected this very message. The others then go first.
    rejections INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX outbox_of_receiver ON outbox (receiver, rejections, id);

-- This grows with every push and every change of the profile, so that a watch need not compare definitions.
ALTER TABLE profiles ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;

-- "whole" until the run is thinned, and "totals" afterwards. The runs of earlier formats are "always", and are never thinned.
ALTER TABLE runs ADD COLUMN kept TEXT NOT NULL DEFAULT 'always';
CREATE INDEX events_of_run ON events (run);
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX marks_by_end ON marks (json ->> '$.mark.until');
