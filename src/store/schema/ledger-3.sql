-- The format by whose rules an edit is woven in. Those that are stored already keep the earlier ones.
ALTER TABLE edits ADD COLUMN rules BIGINT NOT NULL DEFAULT 2;
-- For a wipe: the person has put the work in git's stash, so it needs no attention.
ALTER TABLE rewrites ADD COLUMN is_stashed BIGINT NOT NULL DEFAULT 0;
UPDATE rewrites SET is_stashed = 1 WHERE kind = 'wipe' AND summary LIKE '%was put in git''s stash by the user';
-- When each call ran, as stamps. That tells an agent's own ignored files from the user's.
CREATE TABLE calls (
    author BIGINT NOT NULL,
    ended BIGINT NOT NULL,
    started BIGINT NOT NULL,
    PRIMARY KEY (ended, author)
) WITHOUT ROWID;
-- The ignored files that an agent has found there before it changed them, and whether one has since been let go.
CREATE TABLE found_ignored (
    worktree TEXT NOT NULL,
    path BYTEA NOT NULL,
    is_let_go BIGINT NOT NULL,
    PRIMARY KEY (worktree, path)
) WITHOUT ROWID;
-- The branches that get commits from a checkout which stays on its own.
CREATE TABLE branches (
    worktree TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    home TEXT,
    start TEXT NOT NULL,
    tip TEXT NOT NULL,
    seen TEXT,
    merged_in TEXT,
    judged TEXT NOT NULL,
    PRIMARY KEY (worktree, name)
);
CREATE TABLE branch_edits (
    edit BIGINT PRIMARY KEY REFERENCES edits (id) ON DELETE CASCADE,
    worktree TEXT NOT NULL,
    name TEXT NOT NULL,
    -- `noted` until the branch has moved, then `committed`, and then `pushed`.
    stage TEXT NOT NULL,
    FOREIGN KEY (worktree, name) REFERENCES branches ON DELETE CASCADE
);
-- Where each agent's commits go, and the turn in which it last said so.
CREATE TABLE branch_choices (
    worktree TEXT NOT NULL,
    agent TEXT NOT NULL,
    name TEXT NOT NULL,
    turn BIGINT,
    PRIMARY KEY (worktree, agent),
    FOREIGN KEY (worktree, name) REFERENCES branches ON DELETE CASCADE
);
-- What the person has kept in a review.
CREATE TABLE kept_hunks (
    edit BIGINT NOT NULL REFERENCES edits (id) ON DELETE CASCADE,
    hunk BIGINT NOT NULL,
    PRIMARY KEY (edit, hunk)
) WITHOUT ROWID;
-- A cache: how many hunks of each agent wait for review in a file, while `edit` is its latest and `basis` holds.
CREATE TABLE review_counts (
    worktree TEXT NOT NULL,
    path BYTEA NOT NULL,
    edit BIGINT NOT NULL REFERENCES edits (id) ON DELETE CASCADE,
    basis TEXT NOT NULL,
    counts TEXT NOT NULL,
    PRIMARY KEY (worktree, path)
);
CREATE INDEX review_counts_by_edit ON review_counts (edit);
-- The entries that saved what a turn threw away, and those that have undone a turn.
CREATE TABLE turn_entries (
    turn BIGINT NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    rewrite BIGINT NOT NULL REFERENCES rewrites (id) ON DELETE CASCADE,
    is_undoing BIGINT NOT NULL,
    -- A turn that is undone while it runs may go on to edit.
    last_edit BIGINT NOT NULL,
    PRIMARY KEY (rewrite, turn)
);
CREATE INDEX turn_entries_by_turn ON turn_entries (turn);
-- With a `base`, `data` is a zstd frame that has that version as its prefix. At most `depth` of those lead to a whole one.
ALTER TABLE contents ADD COLUMN base BYTEA;
ALTER TABLE contents ADD COLUMN depth BIGINT NOT NULL DEFAULT 0;
-- An edit's hooks ask these of its file, however many edits that has had.
CREATE INDEX edits_editors ON edits (path, author);
CREATE INDEX edits_moved ON edits (path) WHERE detail ->> 'moved_from' IS NOT NULL;
CREATE INDEX edits_deleting ON edits (path) WHERE version IS NULL;
