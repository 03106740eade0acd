CREATE TABLE threads (
    id SERIAL_KEY,
    opened_at BIGINT NOT NULL
);

-- A notice from tagout itself has no sender, and a topic by which it merges with its like.
CREATE TABLE messages (
    id SERIAL_KEY,
    sender TEXT REFERENCES agents ON UPDATE CASCADE,
    recipient TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    thread BIGINT,
    topic TEXT NOT NULL,
    body TEXT NOT NULL,
    sent_at BIGINT NOT NULL,
    delivered_at BIGINT,
    read_at BIGINT
);
CREATE INDEX messages_unread ON messages (recipient, id) WHERE read_at IS NULL;
CREATE INDEX messages_thread ON messages (thread, id) WHERE thread IS NOT NULL;
CREATE INDEX messages_sent ON messages (sender, id) WHERE sender IS NOT NULL;

-- One row for each lease that a negotiation asks for.
CREATE TABLE asks (
    thread BIGINT NOT NULL,
    lease BIGINT NOT NULL,
    requester TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    holder TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    pattern TEXT NOT NULL,
    reason TEXT NOT NULL,
    worktree TEXT NOT NULL,
    urgent BIGINT NOT NULL,
    opened_at BIGINT NOT NULL,
    escalates_at BIGINT NOT NULL,
    eta_at BIGINT,
    answer TEXT,
    reminded BIGINT NOT NULL DEFAULT 0,
    outcome TEXT,
    PRIMARY KEY (thread, lease)
);
CREATE INDEX asks_open ON asks (lease) WHERE outcome IS NULL;

-- The key is the path's hash: PostgreSQL cannot index a key as long as a path may be.
CREATE TABLE heads_ups (
    key BYTEA PRIMARY KEY,
    path BYTEA NOT NULL,
    agent TEXT NOT NULL,
    text TEXT NOT NULL,
    left_at BIGINT NOT NULL
);
