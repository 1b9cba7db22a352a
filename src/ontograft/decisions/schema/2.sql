-- The ids that exports have given to new terms.
CREATE TABLE given_ids (
    id TEXT PRIMARY KEY,
    placeholder TEXT NOT NULL,
    label TEXT NOT NULL
);
-- What made an item's suggestions, if its batch was run again.
ALTER TABLE items ADD COLUMN model TEXT NOT NULL DEFAULT '';
