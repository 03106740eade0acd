//! 32 agents at work while their servers are killed at random. A checker then reads the history.

mod agent;
mod checker;

use agent::{Agent, Event, FILES};

use crate::support::{World, at_once, is_soak};

const AGENTS: usize = 32;

fn world() -> World {
    let world = World::guarded(&FILES.map(|file| (file, "base\n"))).on_sqlite();
    world.run("clerk", &["whoami"]).ok();
    world
}

fn play(world: &World, seed: u64, rounds: usize) -> Vec<Event> {
    at_once(AGENTS, |index| Agent::new(world, index, seed).work(rounds)).concat()
}

#[test]
fn nothing_is_lost_while_agents_are_killed() {
    let seeds: u64 = std::env::var("TAGOUT_TEST_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let world = world();
        // With fewer than three rounds, some kind of event might never happen.
        let history = play(&world, seed, if is_soak() { 6 } else { 3 });
        let tally = checker::tally(&history);
        println!("seed {seed}: {tally:?}");
        assert_eq!(checker::faults(&world, &history), [""; 0], "seed {seed}");
        for kind in ["Held", "Wrote", "Sent", "Pushed", "Completed", "Committed", "Reverted", "Killed"] {
            assert!(tally.contains_key(kind), "seed {seed} never got as far as {kind}: {tally:?}");
        }
    }
}

#[test]
fn the_checker_catches_planted_bugs() {
    let world = world();
    // A store that forgets older leases, drops mail, and finishes no task for good.
    let bugs = "CREATE TRIGGER forget AFTER INSERT ON leases WHEN NEW.reason = 'chaos'
                    BEGIN DELETE FROM leases WHERE id < NEW.id AND reason = 'chaos'; END;
                CREATE TRIGGER lose AFTER INSERT ON messages BEGIN DELETE FROM messages WHERE id = NEW.id - 1; END;
                CREATE TRIGGER undo AFTER UPDATE OF result ON tasks BEGIN UPDATE tasks SET result = NULL; END;";
    checker::store(&world, "coordination").execute_batch(bugs).unwrap();
    let history = play(&world, 0, 2);
    for file in FILES {
        world.write(file, &world.read(file)[..3]);
    }
    let faults = checker::faults(&world, &history).join("\n");
    for expected in ["both held", "the message", "the result", "half written", "has lost"] {
        assert!(faults.contains(expected), "no {expected:?} in\n{faults}");
    }
}
