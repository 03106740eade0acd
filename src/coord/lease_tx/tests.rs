//! The queue and expiry, as stories on a store with a stopped clock.

use super::*;
use crate::{
    base::{Clock, Code, time},
    coord::{LeaseRequest, Target},
    pattern::{Case, Kind},
};

/// Plays steps such as `ann takes a.rs for 10m`, `bob waits a.rs`, `ann releases` and `+90s`.
/// Returns who then holds what, and after a bar who still waits. A `?` marks a lease that the
/// queue has handed over and that is not claimed yet.
fn play(story: &str) -> Result<String> {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::stopped());
    let store = Store::in_folder(folder.path(), &clock);
    let rules = Rules { case: Case::Sensitive, exempt: &[], max_hold: Duration::from_secs(1800) };
    for step in story.split("; ") {
        match step.strip_prefix('+') {
            Some(span) => clock.advance(time::parse_duration(span)?),
            None => {
                LeaseTx::open(&store, rules, Outlook::default(), |tx| act(tx, &step.split(' ').collect::<Vec<_>>()))?
            }
        }
    }
    LeaseTx::open(&store, rules, Outlook::default(), |tx| {
        let mut words = Vec::new();
        for lease in leases::all(tx)? {
            words.push(format!("{}:{}{}", lease.agent, lease.target, if lease.unclaimed { "?" } else { "" }));
        }
        words.push("|".into());
        words.extend(waiters::all(tx)?.iter().map(|waiter| waiter.agent.to_string()));
        Ok(words.join(" "))
    })
}

fn act(tx: &LeaseTx, words: &[&str]) -> Result<()> {
    let name: AgentName = words[0].parse()?;
    agents::enrol(tx, &name, None, false)?;
    let agent = agents::touch(tx, &name, None)?;
    let (verb, globs, ttl) = match words[1..] {
        ["releases"] => return tx.end(&leases::of_agent(tx, &name)?, &EndReason::Released),
        ["leaves"] => return tx.end_agent(&name, &EndReason::Released).map(drop),
        [verb, globs] => (verb, globs, "15m"),
        [verb, globs, "for", ttl] => (verb, globs, ttl),
        _ => panic!("{words:?} is no step"),
    };
    let request = LeaseRequest {
        targets: globs.split(',').map(|glob| Target::Files(Pattern::new(Kind::Glob, glob).unwrap())).collect(),
        exclusive: verb != "shares",
        automatic: verb == "edits",
        reason: String::new(),
        ttl: time::parse_duration(ttl)?,
        worktree: "main".into(),
        process: None,
    };
    let queueing = (verb == "waits").then(|| Queueing::attended(None));
    tx.acquire(&agent, &request, queueing.as_ref()).map(drop)
}

#[test]
fn the_queue_serves_in_order() {
    for (story, outcome) in [
        ("ann takes a; bob takes a", "ann:a |"),
        ("ann shares a; bob shares a; cat takes a", "ann:a bob:a |"),
        ("ann takes a; bob waits a; cat waits a", "ann:a | bob cat"),
        ("ann takes a; bob waits a; cat waits a; ann releases", "bob:a? | cat"),
        ("ann takes a; bob waits a; ann releases; bob waits a", "bob:a |"),
        ("ann takes a; bob waits a; ann releases; cat takes a", "bob:a? |"),
        ("ann takes a; bob waits a; cat waits a; bob leaves; ann releases", "cat:a? |"),
        // Nobody passes an earlier waiter, except the holder that it waits for.
        ("ann takes a; bob waits a,b; cat takes b", "ann:a | bob"),
        ("ann takes a; bob waits a,b; ann takes b", "ann:a ann:b | bob"),
        ("ann takes a; bob waits a; cat takes c", "ann:a cat:c | bob"),
        ("ann takes a,b; bob waits a; cat waits b; ann releases", "bob:a? cat:b? |"),
    ] {
        assert_eq!(play(story).unwrap(), outcome, "{story}");
    }
}

#[test]
fn time_ends_leases_and_places_to_the_second() {
    for (story, outcome) in [
        ("ann takes a for 30s; +29s", "ann:a |"),
        ("ann takes a for 30s; +30s", "|"),
        ("ann takes a for 30s; +29s; ann takes a for 30s; +29s", "ann:a |"),
        ("ann takes a for 30s; bob waits a; +30s", "bob:a? |"),
        ("ann takes a; bob waits a; +59s", "ann:a | bob"),
        ("ann takes a; bob waits a; +60s", "ann:a |"),
        ("ann takes a; bob waits a; +59s; bob waits a; +59s", "ann:a | bob"),
        // A lease that was handed over and never claimed goes to the next in the queue.
        ("ann takes a; bob waits a; ann releases; +30s; cat waits a; +30s", "cat:a? |"),
        ("ann edits a; +59s; bob takes a", "ann:a |"),
        ("ann edits a; +60s; bob takes a", "bob:a |"),
        // While someone waits, renewals stop at the maximum hold.
        ("ann takes a for 30m; +29m30s; bob waits a; ann takes a for 30m; +30s", "bob:a? |"),
    ] {
        assert_eq!(play(story).unwrap(), outcome, "{story}");
    }
}

#[test]
fn a_wait_that_would_close_a_cycle_is_refused() {
    for story in [
        "ann takes a; bob takes b; ann waits b; bob waits a",
        "ann takes a; bob takes b; cat takes c; ann waits b; bob waits c; cat waits a",
    ] {
        assert_eq!(play(story).unwrap_err().code, Code::Deadlock, "{story}");
    }
}

#[test]
fn a_change_wakes_those_whom_it_concerns_and_no_others() {
    let task = |tx: &LeaseTx| leases::named(tx).map(|mut leases| leases.remove(0));
    let shorten = |tx: &LeaseTx| tx.renew(&mut task(tx)?, Some(Duration::from_secs(1)));
    let renew = |tx: &LeaseTx| tx.renew(&mut task(tx)?, None);
    type Change<'a> = &'a dyn Fn(&LeaseTx) -> Result<()>;
    let changes: [(Change, &[&str]); 6] = [
        (&|tx| act(tx, &["cat", "takes", "b"]), &[]),
        (&|tx| act(tx, &["ann", "releases"]), &["bob"]),
        (&|tx| act(tx, &["ann", "takes", "a", "for", "1s"]), &["bob"]),
        (&renew, &[]),
        (&shorten, &[tasks::TOPIC]),
        (&|tx| act(tx, &["worker", "leaves"]), &["boss", tasks::TOPIC]),
    ];
    for (index, (change, woken)) in changes.into_iter().enumerate() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::in_folder(folder.path(), &Clock::stopped());
        let rules = Rules { case: Case::Sensitive, exempt: &[], max_hold: Duration::from_secs(1800) };
        let open = |work: Change| LeaseTx::open(&store, rules, Outlook::default(), work).unwrap();
        open(&|tx| {
            for step in ["boss takes z", "ann takes a", "bob waits a", "worker takes t"] {
                act(tx, &step.split(' ').collect::<Vec<_>>())?;
            }
            let mut lease = leases::of_agent(tx, &"worker".parse()?)?.remove(0);
            leases::retarget(tx, &mut lease, &Target::Task(1))?;
            let sql = "INSERT INTO tasks (queue, name, priority, status, attempts, max_attempts, pushed_by, pushed_at)
                VALUES ('q', 't', 0, 'claimed', 1, 1, 'boss', 0)";
            tx.execute(sql, &[])
        });
        open(&|tx| {
            change(tx)?;
            tx.serve_queue()?;
            let found =
                Vec::from_iter(["ann", "bob", "boss", tasks::TOPIC].into_iter().filter(|topic| tx.wakes(topic)));
            assert_eq!(found, woken, "change {index}");
            Ok(())
        });
    }
}
