CREATE TABLE agents (
    name TEXT PRIMARY KEY,
    parent TEXT REFERENCES agents ON UPDATE CASCADE,
    generated BIGINT NOT NULL DEFAULT 0,
    task TEXT,
    client TEXT,
    hooked BIGINT NOT NULL DEFAULT 0,
    process TEXT,
    joined_at BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    ttl BIGINT,
    lapses_at BIGINT,
    stopping BIGINT NOT NULL DEFAULT 0,
    ended_at BIGINT
);
CREATE INDEX agents_lapsing ON agents (lapses_at) WHERE lapses_at IS NOT NULL;

-- What stands for an agent: a shell or a connection.
CREATE TABLE bindings (
    key TEXT PRIMARY KEY,
    agent TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    bound_at BIGINT NOT NULL
);

-- A client's session, or one of its sub-agents.
CREATE TABLE sessions (
    key TEXT PRIMARY KEY,
    agent TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE ON DELETE CASCADE,
    client TEXT NOT NULL,
    family TEXT NOT NULL,
    process TEXT,
    inherited TEXT,
    folder BYTEA,
    seen_at BIGINT NOT NULL
);
CREATE INDEX sessions_agent ON sessions (agent);
CREATE INDEX sessions_process ON sessions (process);

-- The tool calls under way that may come back to tagout by another door.
CREATE TABLE tool_calls (
    key TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    kind TEXT NOT NULL,
    worktree TEXT NOT NULL,
    started_at BIGINT NOT NULL
);

-- What an agent was denied once, and may do if it asks again.
CREATE TABLE cautions (
    agent TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE ON DELETE CASCADE,
    subject TEXT NOT NULL,
    given_at BIGINT NOT NULL,
    PRIMARY KEY (agent, subject)
);

CREATE TABLE activity (
    id SERIAL_KEY,
    at BIGINT NOT NULL,
    agent TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);
