
CREATE TABLE notes (
    key TEXT PRIMARY KEY,
    agent TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    set_at BIGINT NOT NULL,
    expires_at BIGINT,
    value TEXT NOT NULL
);
CREATE INDEX notes_expiry ON notes (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE counters (
    name TEXT PRIMARY KEY,
    value BIGINT NOT NULL
);

-- The generation counts the signals. Clearing leaves it, so that no signal is forgotten.
CREATE TABLE events (
    name TEXT PRIMARY KEY,
    generation BIGINT NOT NULL,
    is_set BIGINT NOT NULL,
    agent TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    signaled_at BIGINT NOT NULL
);

-- `lease` is that of the latest claim. A claimed task whose lease has ended goes back.
CREATE TABLE tasks (
    id SERIAL_KEY,
    queue TEXT NOT NULL,
    name TEXT NOT NULL,
    priority BIGINT NOT NULL,
    status TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    max_attempts BIGINT NOT NULL,
    pushed_by TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    pushed_at BIGINT NOT NULL,
    worker TEXT REFERENCES agents ON UPDATE CASCADE,
    lease BIGINT,
    finished_at BIGINT,
    error TEXT,
    result TEXT,
    input TEXT
);
CREATE INDEX tasks_next ON tasks (status, queue, priority DESC, id);
CREATE INDEX tasks_lease ON tasks (lease) WHERE lease IS NOT NULL;
