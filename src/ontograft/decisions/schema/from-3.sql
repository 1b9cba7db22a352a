-- The records in the tables have gained fields too, such as a new term's request and proposals,
-- which a program that knows only version 3 could not read.
ALTER TABLE batches ADD COLUMN title TEXT NOT NULL DEFAULT '';
ALTER TABLE batches ADD COLUMN sheet_name TEXT NOT NULL DEFAULT '';
ALTER TABLE batches ADD COLUMN renamed TEXT NOT NULL DEFAULT '{}';
ALTER TABLE batches ADD COLUMN removed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE decisions ADD COLUMN parts TEXT NOT NULL DEFAULT 'null';
