-- At most one row: the NVD_BASE_URL under which the file was first opened. Its keys are bare, as all those of format 1
-- are. The keys of any other address start with that address and a space.
CREATE TABLE first_address (url TEXT NOT NULL) STRICT;
