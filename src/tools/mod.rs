//! The tools that MCP and HTTP offer: their names, their arguments, and the operation each runs.

mod agents;
mod board;
mod leases;
mod ledger;
mod locks;
mod mail;
pub mod schema;
#[cfg(test)]
mod tests;
mod worktrees;

use std::{str::FromStr, sync::LazyLock, time::Duration};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{
    base::{AgentName, Code, Error, Result, Time, limits, page::Page, text, text::quote, time},
    clients,
    context::Operation,
    runner::Job,
};

pub type Object = Map<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Set {
    /// Reservations, mail, credit and revert. Always on
    Core,
    /// Listing, renewing and reaping locks, host resources, and doctor
    Locks,
    /// Notes, counters, events and tasks
    Board,
    /// Forecasting conflicts and landing. On by itself where there are several worktrees
    Worktrees,
    /// All of them
    All,
}

/// What a call does, for a client that decides whether to ask its user first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Changes only tagout's own state, and a repeat changes nothing more.
    Sets,
    /// Adds something each time.
    Adds,
    /// May overwrite files, end a process, or take away what another agent holds.
    Destroys,
    /// Runs the repository's own git hooks, outside any sandbox that the client has.
    RunsHooks,
}

pub struct Tool {
    pub name: &'static str,
    pub set: Set,
    pub effect: Effect,
    pub description: &'static str,
    pub input_schema: fn() -> Object,
    /// Of a reply or an error.
    pub output_schema: fn() -> Object,
    pub reply_schema: fn() -> Object,
    parse: Box<dyn Fn(Object) -> Result<Job> + Send + Sync>,
}

/// In the order in which clients list them.
pub fn all() -> &'static [Tool] {
    static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
        [
            agents::tools(),
            leases::tools(),
            mail::tools(),
            ledger::tools(),
            locks::tools(),
            board::tools(),
            worktrees::tools(),
        ]
        .into_iter()
        .flatten()
        .collect()
    });
    &TOOLS
}

pub fn offered(sets: &[Set]) -> impl Iterator<Item = &'static Tool> {
    all().iter().filter(|tool| tool.set == Set::Core || sets.contains(&tool.set) || sets.contains(&Set::All))
}

pub fn find(name: &str, sets: &[Set]) -> Result<&'static Tool> {
    offered(sets).find(|tool| tool.name == name).ok_or_else(|| {
        let hint = if all().iter().any(|tool| tool.name == name) {
            "Start the server with `--tools all` to offer it."
        } else {
            "List the tools to see their names."
        };
        Error::new(Code::NotFound, format!("there is no tool named {}", quote(name)), hint)
    })
}

impl Tool {
    pub fn new<A: DeserializeOwned + JsonSchema + 'static, O: Operation>(
        name: &'static str,
        set: Set,
        effect: Effect,
        description: &'static str,
        operation: fn(A) -> Result<O>,
    ) -> Tool {
        let parse = move |arguments: Object| {
            let arguments = serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|cause| {
                let known: Vec<String> =
                    schema::input::<A>()["properties"].as_object().into_iter().flat_map(Map::keys).cloned().collect();
                Error::invalid(
                    text::shorten(&format!("{name}: {cause}"), 500),
                    format!("Its arguments are: {}.", known.join(", ")),
                )
            })?;
            operation(arguments).map(Job::from)
        };
        Tool {
            name,
            set,
            effect,
            description,
            input_schema: schema::input::<A>,
            output_schema: schema::output::<O::Reply>,
            reply_schema: schema::reply::<O::Reply>,
            parse: Box::new(parse),
        }
    }

    /// The `agent` argument that every tool takes, and the work that the others describe.
    pub fn request(&self, mut arguments: Object) -> Result<(Option<AgentName>, Job)> {
        // Models write null for an argument that they mean to leave out.
        arguments.retain(|_, value| !value.is_null());
        for name in clients::ALL.iter().filter_map(|client| client.properties().added_argument) {
            arguments.remove(name);
        }
        // JSON Schema calls 5.0 an integer, and serde does not.
        for (name, value) in arguments.iter_mut().filter(|(_, value)| value.is_f64()) {
            let is_integer = (self.input_schema)()["properties"][name]["type"].to_string().contains("integer");
            if let Some(number) =
                value.as_f64().filter(|number| is_integer && number.fract() == 0.0 && number.abs() < 1e15)
            {
                *value = Value::from(number as i64);
            }
        }
        let agent = match arguments.remove("agent") {
            Some(Value::String(name)) => optional(Some(name))?,
            Some(_) => return Err(Error::invalid("agent must be a string", "Give your name, or leave it out.")),
            None => None,
        };
        let job = (self.parse)(arguments)?;
        Ok((agent, if self.effect == Effect::Reads { job.only_reading() } else { job }))
    }
}

/// An empty string is another way in which models leave an argument out.
pub fn optional<T: FromStr<Err = Error>>(text: Option<String>) -> Result<Option<T>> {
    text.filter(|text| !text.is_empty()).map(|text| text.parse()).transpose()
}

pub fn moment(text: Option<String>) -> Result<Option<Time>> {
    text.filter(|text| !text.is_empty()).map(|text| Time::parse(&text, Time::now())).transpose()
}

/// A longer wait is cut to what one call may take. Its reply says how to go on waiting.
fn wait(seconds: Option<f64>) -> Result<Duration> {
    Ok(time::from_number("wait_seconds", seconds.unwrap_or(0.0), 1)?.min(limits::WAIT_PER_CALL))
}

fn duration(name: &str, number: Option<f64>, unit_seconds: u32) -> Result<Option<Duration>> {
    number.map(|number| time::from_number(name, number, unit_seconds)).transpose()
}

fn words(texts: Vec<String>) -> Vec<std::ffi::OsString> {
    texts.into_iter().map(Into::into).collect()
}

/// The arguments of a tool that takes none.
#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

/// The arguments of a tool that only lists.
#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    limit: Option<usize>,
    cursor: Option<String>,
}

impl From<Listing> for Page {
    fn from(Listing { limit, cursor }: Listing) -> Self {
        Self { limit, cursor }
    }
}
