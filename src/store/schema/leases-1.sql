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
    expires_at BIGINT NOT NULL,
    fence BIGINT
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

-- One row: the highest fencing number given out.
CREATE TABLE fences (
    highest BIGINT NOT NULL
);
INSERT INTO fences (highest) VALUES (0);

-- The last holder of each lock that was not released but ran out, or outlived its holder.
CREATE TABLE remains (
    anchor BYTEA PRIMARY KEY,
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    reason TEXT NOT NULL,
    died BIGINT NOT NULL,
    granted_at BIGINT NOT NULL,
    ended_at BIGINT NOT NULL
);

-- In a project's store: the agents that have business in a host's store, and their names there.
CREATE TABLE visitors (
    alias TEXT PRIMARY KEY,
    agent TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    site TEXT NOT NULL,
    visits BIGINT NOT NULL
);

-- In a host's store: the commands that `tagout run` started on a resource.
CREATE TABLE launches (
    resource TEXT NOT NULL,
    run TEXT NOT NULL,
    runner TEXT,
    process TEXT,
    PRIMARY KEY (resource, run)
);
