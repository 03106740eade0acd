CREATE TABLE leases (
    id SERIAL_KEY,
    agent TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    anchor BYTEA NOT NULL,
    target TEXT NOT NULL,
    exceptions TEXT NOT NULL,
    exclusive BIGINT NOT NULL,
    automatic BIGINT NOT NULL,
    unclaimed BIGINT NOT NULL,
    reason TEXT NOT NULL,
    worktree TEXT NOT NULL,
    process TEXT,
    ttl BIGINT NOT NULL,
    granted_at BIGINT NOT NULL,
    touched_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX leases_anchor ON leases (anchor);
CREATE INDEX leases_agent ON leases (agent);
CREATE INDEX leases_expiry ON leases (expires_at);

CREATE TABLE waiters (
    id SERIAL_KEY,
    token TEXT NOT NULL,
    agent TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    claim TEXT NOT NULL,
    process TEXT,
    first BIGINT NOT NULL,
    grace BIGINT NOT NULL,
    deadline BIGINT NOT NULL
);
