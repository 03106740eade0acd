//! Which turns `--turn` and `--last` mean.

use std::str::FromStr;

use crate::{
    base::{Code, Error, Reader, Result, Wording, text},
    coord::tasks::TaskId,
    ledger::{Authors, Edit, LedgerTx, Turn, TurnId, turns},
};

#[derive(Clone, Copy, Debug)]
pub enum TurnChoice {
    Turn(TurnId),
    /// Every attempt at it.
    Task(TaskId),
    /// The agent's latest turn that changed anything.
    Last,
}

fn list_them(to: Reader) -> String {
    format!("`tagout turns` lists them{}.", to.tool("list_contributions"))
}

impl FromStr for TurnChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "last" {
            return Ok(Self::Last);
        }
        text.parse().map(Self::Turn).or_else(|_| text.parse().map(Self::Task)).map_err(|_: Error| {
            Error::invalid(
                format!("{} names no turn", text::quote(text)),
                Wording::new(|to| format!("Give an id such as turn-7 or task-3, or `last`. {}", list_them(to))),
            )
        })
    }
}

impl TurnChoice {
    /// Never empty, and oldest first. `edits` are the agent's, oldest first, and only `Last` looks at them.
    pub fn turns(self, ledger: &LedgerTx, edits: &[Edit]) -> Result<Vec<Turn>> {
        let (turns, missing) = match self {
            Self::Turn(id) => (Vec::from_iter(ledger.turn(id)?), format!("there is no {id}")),
            Self::Task(id) => (turns::of_task(ledger.tx, id.0)?, format!("no agent in this clone has claimed {id}")),
            Self::Last => {
                let latest = edits.iter().rfind(|edit| edit.turn.is_some());
                if let Some(edit) = latest
                    && let Some(author) = edit.credit.author
                    && Authors::load(ledger.tx)?
                        .get(author)
                        .and_then(|it| it.pruned)
                        .is_some_and(|(_, until)| until > edit.at)
                {
                    // An older turn would be taken for the last one.
                    let hint = Wording::new(|to| {
                        format!("Name the turn that you mean with {}. {}", to.flag("turn"), list_them(to))
                    });
                    return Err(Error::new(Code::NotFound, "gc has dropped that agent's latest edits", hint));
                }
                let last = latest.and_then(|edit| edit.turn).map(|id| ledger.turn(id)).transpose()?;
                (Vec::from_iter(last.flatten()), "that agent has no turn that changed anything".to_owned())
            }
        };
        if turns.is_empty() {
            return Err(Error::new(Code::NotFound, missing, Wording::new(list_them)));
        }
        Ok(turns)
    }
}

/// What `--turn` takes for it.
pub fn id(turn: &Turn) -> String {
    turn.claim.map_or(turn.id.to_string(), |claim| TaskId(claim.task).to_string())
}

/// `turn-7 "Add a helper"`
pub fn label(turn: &Turn) -> String {
    let id = id(turn);
    if turn.title.is_empty() { id } else { format!("{id} {}", text::quote(&turn.title)) }
}
