//! Which live agent answers for an author's lines, commits and stash entries.

use std::collections::HashMap;

use crate::{
    base::{AgentName, Error, Result},
    context::Project,
    coord::agents,
};

/// It asks the coordination store about each agent once.
pub struct Carers<'a> {
    project: &'a Project,
    is_live: HashMap<AgentName, bool>,
    /// Each try to reach a store that is down may take seconds.
    failure: Option<Error>,
}

impl<'a> Carers<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, is_live: HashMap::new(), failure: None }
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
        if let Some(error) = &self.failure {
            return Err(error.clone());
        }
        let answer = self.project.store().and_then(|store| store.read_at_once(|tx| agents::is_live(tx, name)));
        let is_live = answer.inspect_err(|error| self.failure = Some(error.clone()))?;
        self.is_live.insert(name.clone(), is_live);
        Ok(is_live)
    }
}
