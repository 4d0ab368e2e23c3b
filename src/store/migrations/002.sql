-- What is asked across runs becomes rows. They are indexes, so they start empty and are filled from the records.

DELETE FROM setting WHERE name = 'index-version';
