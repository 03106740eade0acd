//! Forgetting old mail.

use crate::{
    base::{Result, Time},
    store::{Tx, args},
};

/// Removes what was over by `before`: read mail, settled negotiations, and the threads that this
/// leaves empty. Unread mail stays, however old. Returns how many messages went.
pub fn prune(tx: &Tx, before: Time) -> Result<u64> {
    let messages = tx.count_changes("DELETE FROM messages WHERE read_at < ?1", args![before])?;
    tx.execute(
        "DELETE FROM asks WHERE opened_at < ?1 AND thread NOT IN (SELECT thread FROM asks WHERE outcome IS NULL)",
        args![before],
    )?;
    tx.execute(
        "DELETE FROM threads WHERE opened_at < ?1
         AND NOT EXISTS (SELECT 1 FROM messages WHERE messages.thread = threads.id)
         AND NOT EXISTS (SELECT 1 FROM asks WHERE asks.thread = threads.id)",
        args![before],
    )?;
    Ok(messages)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{
        base::AgentName,
        coord::{agents, messages},
        store::Store,
    };

    #[test]
    fn only_what_is_over_goes() {
        let folder = tempfile::tempdir().unwrap();
        let check = |tx: &Tx| {
            let human = AgentName::human();
            agents::enrol(tx, &human, None, false)?;
            let [read, unread, settled, open] = [(); 4].map(|()| messages::open_thread(tx).unwrap());
            messages::send(tx, &human, &human, Some(read), "read")?;
            messages::mark_delivered(tx, &mut messages::unread(tx, &human, 1)?[0], false)?;
            messages::send(tx, &human, &human, Some(unread), "unread")?;
            let ask = "INSERT INTO asks (thread, lease, requester, holder, pattern, reason, worktree, urgent, opened_at, escalates_at, outcome)
                       VALUES (?1, ?2, 'human', 'human', '', '', '', 0, ?3, ?3, ?4)";
            for (thread, lease, outcome) in
                [(settled, 1_i64, Some("released")), (open, 2, Some("expired")), (open, 3, None)]
            {
                tx.execute(ask, args![thread, lease, tx.now, outcome])?;
            }
            let threads = || tx.column::<messages::ThreadId>("SELECT id FROM threads ORDER BY id", &[]);
            assert_eq!((prune(tx, tx.now)?, threads()?.len()), (0, 4));
            assert_eq!((prune(tx, tx.now + Duration::from_secs(1))?, threads()?), (1, vec![unread, open]));
            assert_eq!(tx.column::<i64>("SELECT lease FROM asks ORDER BY lease", &[])?, [2, 3]);
            Ok(())
        };
        Store::in_folder(folder.path(), &Default::default()).write(check).unwrap();
    }
}
