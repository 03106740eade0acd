-- The ledger names its authors itself, so it outlives a replaced coordination store.
CREATE TABLE authors (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    parent BIGINT,
    pruned_edits BIGINT NOT NULL DEFAULT 0,
    pruned_until BIGINT
);

CREATE TABLE worktrees (
    id TEXT PRIMARY KEY,
    root BYTEA NOT NULL
) WITHOUT ROWID;

-- By BLAKE3 hash, compressed with zstd.
CREATE TABLE contents (
    hash BYTEA NOT NULL UNIQUE,
    data BYTEA NOT NULL
);

-- `version` is a file's form and mode in one byte, then its hash. It is NULL for no file.
CREATE TABLE edits (
    id SERIAL_KEY,
    worktree TEXT NOT NULL,
    path BYTEA NOT NULL,
    parent BIGINT,
    version BYTEA,
    author BIGINT,
    evidence TEXT NOT NULL,
    candidates TEXT NOT NULL,
    reason TEXT NOT NULL,
    task TEXT NOT NULL,
    at BIGINT NOT NULL,
    stamp BIGINT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX edits_path ON edits (path, id);
CREATE INDEX edits_author ON edits (author, path);

-- The latest edit of each file, and how the file and HEAD stood when it was last looked at.
CREATE TABLE heads (
    worktree TEXT NOT NULL,
    path BYTEA NOT NULL,
    edit BIGINT NOT NULL,
    version BYTEA,
    stat TEXT,
    stamp BIGINT NOT NULL,
    head_commit TEXT,
    PRIMARY KEY (worktree, path)
) WITHOUT ROWID;

-- A span of time in which a change to some files is evidence about an agent.
CREATE TABLE windows (
    key TEXT PRIMARY KEY,
    worktree TEXT NOT NULL,
    folder BYTEA NOT NULL,
    author BIGINT NOT NULL,
    head_commit TEXT,
    opened_at BIGINT NOT NULL,
    cause TEXT NOT NULL,
    reason TEXT NOT NULL,
    task TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX windows_folder ON windows (folder);

-- What `restore` can undo. One that is `pending` is also the journal of a write in progress.
CREATE TABLE rewrites (
    id SERIAL_KEY,
    worktree TEXT NOT NULL,
    kind TEXT NOT NULL,
    author BIGINT,
    summary TEXT NOT NULL,
    at BIGINT NOT NULL,
    state TEXT NOT NULL,
    undoes BIGINT
);
CREATE TABLE rewritten (
    rewrite BIGINT NOT NULL REFERENCES rewrites ON DELETE CASCADE,
    path BYTEA NOT NULL,
    edit_before BIGINT,
    version_before BYTEA,
    version_after BYTEA,
    parent BIGINT,
    detail TEXT NOT NULL,
    PRIMARY KEY (rewrite, path)
) WITHOUT ROWID;

-- A cache, outside the format: any row may be deleted at any time.
CREATE TABLE weaves (
    edit INTEGER PRIMARY KEY,
    data BYTEA NOT NULL
);
