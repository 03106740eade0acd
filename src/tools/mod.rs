//! The tools that MCP and HTTP offer: their names, their arguments, and the operation each runs.

mod list;
pub mod schema;
#[cfg(test)]
mod tests;
mod variants;

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{
    base::{AgentName, Code, Error, Result, page::Page, text, text::quote},
    clients,
    context::Operation,
    runner::Job,
};

pub type Object = Map<String, Value>;
type Misfit = serde_path_to_error::Error<serde_json::Error>;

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
    pub input_schema: LazyLock<Object>,
    /// Of a reply or an error.
    pub output_schema: fn() -> Object,
    pub reply_schema: fn() -> Object,
    parse: Box<dyn Fn(Value) -> Result<Result<Job>, Misfit> + Send + Sync>,
}

pub fn all() -> &'static [Tool] {
    static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(list::tools);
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
    /// Its arguments are the request's fields.
    pub fn of<O: Operation + DeserializeOwned + JsonSchema>(
        name: &'static str,
        set: Set,
        effect: Effect,
        description: &'static str,
    ) -> Tool {
        Tool::new::<O, O>(name, set, effect, Ok, description)
    }

    pub fn new<A: DeserializeOwned + JsonSchema + 'static, O: Operation>(
        name: &'static str,
        set: Set,
        effect: Effect,
        operation: fn(A) -> Result<O>,
        description: &'static str,
    ) -> Tool {
        let parse = move |arguments: Value| {
            // Paging is read first, because serde cannot say which field of a flattened struct is wrong.
            serde_path_to_error::deserialize::<_, Page>(&arguments)?;
            Ok(operation(serde_path_to_error::deserialize(arguments)?).map(Job::from))
        };
        Tool {
            name,
            set,
            effect,
            description,
            input_schema: LazyLock::new(schema::input::<A>),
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
        let known = self.input_schema["properties"].as_object().expect("each tool takes `agent`");
        let misfit = |why: &str| {
            let hint = format!("Its arguments are: {}.", text::list_up_to(usize::MAX, known.keys()));
            Error::invalid(text::shorten(&format!("{}: {why}", self.name), 500), hint)
        };
        // Only the person can go past a reservation, so the list that agents read leaves that argument out.
        let is_listed = |name: &String| name != "despite" || !matches!(self.effect, Effect::Destroys);
        for (name, value) in arguments.iter_mut().filter(|(name, _)| is_listed(name)) {
            let property = known.get(name).ok_or_else(|| misfit(&format!("unknown field `{name}`")))?;
            // JSON Schema calls 5.0 an integer, and serde does not.
            let whole = value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 1e15);
            if let Some(number) = whole.filter(|_| property["type"] == "integer") {
                *value = Value::from(number as i64);
            }
        }
        let agent = match arguments.remove("agent") {
            Some(Value::String(name)) => agent_named(Some(name))?,
            Some(_) => return Err(Error::invalid("agent must be a string", "Give your name, or leave it out.")),
            None => None,
        };
        let job = (self.parse)(Value::Object(arguments)).map_err(|cause| misfit(&cause.to_string()))??;
        Ok((agent, if self.effect == Effect::Reads { job.only_reading() } else { job }))
    }
}

/// An empty name is another way in which callers leave it out.
pub fn agent_named(name: Option<String>) -> Result<Option<AgentName>> {
    name.filter(|name| !name.is_empty()).map(|name| name.parse()).transpose()
}

/// The arguments of a tool that takes none.
#[derive(serde::Deserialize, JsonSchema)]
pub struct Nothing {}
