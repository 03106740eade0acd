//! Events. A waiter watches the count of signals, not the flag, so a clear hides none from it.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RECHECK, checked_name};
use crate::{
    base::{AgentName, Error, Reader, Result, Time},
    context::{
        Call, Operation, Reply, Wait,
        argument::{Patience, usual_wait},
    },
    coord::{Activity, activity},
    store::{Tx, args, table},
};

#[derive(Default, Serialize, JsonSchema)]
pub struct EventState {
    pub name: String,
    /// How many times it has been signaled.
    pub generation: i64,
    /// Signaled, and not cleared since.
    pub set: bool,
    pub signaled_by: Option<AgentName>,
    pub signaled_at: Option<Time>,
}

table!(EventState in "events" { name, generation, set = "is_set", signaled_by = "agent", signaled_at });

fn find(tx: &Tx, name: &str) -> Result<EventState> {
    let found = tx.select("name = ?1", args![name])?.pop();
    Ok(found.unwrap_or_else(|| EventState { name: name.to_owned(), ..EventState::default() }))
}

impl Reply for EventState {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} is {}, at generation {}.", self.name, if self.set { "set" } else { "clear" }, self.generation)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SignalEvent {
    /// The event's name
    pub name: String,
}

impl Operation for SignalEvent {
    type Reply = EventState;

    fn run(&mut self, call: &mut Call) -> Result<EventState> {
        let name = checked_name("event name", &self.name)?;
        call.project.store()?.write(|tx| {
            let sql = "INSERT INTO events (name, generation, is_set, agent, signaled_at) VALUES (?1, 1, 1, ?2, ?3)
                       ON CONFLICT (name) DO UPDATE SET generation = events.generation + 1, is_set = 1, agent = ?2, signaled_at = ?3";
            tx.execute(sql, args![name, call.agent.name, tx.now])?;
            tx.wake(&format!("event {name}"));
activity::log(tx, &call.agent.name, Activity::Signaled, &format!("signaled {name}"))?;
            find(tx, name)
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ClearEvent {
    /// The event's name
    pub name: String,
}

impl Operation for ClearEvent {
    type Reply = EventState;

    fn run(&mut self, call: &mut Call) -> Result<EventState> {
        let name = checked_name("event name", &self.name)?;
        call.project.store()?.write(|tx| {
            tx.execute("UPDATE events SET is_set = 0 WHERE name = ?1", args![name])?;
            find(tx, name)
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct WaitForEvent {
    /// The event's name
    pub name: String,
    /// From an earlier reply
    #[serde(rename = "last_seen_generation")]
    pub last_seen: Option<i64>,
    /// Default 25
    #[serde(default = "usual_wait", rename = "wait_seconds", with = "Patience")]
    pub wait: Duration,
}

#[derive(Serialize, JsonSchema)]
pub struct Awaited {
    /// False if the wait ran out.
    pub signaled: bool,
    #[serde(flatten)]
    pub event: EventState,
    #[serde(skip)]
    recheck: Duration,
}

impl Operation for WaitForEvent {
    type Reply = Awaited;

    fn run(&mut self, call: &mut Call) -> Result<Awaited> {
        let name = checked_name("event name", &self.name)?;
        let event = call.project.store()?.read_at_once(|tx| find(tx, name))?;
        let seen = *self.last_seen.get_or_insert(event.generation - i64::from(event.set));
        if !(0..=event.generation).contains(&seen) {
            let message = format!("the event {name} is at generation {}, so {seen} was never seen", event.generation);
            return Err(Error::invalid(
                message,
                "Pass the generation from an earlier reply about this event, or none.",
            ));
        }
        let mut recheck = RECHECK;
        if call.agent.ttl.is_some() {
            recheck = recheck.min(call.with_leases(|tx| tx.keep_present(&call.agent))?);
        }
        Ok(Awaited { signaled: event.generation > seen, event, recheck })
    }

    fn wait(&self, call: &Call, reply: &Awaited) -> Result<Option<Wait>> {
        Wait::when(
            !reply.signaled,
            call,
            Some(&format!("event {}", checked_name("event name", &self.name)?)),
            self.wait,
            reply.recheck,
        )
    }
}

impl Reply for Awaited {
    fn is_refusal(&self) -> bool {
        !self.signaled
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let EventState { name, generation, signaled_by, .. } = &self.event;
        match signaled_by {
            Some(agent) if self.signaled => writeln!(f, "{agent} signaled {name}. It is at generation {generation}."),
            _ => {
                let tool = Reader::of(f).tool(&format!("last_seen_generation={generation}"));
                writeln!(f, "No signal of {name} came. To miss none, wait again with `--after {generation}`{tool}.")
            }
        }
    }
}
