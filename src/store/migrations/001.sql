-- What was loaded. These tables are the truth.

CREATE TABLE run (
    pk INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    format TEXT NOT NULL,
    native_id TEXT,
    -- JSON: what a connector or a provider says of the run, beside its records.
    published TEXT
);
CREATE INDEX run_by_native_id ON run (native_id, format);

CREATE TABLE source (
    pk INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    scope TEXT NOT NULL,
    path TEXT NOT NULL,
    -- JSON array of what was done to the file's bytes to get the records.
    transforms TEXT NOT NULL
);
CREATE INDEX source_by_run ON source (run);

-- Whole records, one a line. A chunk continues its source from `first_line` and `start`, and so hides
-- whatever the source held from there on. A chunk of no bytes is the rewind of a rewritten source.
CREATE TABLE chunk (
    pk INTEGER PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES source ON DELETE CASCADE,
    first_seq INTEGER NOT NULL,
    records INTEGER NOT NULL,
    first_line INTEGER NOT NULL,
    start INTEGER NOT NULL,
    length INTEGER NOT NULL,
    -- 0: the last line is ended. 1: it is not, but is a whole record. 2: it is still being written.
    tail INTEGER NOT NULL,
    blake3 BLOB NOT NULL
);
CREATE INDEX chunk_by_source ON chunk (source);

CREATE TABLE chunk_data (
    chunk INTEGER PRIMARY KEY REFERENCES chunk ON DELETE CASCADE,
    zstd BLOB NOT NULL
);

-- Whole files: kind 'side' for a run's side files, 'original' for a document that records were taken from.
CREATE TABLE attachment (
    pk INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    seq INTEGER NOT NULL,
    length INTEGER NOT NULL,
    blake3 BLOB NOT NULL,
    zstd BLOB NOT NULL
);
CREATE INDEX attachment_by_name ON attachment (run, kind, name);

CREATE TABLE journal (name TEXT PRIMARY KEY, head INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE document (
    pk INTEGER PRIMARY KEY,
    journal TEXT NOT NULL REFERENCES journal,
    entity TEXT NOT NULL,
    scope TEXT NOT NULL,
    UNIQUE (journal, entity, scope)
);

-- `zstd` is the document's JSON, or null for a delete. A delta has the revision before it as its zstd prefix.
CREATE TABLE revision (
    document INTEGER NOT NULL REFERENCES document ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    op TEXT NOT NULL CHECK (op IN ('set', 'patch', 'delete')),
    created_at INTEGER NOT NULL,
    origin TEXT NOT NULL,
    is_delta INTEGER NOT NULL,
    zstd BLOB,
    PRIMARY KEY (document, seq)
);

CREATE TABLE forgotten (id TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE setting (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- How each file looked when it was last read, and which sources it held how much of.

CREATE TABLE file (
    path TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    skipped TEXT
) WITHOUT ROWID;

CREATE TABLE sighting (
    path TEXT NOT NULL,
    source INTEGER NOT NULL REFERENCES source ON DELETE CASCADE,
    length INTEGER NOT NULL,
    gone INTEGER NOT NULL,
    PRIMARY KEY (source, path)
) WITHOUT ROWID;

-- Indexes, which add no facts. A newer reader empties and refills them.

CREATE TABLE chunk_index (
    chunk INTEGER PRIMARY KEY REFERENCES chunk ON DELETE CASCADE,
    checkpoint BLOB NOT NULL,
    marks BLOB NOT NULL
);

CREATE TABLE chunk_filter (
    chunk INTEGER PRIMARY KEY REFERENCES chunk ON DELETE CASCADE,
    bits BLOB NOT NULL
);

CREATE TABLE run_summary (
    run INTEGER PRIMARY KEY REFERENCES run ON DELETE CASCADE,
    recency INTEGER NOT NULL,
    -- 0: up to date. 1: the run has changed since. 2: up to date, but its manifest in the catalog is not.
    stale INTEGER NOT NULL,
    summary BLOB NOT NULL
);
CREATE INDEX run_summary_by_recency ON run_summary (recency);
CREATE INDEX run_summary_by_state ON run_summary (stale);

-- Part 1 is of a run's newest records. A long run has a part 0 for the earlier ones, which an append leaves alone.
CREATE TABLE run_index (
    run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    name TEXT NOT NULL,
    part INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (run, name, part)
);

-- At most one row: how the agents' folders looked when they were last loaded, unless anything was written since.
CREATE TABLE survey (data BLOB NOT NULL);
