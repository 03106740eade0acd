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

-- What stands for an agent: a process, a connection, a client's session.
CREATE TABLE bindings (
    key TEXT PRIMARY KEY,
    agent TEXT NOT NULL REFERENCES agents ON UPDATE CASCADE,
    folder BYTEA,
    bound_at BIGINT NOT NULL
);

CREATE TABLE activity (
    id SERIAL_KEY,
    at BIGINT NOT NULL,
    agent TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);
