-- Where several clones share the store: the clone in which an agent with a chosen name works,
-- and the name that it goes by there.
CREATE TABLE homes (
    agent TEXT PRIMARY KEY,
    clone TEXT NOT NULL,
    chosen TEXT NOT NULL
);
CREATE INDEX homes_chosen ON homes (clone, chosen);
