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

-- Losses that a scan, the process `finder`, has found and not yet listed in `rewrites`.
CREATE TABLE unsettled_losses (
    id SERIAL_KEY,
    worktree TEXT NOT NULL,
    finder TEXT,
    at BIGINT NOT NULL,
    path BYTEA NOT NULL,
    edit_before BIGINT NOT NULL,
    version_before BYTEA,
    version_after BYTEA,
    version_base BYTEA,
    authors TEXT NOT NULL,
    victims TEXT NOT NULL,
    taker TEXT NOT NULL
);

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

-- One prompt, one claim of a task, or the work under one reservation. A prompt's or a task's turn has its
-- author's edits after `after_edit`, and a task's only up to `until_edit`.
CREATE TABLE turns (
    id SERIAL_KEY,
    author BIGINT NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    ended_at BIGINT,
    after_edit BIGINT NOT NULL DEFAULT 0,
    until_edit BIGINT,
    claim TEXT,
    is_failed BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX turns_author ON turns (author, kind, id);
CREATE INDEX turns_task ON turns (claim ->> 'task') WHERE claim IS NOT NULL;
CREATE INDEX turns_failed ON turns (id) WHERE is_failed = 1;
CREATE TABLE turn_commits (
    turn BIGINT NOT NULL REFERENCES turns ON DELETE CASCADE,
    object TEXT NOT NULL,
    UNIQUE (turn, object)
);
ALTER TABLE edits ADD COLUMN turn BIGINT;

-- Format 1 kept the latest prompt as an edit's task, and a reservation's reason. So a turn is a run of
-- edits by one agent and its sub-agents with the same one of those. It takes the number of its first edit.
CREATE TEMP TABLE titled AS
    SELECT edits.id, at, COALESCE(authors.parent, authors.id) AS author,
        CASE WHEN evidence = 'reservation' OR task = '' THEN reason ELSE task END AS title
    FROM edits JOIN authors
        ON authors.id = COALESCE(author, CASE WHEN json_array_length(candidates) = 1 THEN candidates ->> 0 END);
CREATE TEMP TABLE runs AS
    SELECT id, at, author, title, MAX(first) OVER (PARTITION BY author ORDER BY id) AS turn
    FROM (SELECT *, CASE WHEN title IS NOT LAG(title) OVER (PARTITION BY author ORDER BY id) THEN id END AS first FROM titled);
INSERT INTO turns (id, author, kind, title, started_at, ended_at)
    SELECT turn, author, 'edits', title, MIN(at), MAX(at) FROM runs GROUP BY turn;
UPDATE edits SET turn = runs.turn FROM runs WHERE runs.id = edits.id;
DROP TABLE titled;
DROP TABLE runs;
CREATE INDEX edits_turn ON edits (turn) WHERE turn IS NOT NULL;
