-- The exploit indexes and the release lines. `catalog` is exploitdb, metasploit, nuclei or eol, and `key` is a subject, a space and `catalog`.
--   An index has a row for each CVE id, whose `json` lists the entries that name it.
--   eol has a row for each product's name, and one for the empty subject, whose `json` maps identifiers to those names.
CREATE TABLE catalogs (key TEXT NOT NULL UNIQUE, catalog TEXT NOT NULL, json TEXT NOT NULL);
