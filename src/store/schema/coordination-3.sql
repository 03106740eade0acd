-- For a notice: what it is about, as JSON, and its text for a caller of tools where that differs.
ALTER TABLE messages ADD COLUMN subject TEXT;
ALTER TABLE messages ADD COLUMN tool_body TEXT;
-- When it joined the queue.
ALTER TABLE waiters ADD COLUMN since BIGINT;
