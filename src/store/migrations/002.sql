-- What is asked across runs becomes rows. They are indexes, so they start empty and are filled from the records.

DELETE FROM setting WHERE name = 'index-version';

-- A refresh now looks at the agents' folders itself.
DROP TABLE survey;

-- What a database or a folder said of this source when it was last read, to tell whether it has changed.
ALTER TABLE sighting ADD COLUMN version INTEGER;

-- A subagent's source is found among thousands.
DROP INDEX source_by_run;
CREATE INDEX source_by_run ON source (run, scope);

DROP TABLE run_index;
DROP TABLE run_summary;

CREATE TABLE run_summary (
    run INTEGER PRIMARY KEY REFERENCES run ON DELETE CASCADE,
    recency INTEGER NOT NULL,
    -- 0: up to date. 1: the run has changed since. 2: up to date, but its manifest in the catalog is not.
    stale INTEGER NOT NULL,
    -- What runs are filtered by. Names and titles are in lower case, and times in Unix milliseconds.
    agent TEXT NOT NULL,
    format TEXT NOT NULL,
    title TEXT,
    folder TEXT,
    is_deleted INTEGER NOT NULL,
    started_at INTEGER,
    updated_at INTEGER,
    summary BLOB NOT NULL,
    -- Its rows in `usage`, with like ones added up.
    subtotals BLOB NOT NULL
);
CREATE INDEX run_summary_by_recency ON run_summary (recency);
CREATE INDEX run_summary_by_state ON run_summary (stale);

-- A row for each prompt, tool call and model call, and for each spend that belongs to no call.
CREATE TABLE usage (
    run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    -- 0 for the main agent, and from 1 for its subagents in the order in which they started.
    thread INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    -- The same in every run that holds a copy of it.
    key INTEGER,
    time INTEGER,
    active_ms INTEGER,
    subagent TEXT,
    -- 'prompt', 'tool', 'model' or 'spend'.
    kind TEXT NOT NULL,
    -- The tool's or the model's.
    name TEXT,
    status TEXT,
    duration_ms INTEGER,
    input INTEGER,
    cache_read INTEGER,
    cache_write INTEGER,
    output INTEGER,
    hour_cache_write INTEGER,
    fast INTEGER,
    cost REAL,
    PRIMARY KEY (run, ordinal)
) WITHOUT ROWID;

CREATE TABLE finding (
    run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    code TEXT NOT NULL,
    severity TEXT NOT NULL,
    count INTEGER NOT NULL,
    scope TEXT NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (run, ordinal)
) WITHOUT ROWID;

-- A row for each change to a file, and for an agent's first touch of it if that is a read.
CREATE TABLE touch (
    run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    -- Relative inside the run's folder.
    path TEXT NOT NULL,
    effect TEXT NOT NULL,
    scope TEXT NOT NULL,
    seq INTEGER NOT NULL,
    time INTEGER,
    -- The last part of the path.
    name TEXT NOT NULL,
    PRIMARY KEY (run, ordinal)
) WITHOUT ROWID;
CREATE INDEX change_by_name ON touch (name) WHERE effect != 'read';

-- A row for each error, denial and failing test.
CREATE TABLE setback (
    run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    kind TEXT NOT NULL,
    what TEXT NOT NULL,
    detail TEXT,
    key INTEGER,
    scope TEXT NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (run, ordinal)
) WITHOUT ROWID;
