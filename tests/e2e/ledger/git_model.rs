//! Random edits mixed with real git operations. Every line says who wrote it, which is the model.
//! A line may be credited to nobody. Crediting it to the wrong agent is a bug.

use crate::support::{World, work::lines};

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];
const FILES: [&str; 2] = ["f", "g"];

/// Each agent commits its own work, so git's blame knows the author too.
fn edit(world: &World, random: &mut fastrand::Rng, folder: &str, serial: &mut usize) -> String {
    let (agent, file) = (&random.choice([&AGENTS[..], &["human"]].concat()).unwrap(), random.choice(FILES).unwrap());
    let (path, by_reservation) = (format!("{folder}/{file}"), random.bool());
    let tagout = |args: &str| drop(world.sh(agent, &format!("cd {folder}; tagout {args} {file}")).ok());
    if *agent != "human" {
        tagout(if by_reservation { "reserve" } else { "record --before" });
    }
    let mut text: Vec<String> = world.read(&path).lines().map(str::to_owned).collect();
    let at = random.usize(0..=text.len());
    let end = (at + random.usize(0..2)).min(text.len());
    text.splice(at..end, (0..random.usize(1..3)).map(|_| (*serial += 1, format!("{agent}_{serial}")).1));
    world.write(&path, lines(&text.join("|")));
    if *agent != "human" {
        tagout(if by_reservation { "release" } else { "record" });
    }
    if random.bool() {
        return format!("{agent} edits {path}, and {}", commit(world, agent, folder));
    }
    format!("{agent} edits {path}")
}

/// Runs `tagout commit`, checks its reply against git, and says what happened.
fn commit(world: &World, agent: &str, folder: &str) -> &'static str {
    let head = || world.git(&["-C", folder, "log", "-1", "--format=%H %an"]);
    let before = head();
    let output = world.sh(agent, &format!("cd {folder}; GIT_AUTHOR_NAME={agent} tagout --json commit -m work"));
    let reply = output.json();
    if let Some(commit) = reply["commit"].as_str() {
        assert_eq!((output.code, head()), (0, format!("{commit} {agent}\n")), "{output:?}");
        return "commits";
    }
    assert_eq!(head(), before, "{output:?}");
    // The edit may have replaced a line that another author has not committed, or one that is staged.
    let message = reply["error"]["message"].as_str().unwrap_or_default();
    assert!(message.contains("rests on") || message.contains("has staged changes that clash"), "{output:?}");
    output.refused();
    "its commit is refused"
}

/// A command, and the failures that a random history can cause. Each is the words that git says,
/// and the command that cleans up after it. Any other failure fails the test.
struct Step(&'static str, &'static [(&'static str, &'static str)]);

const NO_CLEANUP: &str = ":";
const COMMIT_ALL: Step = Step("git commit -qam all", &[("nothing to commit", NO_CLEANUP)]);
const NO_PARENT: (&str, &str) = ("unknown revision", NO_CLEANUP);
/// Amending the first commit leaves the branches with no ancestor in common.
const UNRELATED: (&str, &str) = ("unrelated histories", NO_CLEANUP);
const CANNOT_SWITCH: &[(&str, &str)] = &[
    ("would be overwritten", NO_CLEANUP),
    // Two wordings, of newer and older git, for a branch that the other worktree is on.
    ("already used by worktree", NO_CLEANUP),
    ("already checked out", NO_CLEANUP),
];
const DROP_STASH: &str = "git reset -q --hard; git stash drop -q";

/// `OTHER` stands for the branch that the other worktree started on.
const OPERATIONS: [&[Step]; 14] = [
    &[COMMIT_ALL],
    &[Step("git commit -qa --amend -m amended", &[("it empty", NO_CLEANUP)])],
    &[Step("git stash -q", &[])],
    &[Step(
        "git stash pop",
        &[("No stash entries", "git reset -q --hard"), ("CONFLICT", DROP_STASH), ("would be overwritten", DROP_STASH)],
    )],
    &[Step("git switch -q spare", CANNOT_SWITCH)],
    &[Step("git switch -q main", CANNOT_SWITCH)],
    &[COMMIT_ALL, Step("git merge -q --no-edit OTHER", &[("CONFLICT", "git merge --abort"), UNRELATED])],
    &[
        COMMIT_ALL,
        Step("git merge -q --squash OTHER", &[("CONFLICT", "git reset -q --hard"), UNRELATED]),
        Step("git commit -qm squash", &[("nothing to commit", "git reset -q --hard")]),
    ],
    &[COMMIT_ALL, Step("git rebase -q OTHER", &[("CONFLICT", "git rebase --abort")])],
    &[
        COMMIT_ALL,
        Step(
            "git cherry-pick OTHER",
            &[
                ("CONFLICT", "git cherry-pick --abort"),
                ("is now empty", "git cherry-pick --abort"),
                ("is a merge but no -m option", NO_CLEANUP),
            ],
        ),
    ],
    &[Step("git reset -q HEAD~1", &[NO_PARENT])],
    &[Step("git reset -q --hard HEAD~1", &[NO_PARENT])],
    &[Step("git checkout -q OTHER -- f", &[])],
    &[Step("tagout status", &[])],
];

/// Runs one operation, and adds each step with its outcome to the story.
fn operate(world: &World, runner: &str, folder: &str, other: &str, steps: &[Step], story: &mut Vec<String>) {
    let run = |command: &str| world.sh(runner, &format!("export TAGOUT_MODE=off; cd {folder}; {command}"));
    if runner != "human" {
        run("tagout reserve f g").ok();
    }
    for Step(command, expected_failures) in steps {
        let command = command.replace("OTHER", other);
        let output = run(&command);
        story.push(format!("{runner} in {folder}: {command}"));
        if output.code == 0 {
            continue;
        }
        let said = format!("{}{}", output.stdout, output.stderr);
        let Some((words, cleanup)) = expected_failures.iter().find(|(words, _)| said.contains(words)) else {
            panic!("the last step failed in an unexpected way:\n{}\n{said}", story.join("\n"));
        };
        story.push(format!("    git said {words:?}"));
        run(cleanup).ok();
    }
    run("tagout release --all").ok();
}

/// The file's edits, for reading a failure.
fn ledger(world: &World, file: &str) -> String {
    let store = rusqlite::Connection::open(world.repo.join(".git/tagout/ledger.db")).unwrap();
    let sql = "SELECT group_concat(concat_ws(' ', edits.id, substr(worktree, 1, 4), 'after', edits.parent, hex(substr(version, 2, 2)),
               name, evidence, detail), char(10)) FROM edits LEFT JOIN authors ON author = authors.id WHERE CAST(path AS TEXT) = ?1";
    store.query_row(sql, [file], |row| row.get(0)).unwrap()
}

#[test]
fn no_line_is_credited_to_the_wrong_agent() {
    let seeds: u64 = std::env::var("TAGOUT_TEST_SEEDS").map_or(4, |count| count.parse().unwrap());
    let (mut credited, mut gaps, mut confirmed) = (0, 0, 0);
    let first: u64 = std::env::var("TAGOUT_TEST_FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    for seed in first..first + seeds {
        let base = |file: &str| lines(&(0..40).map(|line| format!("base_{file}{line}")).collect::<Vec<_>>().join("|"));
        let world = World::guarded(&[("f", &base("f")), ("g", &base("g"))]);
        world.sh("human", "git branch spare; git worktree add -qb side ../side").ok();
        let (mut random, mut serial, mut story) = (fastrand::Rng::with_seed(seed), 0, vec![format!("seed {seed}")]);
        for _ in 0..40 {
            let (folder, other) = random.choice([(".", "side"), (".", "side"), ("../side", "main")]).unwrap();
            if random.bool() {
                story.push(edit(&world, &mut random, folder, &mut serial));
                continue;
            }
            // Half the time git is run by an agent that holds the files.
            let (steps, runner) = (random.choice(OPERATIONS).unwrap(), random.choice(["human", "dee"]).unwrap());
            operate(&world, runner, folder, other, steps, &mut story);
        }
        for (folder, file) in [".", "../side"].into_iter().flat_map(|folder| FILES.map(|file| (folder, file))) {
            let hunks = world.human(&["-C", folder, "blame", "--json", file]).ok().json()["hunks"].clone();
            let credits = hunks.as_array().unwrap().iter().flat_map(|hunk| {
                vec![
                    hunk["agent"].as_str().filter(|_| hunk["certain"] == true);
                    hunk["lines"].as_u64().unwrap() as usize
                ]
            });
            let (text, repo) =
                (world.read(&format!("{folder}/{file}")), git2::Repository::open(world.repo.join(folder)).unwrap());
            let committed = repo.blame_file(file.as_ref(), None).unwrap();
            let gits = committed.blame_buffer(text.as_bytes()).unwrap();
            for (index, (line, credit)) in text.lines().zip(credits).enumerate() {
                let writer = line.split('_').next().filter(|writer| AGENTS.contains(writer));
                assert!(
                    credit.is_none() || credit == writer,
                    "{folder}/{file} credits {line} to {credit:?}\n{}\n{}",
                    story.join("\n"),
                    ledger(&world, file)
                );
                credited += usize::from(credit.is_some());
                gaps += usize::from(credit != writer);
                let commit = gits
                    .get_line(index + 1)
                    .and_then(|hunk| repo.find_commit(hunk.final_commit_id()).ok())
                    .filter(|commit| commit.message_bytes().starts_with(b"work"));
                if let Some((commit, credit)) = commit.zip(credit) {
                    confirmed += usize::from(commit.author().name_bytes() == credit.as_bytes());
                }
            }
        }
    }
    println!("{credited} lines credited rightly, {gaps} to nobody, {confirmed} confirmed by git's blame");
    assert!(credited > 4 * gaps && confirmed > 0, "{credited} credited, {gaps} gaps, {confirmed} confirmed");
}
