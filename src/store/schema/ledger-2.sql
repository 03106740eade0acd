-- Format 1 stored no text of a call, so those that were open at the upgrade can prove nothing.
DELETE FROM windows WHERE key LIKE 'call %';
ALTER TABLE windows ADD COLUMN state TEXT NOT NULL DEFAULT '{}';

CREATE INDEX edits_uncertain ON edits (worktree, id) WHERE evidence = 'uncertain';

-- What each agent has seen of a file. `whole` is the edit at which it last read or wrote all of it,
-- and `told` the last edit that it knows of. `own` has the lines that it wrote up to `own_until`.
CREATE TABLE views (
    author BIGINT NOT NULL,
    worktree TEXT NOT NULL,
    path BYTEA NOT NULL,
    in_turn BIGINT NOT NULL,
    whole BIGINT,
    told BIGINT NOT NULL,
    own TEXT NOT NULL,
    own_until BIGINT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (author, worktree, path)
) WITHOUT ROWID;
CREATE INDEX views_in_turn ON views (author, worktree, at) WHERE in_turn = 1;

-- For a wipe: the saved file without the work that was lost, and the JSON list of who was told. `told` is
-- NULL where no base is known, as in what format 1 saved.
ALTER TABLE rewritten ADD COLUMN version_base BYTEA;
ALTER TABLE rewritten ADD COLUMN told TEXT;
ALTER TABLE rewritten ADD COLUMN is_back BIGINT NOT NULL DEFAULT 0;
CREATE INDEX rewritten_missed ON rewritten (path, rewrite) WHERE told IS NOT NULL AND is_back = 0;

-- The worktree has gone, and its uncommitted work has been listed under `removal`, if it had any.
ALTER TABLE worktrees ADD COLUMN is_removed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE worktrees ADD COLUMN removal BIGINT;

-- The permission bits of the files that not everyone may read, as last seen.
CREATE TABLE private_files (
    path BYTEA PRIMARY KEY,
    permissions BIGINT NOT NULL
) WITHOUT ROWID;

-- Who made each commit and stash entry. `author` is NULL for the human.
CREATE TABLE makers (
    object TEXT NOT NULL UNIQUE,
    worktree TEXT NOT NULL,
    is_stash BIGINT NOT NULL,
    author BIGINT,
    at BIGINT NOT NULL
);
