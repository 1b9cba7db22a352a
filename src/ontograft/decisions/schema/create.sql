CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    job TEXT NOT NULL,
    column_name TEXT NOT NULL,
    model TEXT NOT NULL,
    relation TEXT NOT NULL,
    time TEXT NOT NULL,
    sheet BLOB NOT NULL, -- The file as it came.
    title TEXT NOT NULL DEFAULT '',
    sheet_name TEXT NOT NULL DEFAULT '',
    renamed TEXT NOT NULL DEFAULT '{}', -- JSON.
    removed INTEGER NOT NULL DEFAULT 0 -- It is hidden, and can be restored.
);
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
    version INTEGER NOT NULL DEFAULT 0,
    subject TEXT NOT NULL, -- JSON, as are the next two.
    options TEXT NOT NULL,
    sheet_rows TEXT NOT NULL,
    model TEXT NOT NULL DEFAULT '' -- What made its suggestions, if its batch was run again.
);
-- A log. An item's verdict is its last that is not undone.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    step INTEGER NOT NULL, -- What one key press decided is undone together.
    undone INTEGER NOT NULL DEFAULT 0,
    from_sheet INTEGER NOT NULL DEFAULT 0, -- A mark that came with the sheet, which undo leaves.
    verdict TEXT NOT NULL, -- accepted, rejected or skipped. A comment or ruled out is none.
    reviewer TEXT NOT NULL,
    time TEXT NOT NULL,
    model TEXT NOT NULL,
    ontology TEXT NOT NULL,
    accepted TEXT NOT NULL, -- JSON, as is the next.
    rejected TEXT NOT NULL,
    comment TEXT NOT NULL,
    bulk INTEGER NOT NULL,
    parts TEXT NOT NULL DEFAULT 'null' -- JSON.
);
-- The ids that exports have given to new terms, with a row for each description of a term.
CREATE TABLE given_ids (
    id TEXT NOT NULL,
    source TEXT NOT NULL, -- The sheet's name, or empty for an item of this file.
    placeholder TEXT NOT NULL,
    label TEXT NOT NULL,
    definition TEXT NOT NULL,
    parents TEXT NOT NULL -- JSON.
);
CREATE INDEX items_by_batch ON items (batch);
CREATE INDEX decisions_by_item ON decisions (item);
CREATE INDEX decisions_by_step ON decisions (step);
