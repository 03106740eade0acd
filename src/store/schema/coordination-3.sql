-- For a notice: what it is about, as JSON, and its text for a caller of tools where that differs.
ALTER TABLE messages ADD COLUMN subject TEXT;
ALTER TABLE messages ADD COLUMN tool_body TEXT;
-- When it joined the queue.
ALTER TABLE waiters ADD COLUMN since BIGINT;
-- Format 2 had several alarms in one notice. Such a notice is about no one entry, and is still no news of a hand edit.
UPDATE messages SET subject = '{"rewrite":0}'
    WHERE read_at IS NULL AND topic = 'lines' AND (body LIKE '%tagout restore undo-%' OR body LIKE 'The wiring%');
