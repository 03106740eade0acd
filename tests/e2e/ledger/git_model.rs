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
        world.sh(agent, &format!("cd {folder}; GIT_AUTHOR_NAME={agent} tagout commit -m work"));
    }
    format!("{agent} edits {path}")
}

const OPERATIONS: [&str; 14] = [
    "git commit -qam all",
    "git commit -qa --amend -m amended",
    "git stash -q",
    "git stash pop -q || { git reset -q --hard; git stash drop -q; }",
    "git switch -q spare",
    "git switch -q main",
    "git commit -qam all; git merge -q --no-edit OTHER || git merge --abort",
    "git commit -qam all; git merge -q --squash OTHER && git commit -qm squash || git reset -q --hard",
    "git commit -qam all; git rebase -q OTHER || git rebase --abort",
    "git commit -qam all; git cherry-pick OTHER || git cherry-pick --abort",
    "git reset -q HEAD~1",
    "git reset -q --hard HEAD~1",
    "git checkout -q OTHER -- f",
    "tagout status",
];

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
        let (mut random, mut serial, mut story) = (fastrand::Rng::with_seed(seed), 0, Vec::new());
        for _ in 0..40 {
            let (folder, other) = random.choice([(".", "side"), (".", "side"), ("../side", "main")]).unwrap();
            if random.bool() {
                story.push(edit(&world, &mut random, folder, &mut serial));
                continue;
            }
            // Half the time git is run by an agent that holds the files.
            let (operation, runner) =
                (random.choice(OPERATIONS).unwrap().replace("OTHER", other), random.choice(["human", "dee"]).unwrap());
            let hold = if runner == "human" { "" } else { "tagout reserve f g;" };
            story.push(format!("{runner} in {folder}: {operation}"));
            world.sh(
                runner,
                &format!("set +e; export TAGOUT_MODE=off; cd {folder}; {hold} {operation}; tagout release --all"),
            );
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
                    "seed {seed}: {folder}/{file} credits {line} to {credit:?}\n{}\n{}",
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
