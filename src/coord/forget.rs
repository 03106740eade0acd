//! Erasing what tagout itself has said about a file or a prompt. Mail that agents wrote stays.

use super::{denials, denials::Denial};
use crate::{
    base::{Result, Time},
    store::{Tx, args},
};

const ERASED: &str =
    "A notice was erased by `tagout forget` or `gc`. `tagout status` shows what still needs attention.";

/// Erases each notice, denial and entry of the log whose text `mentions` picks.
pub fn mentions(tx: &Tx, mentions: &dyn Fn(&str) -> bool) -> Result<()> {
    let rewordings = [
        (
            "SELECT id, body FROM messages WHERE sender IS NULL",
            "UPDATE messages SET body = ?2, tool_body = NULL WHERE id = ?1",
            ERASED,
        ),
        (
            "SELECT id, text FROM activity",
            "UPDATE activity SET text = ?2 WHERE id = ?1",
            "did something that has been erased",
        ),
    ];
    for (select, update, instead) in rewordings {
        for (id, _) in tx.pairs::<i64, String>(select, &[])?.iter().filter(|(_, text)| mentions(text)) {
            tx.execute(update, args![id, instead])?;
        }
    }
    let is_meant = |denial: &Denial| mentions(&denial.why) || denial.path.as_deref().is_some_and(mentions);
    for (agent, _) in denials::latest(tx)?.iter().filter(|(_, denial)| is_meant(denial)) {
        denials::forget_latest(tx, agent)?;
    }
    Ok(())
}

/// The tasks that prompts gave to the agents which joined before this time.
pub fn prompted_tasks(tx: &Tx, before: Time) -> Result<Vec<String>> {
    let sql = "SELECT task FROM agents WHERE task IS NOT NULL AND joined_at < ?1
        AND name IN (SELECT agent FROM sessions WHERE has_task = 1)";
    tx.column(sql, args![before])
}

pub fn prompts(tx: &Tx, prompts: &[String]) -> Result<()> {
    for prompt in prompts {
        tx.execute("UPDATE agents SET task = NULL WHERE task = ?1", args![prompt])?;
        tx.execute("UPDATE leases SET reason = '' WHERE reason = ?1", args![prompt])?;
    }
    Ok(())
}
