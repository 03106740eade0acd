//! One agent's random work, and its record of what tagout acknowledged.

use std::{
    collections::HashMap,
    fs::File,
    io::Write,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::{Mcp, World};

pub const FILES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
/// One call in this many is cut short.
const KILL_ODDS: u8 = 12;

#[derive(Clone, Debug)]
pub enum Event {
    /// From the reply that granted it until just before it was released or its server was killed.
    Held {
        agent: String,
        file: &'static str,
        from: Instant,
        until: Instant,
    },
    /// A line that starts with its author's name.
    Wrote {
        file: &'static str,
        line: String,
    },
    /// The reservation was released after the line was written, so its credit is certain.
    Credited {
        line: String,
    },
    /// A revert was asked for, and no reply says that these lines are back.
    Endangered {
        lines: Vec<String>,
    },
    Reverted {
        lines: Vec<String>,
    },
    Committed {
        agent: String,
        commit: String,
    },
    Sent {
        body: String,
    },
    Pushed {
        name: String,
    },
    Completed {
        name: String,
        result: String,
    },
    Killed,
}

pub struct Agent<'w> {
    world: &'w World,
    name: String,
    random: fastrand::Rng,
    server: Option<Mcp>,
    /// How long each tool took last, so that a kill can fall anywhere within the next call.
    took: HashMap<&'static str, Duration>,
    /// The file that it holds, since when.
    holding: Option<(&'static str, Instant)>,
    history: Vec<Event>,
}

impl<'w> Agent<'w> {
    pub fn new(world: &'w World, index: usize, seed: u64) -> Self {
        let (name, random) = (format!("agent{index}"), fastrand::Rng::with_seed(seed * 1000 + index as u64));
        Self { world, name, random, server: None, took: HashMap::new(), holding: None, history: Vec::new() }
    }

    pub fn work(mut self, rounds: usize) -> Vec<Event> {
        for round in 0..rounds {
            let label = format!("{}_{round}", self.name);
            self.edit(&label);
            self.mail(&label);
            self.task(&label);
        }
        self.history
    }

    /// Nothing if the server was killed. What it had answered by then is passed to `note` all the same.
    fn call(
        &mut self,
        tool: &'static str,
        arguments: Value,
        note: impl FnOnce(&Value) -> Option<Event>,
    ) -> Option<Value> {
        let mut server = self.server.take().unwrap_or_else(|| self.world.mcp(&self.name));
        let (started, id) = (Instant::now(), server.begin(tool, arguments));
        if self.random.u8(..KILL_ODDS) == 0 {
            std::thread::sleep(self.took.get(tool).unwrap_or(&Duration::from_millis(100)).mul_f32(self.random.f32()));
            self.let_go();
            self.history.extend(server.kill(id).as_ref().and_then(note));
            self.history.push(Event::Killed);
            return None;
        }
        let reply = server.finish(id);
        assert!(
            !["internal", "store_damaged", "io"].contains(&reply["error"]["code"].as_str().unwrap_or("")),
            "{reply}"
        );
        self.took.insert(tool, started.elapsed());
        self.history.extend(note(&reply));
        self.server = Some(server);
        Some(reply)
    }

    fn let_go(&mut self) {
        let held = |(file, from)| Event::Held { agent: self.name.clone(), file, from, until: Instant::now() };
        self.history.extend(self.holding.take().map(held));
    }

    fn edit(&mut self, line: &str) -> Option<()> {
        let file = self.random.choice(FILES).unwrap();
        let request = json!({ "patterns": [file], "reason": "chaos", "wait_seconds": 50 });
        if self.call("reserve_files", request, |_| None)?["granted"] == true {
            self.holding = Some((file, Instant::now()));
            let mut open = File::options().append(true).open(self.world.repo.join(file)).unwrap();
            open.write_all(format!("{line}\n").as_bytes()).unwrap();
            self.history.push(Event::Wrote { file, line: line.to_owned() });
            match self.random.u8(..4) {
                0 => self.commit(file)?,
                1 => self.revert(file, line)?,
                _ => drop(self.call("my_reservations", json!({}), |_| None)?),
            }
        }
        let is_holding = self.holding.is_some();
        self.let_go();
        let credited = |reply: &Value| {
            (is_holding && reply["released"][0].is_object()).then(|| Event::Credited { line: line.to_owned() })
        };
        self.call("release_all", json!({}), credited).map(drop)
    }

    fn commit(&mut self, file: &str) -> Option<()> {
        // A commit releases the files that it leaves clean.
        self.let_go();
        let agent = self.name.clone();
        let note = |reply: &Value| Some(Event::Committed { agent, commit: reply["commit"].as_str()?.to_owned() });
        self.call("commit_my_changes", json!({ "message": self.name, "paths": [file] }), note).map(drop)
    }

    fn revert(&mut self, file: &'static str, latest: &str) -> Option<()> {
        let own = |event: &Event| match event {
            Event::Wrote { file: written, line } if *written == file => Some(line.clone()),
            _ => None,
        };
        let (lines, mark) = (self.history.iter().filter_map(own).collect::<Vec<_>>(), self.history.len());
        self.history.push(Event::Endangered { lines: lines.clone() });
        let reply = self.call("revert_agent", json!({ "author": self.name, "paths": [file] }), |_| None)?;
        if reply["applied"] == true && self.random.bool() {
            let is_credited = |line: &String| {
                line == latest
                    || self.history.iter().any(|event| matches!(event, Event::Credited { line: it } if it == line))
            };
            self.history.push(Event::Reverted { lines: lines.into_iter().filter(is_credited).collect() });
        } else if reply["applied"] != true
            || self.call("restore_files", json!({ "id": reply["revert_id"] }), |_| None)?["restored"].is_string()
        {
            self.history.remove(mark);
        }
        Some(())
    }

    fn mail(&mut self, body: &str) {
        let sent = |reply: &Value| reply["error"].is_null().then(|| Event::Sent { body: body.to_owned() });
        self.call("send_message", json!({ "to": "clerk", "body": body }), sent);
    }

    fn task(&mut self, label: &str) -> Option<()> {
        let pushed = |reply: &Value| reply["error"].is_null().then(|| Event::Pushed { name: label.to_owned() });
        self.call("push_task", json!({ "name": label }), pushed)?;
        let claimed = self.call("claim_next_task", json!({ "wait_seconds": 0 }), |_| None)?;
        let (name, result) = (claimed["task"]["name"].as_str()?.to_owned(), label.to_owned());
        let request = json!({ "lease_token": claimed["lease_token"], "result": label });
        self.call("complete_task", request, |reply| {
            reply["error"].is_null().then_some(Event::Completed { name, result })
        })
        .map(drop)
    }
}
