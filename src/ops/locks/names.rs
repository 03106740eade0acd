//! What a lock's name means, and whose store it lives in.

use std::{collections::HashSet, ffi::OsStr};

use schemars::JsonSchema;
use serde::Serialize;

use super::resources::Resources;
use crate::{
    base::{Code, Error, Result, limits, text::quote},
    context::{Call, patterns},
    coord::{LockName, Target},
};

const FILE: &str = "file:";
const LONGEST: usize = 256;
const PER_REQUEST: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Project,
    /// Shared by all of this user's repositories.
    Host,
}

/// The names of one request, which all live in one store.
pub struct LockTargets {
    pub scope: Scope,
    pub targets: Vec<Target>,
}

impl LockTargets {
    pub fn resolve(call: &Call, resources: &Resources, texts: &[String], run: Option<&str>) -> Result<LockTargets> {
        if texts.len() > PER_REQUEST {
            let message = format!("the request has {} names, and the limit is {PER_REQUEST}", texts.len());
            return Err(Error::new(Code::LimitExceeded, message, "Use one lock for things that go together."));
        }
        let mut names: Option<LockTargets> = None;
        for text in texts {
            let (scope, target) = one(call, resources, text, run)?;
            let names = names.get_or_insert(LockTargets { scope, targets: Vec::new() });
            if scope != names.scope {
                let (host, own) = if scope == Scope::Host { (text, &texts[0]) } else { (&texts[0], text) };
                return Err(Error::invalid(
                    format!(
                        "{} is host-wide and {} belongs to this project, and one request cannot mix the two",
                        quote(host),
                        quote(own)
                    ),
                    "Make two requests, always in the same order.",
                ));
            }
            if !names.targets.iter().any(|earlier| earlier.is_same(&target)) {
                names.targets.push(target);
            }
        }
        let mut names =
            names.ok_or_else(|| Error::invalid("no lock was named", "Give a name, such as npm-install."))?;
        names.exclude_named_members()?;
        Ok(names)
    }

    /// A pool beside one of its members asks for a second member.
    fn exclude_named_members(&mut self) -> Result<()> {
        let named: HashSet<String> =
            self.targets.iter().filter_map(Target::lock).map(|lock| lock.name.clone()).collect();
        for target in &mut self.targets {
            if let Target::Name(pool) = target
                && pool.is_pool()
            {
                pool.members.retain(|member| !named.contains(member));
                if pool.members.is_empty() {
                    let message = format!("the request names the pool {} and every member of it", quote(&pool.name));
                    return Err(Error::invalid(message, "Leave the pool out."));
                }
            }
        }
        Ok(())
    }
}

fn one(call: &Call, resources: &Resources, text: &str, run: Option<&str>) -> Result<(Scope, Target)> {
    if let Some(path) = text.trim_start().strip_prefix(FILE) {
        return Ok((Scope::Project, Target::Files(patterns::resolve(call, OsStr::new(path))?)));
    }
    let text = checked(text)?;
    let key = LockName::key_of(text);
    let members = resources.members(key);
    let is_registered = !members.is_empty() || resources.find(key).is_some();
    let scope = if is_registered || key != text { Scope::Host } else { Scope::Project };
    if scope == Scope::Project {
        let hint = format!("Only a repository has locks of its own. For one that works anywhere, name it host:{text}.");
        call.project.repo().map_err(|error| Error { hint: hint.into(), ..error })?;
    }
    let name = if is_registered { key } else { text }.to_owned();
    Ok((scope, Target::Name(LockName { name, members, run: run.map(str::to_owned) })))
}

/// The name without the spaces around it.
pub fn checked(text: &str) -> Result<&str> {
    let text = text.trim();
    limits::check_text("lock's name", text, LONGEST)?;
    let key = LockName::key_of(text);
    if key.is_empty() || key.trim() != key || has_prefix(key) || text.chars().any(char::is_control) {
        let hint = "Give one line of text, such as npm-install, host:port-3000 or file:src/a.rs.";
        return Err(Error::invalid(format!("{} is not a lock's name", quote(text)), hint));
    }
    Ok(text)
}

pub fn has_prefix(name: &str) -> bool {
    name.starts_with(LockName::HOST) || name.starts_with(FILE)
}
