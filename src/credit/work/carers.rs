//! Which live agent answers for an author's lines, commits and stash entries.

use std::collections::HashMap;

use crate::{
    base::{AgentName, Error, Result, Time},
    context::Project,
    coord::{Agent, agents},
};

/// It asks the coordination store once, since an old file has had hundreds of authors.
pub struct Carers<'a> {
    project: &'a Project,
    /// Each try to reach a store that is down may take seconds, so an error is kept too.
    stored: Option<Result<(Vec<Agent>, Time)>>,
    is_live: HashMap<AgentName, bool>,
}

impl<'a> Carers<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, is_live: HashMap::new(), stored: None }
    }

    /// An agent answers for its own work while it is live. After that its parent does, and so on up.
    /// `lineage` is the author and then its ancestors. `asker` is the same for who asks, and so is at work.
    pub fn of(&mut self, lineage: &[AgentName], asker: &[AgentName]) -> Result<Option<AgentName>> {
        for name in lineage.iter().filter(|name| !name.is_human()) {
            if asker.contains(name) || self.is_live(name)? {
                return Ok(Some(name.clone()));
            }
        }
        Ok(None)
    }

    fn is_live(&mut self, name: &AgentName) -> Result<bool> {
        if let Some(is_live) = self.is_live.get(name) {
            return Ok(*is_live);
        }
        let read = || self.project.store()?.read_at_once(|tx| Ok((agents::maybe_live(tx)?, tx.now)));
        let (agents, now) = self.stored.get_or_insert_with(read).as_ref().map_err(Error::clone)?;
        let is_live = agents.iter().any(|agent| agent.name == *name && agent.is_live(*now));
        self.is_live.insert(name.clone(), is_live);
        Ok(is_live)
    }
}
