-- Format 1 stored no text of a call, so those that were open at the upgrade can prove nothing.
DELETE FROM windows WHERE key LIKE 'call %';
ALTER TABLE windows ADD COLUMN state TEXT NOT NULL DEFAULT '{}';

CREATE INDEX edits_uncertain ON edits (worktree, id) WHERE evidence = 'uncertain';
