-- A prompt has given the session's agent its task.
ALTER TABLE sessions ADD COLUMN has_task BIGINT NOT NULL DEFAULT 0;
-- The client's command that takes the session up again.
ALTER TABLE sessions ADD COLUMN resume TEXT;
-- The latest call that was denied since its last prompt, as JSON.
ALTER TABLE agents ADD COLUMN denial TEXT;
-- It may hold a task, whose lease each of its calls renews.
ALTER TABLE agents ADD COLUMN is_worker BIGINT NOT NULL DEFAULT 0;
-- For a connection: the client that started it.
ALTER TABLE bindings ADD COLUMN client TEXT;

ALTER TABLE tasks ADD COLUMN not_before BIGINT;
-- JSON lists: the files in which failed attempts have uncommitted lines, those where that is uncertain, and the attempts' turns.
ALTER TABLE tasks ADD COLUMN left_behind TEXT NOT NULL DEFAULT '[]';
ALTER TABLE tasks ADD COLUMN left_uncertain TEXT NOT NULL DEFAULT '[]';
ALTER TABLE tasks ADD COLUMN left_by TEXT NOT NULL DEFAULT '[]';
-- What became of an attempt, until the task's pusher has been told.
ALTER TABLE tasks ADD COLUMN news TEXT;
CREATE INDEX tasks_news ON tasks (id) WHERE news IS NOT NULL;

-- `task` runs only once `needs` has completed.
CREATE TABLE task_needs (
    task BIGINT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    needs BIGINT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    PRIMARY KEY (task, needs)
);
CREATE INDEX task_needs_needs ON task_needs (needs);

-- Where several clones share the store: the host and folder of an agent's clone, and each file's latest commit.
ALTER TABLE homes ADD COLUMN place TEXT;
CREATE TABLE committed_files (
    key TEXT PRIMARY KEY,
    path BYTEA NOT NULL,
    clone TEXT NOT NULL,
    place TEXT NOT NULL,
    agent TEXT NOT NULL,
    object TEXT NOT NULL,
    authored TEXT NOT NULL,
    at BIGINT NOT NULL
);
