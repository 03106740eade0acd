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
