-- OSV's JSON, as zstd frames. `modified` is 0 where a database writes a placeholder.
CREATE TABLE advisories (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, modified INTEGER NOT NULL, frame BLOB NOT NULL);

-- What each is found by: `ecosystem:key` for its packages, and its id and aliases in upper case.
CREATE TABLE advisory_terms (term TEXT NOT NULL, n INTEGER NOT NULL, PRIMARY KEY (term, n)) WITHOUT ROWID;
