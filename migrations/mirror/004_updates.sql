-- From this format on, the frames of `advisories` also point into advisory_dictionary.txt, which an earlier release lacks.
-- An advisory whose id has no lower-case letter may lack the term of that id, and is found by `advisories.id`.

-- For each recent value of the state's `generation`, the highest `n` that each table of records and `advisories` had then,
-- as a JSON object by table. A team server sends `sync --from` only the rows above these.
CREATE TABLE generations (n INTEGER PRIMARY KEY, generation INTEGER NOT NULL UNIQUE, last_numbers TEXT NOT NULL);
