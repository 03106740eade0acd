//! Which processes provably belong to a resource. Nothing else is ever signalled.

use std::{collections::HashSet, fmt};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    launches::{Launch, MARK},
    profile::Profile,
    resources::Resource,
};
use crate::{
    base::{Result, text},
    context::Project,
    process,
    process::{Process, Running},
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// It was started under `tagout run` with the resource locked.
    Run,
    /// It runs on the resource's profile folder.
    Profile,
    /// Its parent belongs to the resource.
    Parent,
}

pub struct Found {
    pub process: Process,
    name: String,
    proof: Proof,
}

#[derive(Serialize, JsonSchema)]
pub struct ProcessView {
    pub pid: u32,
    pub name: String,
    pub proof: Proof,
}

/// The machine's processes at one moment.
pub struct ProcessList {
    /// Each with the run that it was started under.
    processes: Vec<(Running, Option<Vec<u8>>)>,
    launches: Vec<Launch>,
}

impl ProcessList {
    /// It leaves out this process and those that started it, even if they run under a resource.
    pub fn take(project: &Project) -> Result<ProcessList> {
        let launches = Launch::all(&project.host_store()?)?;
        let own: HashSet<u32> =
            process::ancestors().map(|running| running.process.pid).chain([std::process::id()]).collect();
        let others = process::all().into_iter().filter(|running| !own.contains(&running.process.pid));
        let marked = |running: Running| {
            let mark = if launches.is_empty() { None } else { running.variable(MARK) };
            (running, mark)
        };
        Ok(ProcessList { processes: others.map(marked).collect(), launches })
    }

    fn started_by<'a>(&'a self, launch: &'a Launch) -> impl Iterator<Item = &'a Running> {
        let is_started = |(running, mark): &&(Running, Option<Vec<u8>>)| {
            launch.process.as_ref() == Some(&running.process)
                || mark.as_ref().is_some_and(|mark| mark.starts_with(launch.run.as_bytes()))
        };
        self.processes.iter().filter(is_started).map(|(running, _)| running)
    }

    pub fn of(&self, resource: &Resource) -> Vec<Found> {
        let all = || self.processes.iter().map(|(running, _)| running);
        let launches = self.launches.iter().filter(|launch| launch.resource == resource.name);
        let profile = resource.profile.as_deref().and_then(Profile::at);
        let on_profile = all().filter(|running| profile.as_ref().is_some_and(|profile| profile.is_used_by(running)));
        let mut next: Vec<(&Running, Proof)> = launches
            .flat_map(|launch| self.started_by(launch).map(|running| (running, Proof::Run)))
            .chain(on_profile.map(|running| (running, Proof::Profile)))
            .collect();
        let mut found = Vec::new();
        let mut pids = HashSet::new();
        while !next.is_empty() {
            for (running, proof) in next.into_iter().filter(|(running, _)| pids.insert(running.process.pid)) {
                found.push(Found { process: running.process.clone(), name: running.name.clone(), proof });
            }
            let children =
                all().filter(|running| pids.contains(&running.parent) && !pids.contains(&running.process.pid));
            next = children.map(|running| (running, Proof::Parent)).collect();
        }
        found
    }

    /// One run can lock several resources, and its processes stay while any of them is in use.
    pub fn idle_of(&self, resource: &Resource, in_use: &[&Resource]) -> Vec<Found> {
        let others = in_use.iter().filter(|other| other.name != resource.name);
        let spared: HashSet<Process> = others.flat_map(|other| self.of(other)).map(|found| found.process).collect();
        self.of(resource).into_iter().filter(|found| !spared.contains(&found.process)).collect()
    }

    /// Drops the record of each run that is over and has left no process. `ended` is one that
    /// this process has just run to its end.
    pub fn forget_finished(&self, project: &Project, ended: Option<&str>) -> Result<()> {
        let is_over = |launch: &&Launch| {
            Some(launch.run.as_str()) == ended || launch.runner.as_ref().is_none_or(Process::is_dead)
        };
        let own = project.environment.variables.text(MARK).unwrap_or_default();
        let is_gone = |launch: &&Launch| !own.starts_with(&launch.run) && self.started_by(launch).next().is_none();
        for launch in self.launches.iter().filter(is_over).filter(is_gone) {
            launch.forget(&project.host_store()?)?;
        }
        Ok(())
    }
}

impl Found {
    pub fn view(&self) -> ProcessView {
        ProcessView { pid: self.process.pid, name: self.name.clone(), proof: self.proof }
    }
}

impl fmt::Display for ProcessView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pid {} ({})", self.pid, text::one_line(&self.name))
    }
}
