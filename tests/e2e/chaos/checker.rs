//! Compares what the agents were told with the files, the commits and the stores.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use super::agent::{Event, FILES};
use crate::support::World;

pub fn store(world: &World, name: &str) -> Connection {
    Connection::open(world.repo.join(format!(".git/tagout/{name}.db"))).unwrap()
}

/// How many events of each kind there are.
pub fn tally(history: &[Event]) -> BTreeMap<String, usize> {
    let mut tally = BTreeMap::new();
    for event in history {
        *tally.entry(format!("{event:?}").split(' ').next().unwrap().to_owned()).or_default() += 1;
    }
    tally
}

pub fn faults(world: &World, history: &[Event]) -> Vec<String> {
    // This waits for the git of a killed commit, and finishes whatever was interrupted.
    world.run("clerk", &["commit", "-m", "nothing"]).ok();
    [grants(history), files(world, history), commits(world, history), stores(world, history)].concat()
}

fn grants(history: &[Event]) -> Vec<String> {
    let held = |event| {
        if let &Event::Held { ref agent, file, from, until } = event { Some((file, from, until, agent)) } else { None }
    };
    let mut holds: Vec<_> = history.iter().filter_map(held).collect();
    holds.sort();
    let overlaps = holds.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[1].1 < pair[0].2);
    overlaps.map(|pair| format!("{} and {} both held {}", pair[0].3, pair[1].3, pair[0].0)).collect()
}

fn author(line: &str) -> &str {
    line.split('_').next().unwrap()
}

fn files(world: &World, history: &[Event]) -> Vec<String> {
    let (mut endangered, mut reverted, mut credited) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for event in history {
        match event {
            Event::Endangered { lines } => endangered.extend(lines),
            Event::Reverted { lines } => reverted.extend(lines),
            Event::Credited { line } => credited.extend([line.as_str()]),
            _ => {}
        }
    }
    let mut faults = Vec::new();
    for name in FILES {
        let text = world.read(name);
        let written =
            |event| if let &Event::Wrote { file, ref line } = event { (file == name).then_some(line) } else { None };
        let written: Vec<&String> = history.iter().filter_map(written).collect();
        let is_known = |line: &str| written.iter().any(|written| *written == line);
        if !text.starts_with("base\n") || !text.ends_with('\n') || !text.lines().skip(1).all(is_known) {
            faults.push(format!("{name} is half written: {text:?}"));
        }
        for line in &written {
            match text.lines().filter(|found| found == line).count() {
                0 if !endangered.contains(line) => faults.push(format!("{name} has lost {line}")),
                1 if reverted.contains(line) => faults.push(format!("{name} still has the reverted {line}")),
                0 | 1 => {}
                _ => faults.push(format!("{name} has {line} twice")),
            }
        }
        let blame = world.json("clerk", &["blame", name]);
        let hunks = blame["hunks"].as_array().unwrap().iter();
        for (line, hunk) in
            text.lines().zip(hunks.flat_map(|hunk| vec![hunk; hunk["lines"].as_u64().unwrap() as usize]))
        {
            let credit = hunk["agent"].as_str().filter(|_| hunk["certain"] == true);
            if credit != Some(author(line)) && (credit.is_some() || credited.contains(line)) {
                faults.push(format!("{name} credits {line} to {credit:?}"));
            }
        }
    }
    faults
}

fn commits(world: &World, history: &[Event]) -> Vec<String> {
    let (log, mut faults, mut committer) = (world.git(&["log", "-p", "--format=commit %H %s"]), Vec::new(), "");
    for event in history {
        if let Event::Committed { agent, commit } = event
            && !log.contains(&format!("commit {commit} {agent}\n"))
        {
            faults.push(format!("the commit {commit} of {agent} is gone"));
        }
    }
    for line in log.lines() {
        if line.starts_with("commit ") {
            committer = line.rsplit(' ').next().unwrap();
        } else if (line.starts_with("+agent") || line.starts_with("-agent")) && author(&line[1..]) != committer {
            faults.push(format!("{committer} committed {line}"));
        }
    }
    let status = world.git(&["status", "--porcelain"]);
    faults.extend(status.lines().filter(|line| !line.starts_with(" M")).map(|line| format!("git status has {line}")));
    faults.extend(world.exists(".git/index.lock").then(|| "index.lock was left".to_owned()));
    world.git(&["fsck", "--no-dangling"]);
    faults
}

fn stores(world: &World, history: &[Event]) -> Vec<String> {
    let mut faults = Vec::new();
    for name in ["coordination", "ledger"] {
        let verdict: String = store(world, name).query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
        faults.extend((verdict != "ok").then(|| format!("the {name} store is damaged: {verdict}")));
    }
    let store = store(world, "coordination");
    for event in history {
        let (what, rows, values) = match event {
            Event::Sent { body } => ("message", "messages WHERE body = ?1", vec![body]),
            Event::Pushed { name } => ("task", "tasks WHERE name = ?1", vec![name]),
            // A task that was completed twice has only one of its results.
            Event::Completed { name, result } => {
                ("result", "tasks WHERE name = ?1 AND result = ?2", vec![name, result])
            }
            _ => continue,
        };
        let (sql, values) = (format!("SELECT COUNT(*) FROM {rows}"), rusqlite::params_from_iter(values));
        let count: i64 = store.query_row(&sql, values, |row| row.get(0)).unwrap();
        faults.extend((count != 1).then(|| format!("the {what} of {event:?} is stored {count} times")));
    }
    faults
}
