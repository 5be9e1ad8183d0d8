-- `state` is one row: a JSON account of what has been loaded. `revision` changes with every commit.
CREATE TABLE state (revision INTEGER NOT NULL, json TEXT NOT NULL);
INSERT INTO state VALUES (random(), '{}');

-- `entry` is CISA's own JSON.
CREATE TABLE kev (id TEXT NOT NULL UNIQUE, added INTEGER NOT NULL, entry TEXT NOT NULL);
-- `tie` is that of cves_rows.
CREATE TABLE epss (tie INTEGER PRIMARY KEY, score REAL NOT NULL, percentile REAL NOT NULL, scored_at INTEGER NOT NULL);

-- Each kind of record has the same four tables, joined by `n`:
--   X           NVD's JSON as a zstd frame
--   X_rows      what it is sorted by. Times are Unix milliseconds; `tie` orders equal ones; `score` is in tenths
--   X_words     its text, for phrases and ranking
--   X_terms     for each `kind=value` or bare `=word`, the `n` that have it, as a portable Roaring bitmap. The
--               empty term has every current `n`; the others may still have replaced ones
-- The program splits and marks the tokens, so FTS5 only has to cut at spaces.

CREATE TABLE cves (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, frame BLOB NOT NULL);
CREATE TABLE cves_rows (n INTEGER PRIMARY KEY, created INTEGER NOT NULL, modified INTEGER NOT NULL, tie INTEGER NOT NULL, score INTEGER);
CREATE VIRTUAL TABLE cves_words USING fts5(text, content = '', contentless_delete = 1, tokenize = "ascii tokenchars '!#$%&()*+,-./:;<=>?@[\]^_`{|}~'");
CREATE TABLE cves_terms (term TEXT NOT NULL UNIQUE, records BLOB NOT NULL);

CREATE TABLE cpes (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, frame BLOB NOT NULL);
CREATE TABLE cpes_rows (n INTEGER PRIMARY KEY, created INTEGER NOT NULL, modified INTEGER NOT NULL, tie INTEGER NOT NULL, score INTEGER);
CREATE VIRTUAL TABLE cpes_words USING fts5(text, content = '', contentless_delete = 1, tokenize = "ascii tokenchars '!#$%&()*+,-./:;<=>?@[\]^_`{|}~'");
CREATE TABLE cpes_terms (term TEXT NOT NULL UNIQUE, records BLOB NOT NULL);

CREATE TABLE matches (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, frame BLOB NOT NULL);
CREATE TABLE matches_rows (n INTEGER PRIMARY KEY, created INTEGER NOT NULL, modified INTEGER NOT NULL, tie INTEGER NOT NULL, score INTEGER);
CREATE VIRTUAL TABLE matches_words USING fts5(text, content = '', contentless_delete = 1, tokenize = "ascii tokenchars '!#$%&()*+,-./:;<=>?@[\]^_`{|}~'");
CREATE TABLE matches_terms (term TEXT NOT NULL UNIQUE, records BLOB NOT NULL);

CREATE TABLE history (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, frame BLOB NOT NULL);
CREATE TABLE history_rows (n INTEGER PRIMARY KEY, created INTEGER NOT NULL, modified INTEGER NOT NULL, tie INTEGER NOT NULL, score INTEGER);
CREATE VIRTUAL TABLE history_words USING fts5(text, content = '', contentless_delete = 1, tokenize = "ascii tokenchars '!#$%&()*+,-./:;<=>?@[\]^_`{|}~'");
CREATE TABLE history_terms (term TEXT NOT NULL UNIQUE, records BLOB NOT NULL);

-- Larger segments and fewer merges than by default, which makes loading faster.
INSERT INTO cves_words (cves_words, rank) VALUES ('hashsize', 12000000), ('automerge', 16), ('crisismerge', 32);
INSERT INTO cpes_words (cpes_words, rank) VALUES ('hashsize', 12000000), ('automerge', 16), ('crisismerge', 32);
