-- The format by whose rules an edit is woven in. Those that are stored already keep the earlier ones.
ALTER TABLE edits ADD COLUMN rules BIGINT NOT NULL DEFAULT 2;
