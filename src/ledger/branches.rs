//! The branches that agents commit to while the checkout stays on its own, and which edits each has.

use std::collections::{BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{LedgerTx, TurnId};
use crate::{
    base::{AgentName, RepoPath, Result},
    git::ObjectId,
    store::{Tx, args, stored_as_word, table},
    weave::EditId,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BranchState {
    /// It has commits that are not pushed.
    Local,
    Pushed,
    /// The checkout's upstream has its work.
    Merged,
    /// So has the checkout's own branch.
    Pulled,
    Deleted,
}

stored_as_word!(BranchState);

#[derive(Clone, PartialEq)]
pub struct Branch {
    pub worktree: String,
    pub name: String,
    pub state: BranchState,
    /// The checkout's own branch when it last got a commit. That is where it is to be merged.
    pub home: Option<String>,
    pub start: ObjectId,
    /// As it was last seen, which outlasts its deletion.
    pub tip: ObjectId,
    /// What the remote had when the branch last took that in, or was pushed. It is the lease of a forced push.
    pub seen: Option<ObjectId>,
    pub merged_in: Option<ObjectId>,
    /// The commits that `state` was worked out from.
    pub judged: String,
}

table!(Branch in "branches" { worktree, name, state, home, start, tip, seen, merged_in, judged });

/// Those of one worktree.
#[derive(Default)]
pub struct Branches {
    pub all: Vec<Branch>,
    names: HashMap<EditId, String>,
}

impl Branch {
    /// It takes more commits.
    pub fn is_open(&self) -> bool {
        self.state < BranchState::Merged
    }

    /// Its lines are still in the checkout, where no other commit may take them.
    pub fn holds_lines(&self) -> bool {
        self.state < BranchState::Pulled
    }
}

impl Branches {
    /// As they were last seen. [`credit::branches`](crate::credit::branches) asks git first.
    pub fn load(tx: &Tx, worktree: &str) -> Result<Self> {
        let all: Vec<Branch> = tx.select("worktree = ?1 ORDER BY name", args![worktree])?;
        if all.is_empty() {
            return Ok(Self::default());
        }
        let names: Vec<(EditId, String)> =
            tx.pairs("SELECT edit, name FROM branch_edits WHERE worktree = ?1", args![worktree])?;
        Ok(Self { all, names: names.into_iter().collect() })
    }

    pub fn named(&self, name: &str) -> Option<&Branch> {
        self.all.iter().find(|branch| branch.name == name)
    }

    pub fn of(&self, edit: EditId) -> Option<&Branch> {
        self.named(self.names.get(&edit)?).filter(|branch| branch.state != BranchState::Deleted)
    }

    /// Also if that branch has been deleted since.
    pub fn has_had(&self, edit: EditId) -> bool {
        self.names.contains_key(&edit)
    }

    pub fn holding(&self, edit: EditId) -> Option<&Branch> {
        self.of(edit).filter(|branch| branch.holds_lines())
    }

    pub fn edits_on(&self, name: &str) -> BTreeSet<EditId> {
        self.names.iter().filter(|(_, own)| *own == name).map(|(edit, _)| *edit).collect()
    }
}

impl LedgerTx<'_> {
    pub fn branches(&self) -> Result<Branches> {
        Branches::load(self.tx, &self.worktree)
    }

    pub fn save_branch(&self, branch: &Branch) -> Result<()> {
        self.tx.insert(branch).run_with(
            "ON CONFLICT DO UPDATE SET state = excluded.state, home = excluded.home, tip = excluded.tip,
             seen = excluded.seen, merged_in = excluded.merged_in, judged = excluded.judged",
        )?;
        if branch.state == BranchState::Pushed {
            self.move_on(&branch.name, "committed", Some("pushed"))
        } else {
            Ok(())
        }
    }

    /// The edits that were noted for a commit are on the branch if that was made, and otherwise not.
    pub fn settle_noted(&self, name: &str, was_made: bool) -> Result<()> {
        self.move_on(name, "noted", was_made.then_some("committed"))
    }

    pub fn drop_unpushed(&self, name: &str) -> Result<()> {
        self.move_on(name, "committed", None)
    }

    /// With no next stage, the edits leave the branch.
    fn move_on(&self, name: &str, stage: &str, next: Option<&str>) -> Result<()> {
        let rest = "WHERE worktree = ?1 AND name = ?2 AND stage = ?3";
        match next {
            Some(next) => self.tx.execute(
                &format!("UPDATE branch_edits SET stage = ?4 {rest}"),
                args![self.worktree, name, stage, next],
            ),
            None => self.tx.execute(&format!("DELETE FROM branch_edits {rest}"), args![self.worktree, name, stage]),
        }
    }

    /// With all that is known of its edits.
    pub fn drop_branch(&self, name: &str) -> Result<()> {
        self.tx.execute("DELETE FROM branches WHERE worktree = ?1 AND name = ?2", args![self.worktree, name])
    }

    pub(super) fn drop_ended_branches(&self) -> Result<()> {
        let is_empty = "(worktree, name) NOT IN (SELECT worktree, name FROM branch_edits)";
        self.tx
            .execute(&format!("DELETE FROM branches WHERE state = 'deleted' OR state = 'pulled' AND {is_empty}"), &[])
    }

    pub fn note_on_branch(&self, name: &str, edits: &BTreeSet<EditId>) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO branch_edits SELECT id, ?2, ?3, 'noted' FROM edits WHERE id = ?1";
        edits.iter().try_for_each(|edit| self.tx.execute(sql, args![edit, self.worktree, name]))
    }

    /// Each with the first of its edits that the branch has.
    pub fn files_on_branch(&self, name: &str) -> Result<HashMap<RepoPath, EditId>> {
        let sql = "SELECT path, MIN(id) FROM edits JOIN branch_edits ON edit = id
            WHERE branch_edits.worktree = ?1 AND name = ?2 GROUP BY path";
        let files: Vec<(RepoPath, EditId)> = self.tx.pairs(sql, args![self.worktree, name])?;
        Ok(files.into_iter().collect())
    }

    /// With no branch, the agent's commits go to the checkout's own again.
    pub fn choose_branch(&self, agent: &AgentName, name: Option<&str>, turn: Option<TurnId>) -> Result<()> {
        self.tx
            .execute("DELETE FROM branch_choices WHERE worktree = ?1 AND agent = ?2", args![self.worktree, agent])?;
        let sql =
            "INSERT INTO branch_choices SELECT worktree, ?2, name, ?4 FROM branches WHERE worktree = ?1 AND name = ?3";
        self.tx.execute(sql, args![self.worktree, agent, name, turn])
    }

    pub fn chosen_branch(&self, agent: &AgentName) -> Result<Option<(String, Option<TurnId>)>> {
        let sql = "SELECT name, turn FROM branch_choices WHERE worktree = ?1 AND agent = ?2";
        Ok(self.tx.pairs(sql, args![self.worktree, agent])?.pop())
    }
}
