-- What is asked across runs becomes rows. They are indexes, so they start empty and are filled from the records.

DELETE FROM setting WHERE name = 'index-version';

-- A refresh now looks at the agents' folders itself.
DROP TABLE survey;

-- What a database or a folder said of this source when it was last read, to tell whether it has changed.
ALTER TABLE sighting ADD COLUMN version INTEGER;
