-- Times are Unix milliseconds.

CREATE TABLE profiles (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    -- JSON: its services and VEX files. NULL once it is removed, while its history stays.
    definition TEXT
) STRICT;

-- A row does not change once its status is no longer "running".
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,
    status TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    started_by TEXT NOT NULL,
    finished_at INTEGER,
    error TEXT,
    -- JSON: totals, coverage and risk. Only a good run has it.
    outline TEXT
) STRICT;
CREATE INDEX runs_of_profile ON runs (profile, id);

-- The artifacts, and under the name "report" the JSON that the tools answer from. Each is a zstd frame.
CREATE TABLE run_files (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL,
    frame BLOB NOT NULL,
    UNIQUE (run, name)
) STRICT;

CREATE TABLE run_logs (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    at INTEGER NOT NULL,
    level TEXT NOT NULL,
    message TEXT NOT NULL
) STRICT;
CREATE INDEX logs_of_run ON run_logs (run);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    rank INTEGER,
    who TEXT NOT NULL,
    message TEXT NOT NULL
) STRICT;

-- Decisions and statuses. Rows are only added; the newest that fits a step holds.
CREATE TABLE marks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    -- JSON: the step's package and findings at the time, and what was said.
    json TEXT NOT NULL
) STRICT;
CREATE INDEX marks_of_run ON marks (run);
