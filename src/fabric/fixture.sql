PRAGMA synchronous = OFF;
CREATE TABLE "commit" (
    seq INTEGER PRIMARY KEY, branch TEXT DEFAULT '', session_id TEXT DEFAULT 'writer',
    local_seq INTEGER DEFAULT 1, created_at TEXT DEFAULT '2026-01-02 03:04:05'
);
CREATE TABLE revision (
    branch TEXT, id TEXT, scope_key TEXT, seq INTEGER, op_index INTEGER, op TEXT, data JSON, commit_seq INTEGER,
    PRIMARY KEY (branch, id, scope_key, seq, op_index)
);
CREATE TABLE snapshot (branch TEXT, id TEXT, scope_key TEXT, seq INTEGER, value JSON);
CREATE TABLE branch (name TEXT PRIMARY KEY, parent_branch TEXT, fork_seq INTEGER);
INSERT INTO branch VALUES ('', NULL, NULL);
