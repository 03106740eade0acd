//! Every command gives the same answer to what is uncommitted and whose, whatever has happened to the file.
//!
//! Bob has a committed line in `a.txt`, and Alice an uncommitted one. Each situation is put to each command in a
//! repository of its own.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::{
    base::{Result, env::Variables},
    clients::{self, Decision, EditStep, Event, FileEdit, Moment, Session, ToolCall, ToolUse},
    context::{Call, Environment, Origin, Project, Transport},
    git::scratch::{self, Scratch},
    hook_run,
    ops::{
        Revert,
        commit::Commit,
        guard::{self, Verdict},
        status::Status,
    },
    runner,
};

const HERS: &str = "a line of alice's\n";

struct Scene {
    scratch: Scratch,

    /// The repository that has the file, which may be a submodule.
    folder: PathBuf,
    file: &'static str,
}

fn session(name: &str) -> Session {
    let client = clients::named("claude").unwrap();
    Session::new(client, name, name.split_once('.').map(|(parent, _)| parent))
}

impl Scene {
    fn new(is_submodule: bool) -> Scene {
        let scratch = Scratch::new();
        if is_submodule {
            scratch.sh("git clone -q . sub; git rm -q a.txt b.txt; git submodule -q add ./sub sub; git commit -qm sub");
            scratch.sh(&format!("cd sub; {}", scratch::INIT));
        }
        let folder = if is_submodule { scratch.repo.root.join("sub") } else { scratch.repo.root.clone() };
        let scene = Scene { scratch, folder, file: "a.txt" };
        for name in ["alice", "bob"] {
            scene.send(name, Moment::Prompt("Work".into()));
        }
        scene.edit("bob", "hotel\n", "hotel\na line of bob's\n");
        scene.commit("bob").unwrap();
        scene
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        scratch::sh(&self.folder, script)
    }

    fn environment(&self, name: &str) -> Environment {
        let home = self.scratch.repo.root.with_file_name("home").display().to_string();
        let agent = name.split('.').next().unwrap();
        let variables = Variables::new([("HOME", home.as_str()), ("TAGOUT_AGENT", agent), ("TAGOUT_WAIT", "0")]);
        Environment { variables, clock: Default::default(), ancestors: Some(Vec::new()) }
    }

    fn send(&self, name: &str, moment: Moment) -> Decision {
        let event =
            Event { session: session(name), folder: self.folder.clone(), home: None, moment, shows_context: true };
        let decision = hook_run::handle(event, None, &self.environment(name), false).unwrap();
        assert_eq!(decision.warning, None);
        decision
    }

    /// Returns the denial, if there is one.
    fn call(&self, name: &str, tool: impl Fn() -> ToolUse, act: impl FnOnce()) -> Option<String> {
        let id = fastrand::u64(..).to_string();
        let denial = self.send(name, Moment::Before(ToolCall::new(id.clone(), tool()))).denial;
        if denial.is_none() {
            act();
            self.send(name, Moment::After(ToolCall::new(id, tool())));
        }
        denial
    }

    fn run(&self, name: &str, command: &str) -> Option<String> {
        self.call(name, || ToolUse::Command { text: command.into(), folder: None }, || drop(self.sh(command)))
    }

    fn text(&self) -> String {
        fs::read_to_string(self.folder.join(self.file)).unwrap()
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let path = self.folder.join(self.file);
        let change = EditStep::Replace { old: old.into(), new: new.into(), all: false };
        let tool = || ToolUse::Edit(vec![FileEdit { path: path.clone(), change: change.clone() }]);
        assert_eq!(self.call(name, tool, || fs::write(&path, self.text().replacen(old, new, 1)).unwrap()), None);
    }

    fn add_her_line(&self, name: &str) {
        self.edit(name, "alpha\n", &format!("alpha\n{HERS}"));
    }

    fn open(&self, name: &str) -> Call {
        let project = Project::open(&self.folder, &self.environment(name)).unwrap();
        let origin =
            Origin { folder: self.folder.clone(), name: Some(name.parse().unwrap()), transport: Transport::Shell };
        runner::open_call_in(project, self.folder.clone(), origin).unwrap()
    }

    fn status(&self) -> Value {
        json!(self.open("human").run(&mut Status { page: Default::default() }).unwrap())
    }

    fn commit(&self, name: &str) -> Result<()> {
        self.open(name).run(&mut Commit { message: "work".into(), ..Commit::default() }).map(drop)
    }
}

type Situation = fn() -> Scene;

const SITUATIONS: [(&str, Situation); 6] = [
    ("rename", || {
        let scene = Scene::new(false);
        scene.add_her_line("alice");
        assert_eq!(scene.run("alice", "git mv a.txt c.txt"), None);
        Scene { file: "c.txt", ..scene }
    }),
    ("stash", || {
        let scene = Scene::new(false);
        scene.add_her_line("alice");
        scene.sh("git stash -q");
        scene.status();
        scene.sh("git stash pop -q");
        scene
    }),
    ("git revert", || {
        let scene = Scene::new(false);
        scene.edit("bob", "a line of bob's\n", "");
        scene.commit("bob").unwrap();
        assert_eq!(scene.run("alice", "git revert --no-edit HEAD"), None);
        scene.add_her_line("alice");
        scene
    }),
    ("stopped merge", || {
        let scene = Scene::new(false);
        scene.sh("git switch -qc other; echo merged >>a.txt; echo two >b.txt; git commit -qam other");
        scene.sh("git switch -q main; echo three >b.txt; git commit -qam main");
        assert_eq!(scene.run("bob", "git merge other || true"), None);
        scene.add_her_line("alice");
        scene
    }),
    ("stopped sub-agent", || {
        let scene = Scene::new(false);
        scene.send("alice.helper", Moment::Start);
        scene.add_her_line("alice.helper");
        scene.send("alice.helper", Moment::Stop);
        scene
    }),
    ("submodule", || {
        let scene = Scene::new(true);
        scene.add_her_line("alice");
        scene
    }),
];

#[test]
fn status_shows_her_line_and_no_other() {
    for (name, situation) in SITUATIONS {
        let status = situation().status();
        let mut work = Vec::new();
        for agent in status["agents"].as_array().unwrap().iter().filter(|agent| agent["uncommitted"]["files"] != 0) {
            let family = agent["name"].as_str().unwrap().split('.').next().unwrap();
            work.push(format!("{family} +{} -{}", agent["uncommitted"]["added"], agent["uncommitted"]["removed"]));
        }
        assert_eq!(work, ["alice +1 -0"], "{name}");
    }
}

#[test]
fn the_guard_lets_only_her_commit_the_file() {
    for (name, situation) in SITUATIONS {
        let scene = situation();
        scene.sh("git add -A");
        for (committer, is_blocked) in [("bob", true), ("alice", false)] {
            let call = scene.open(committer);
            let repo = call.innermost_repo().unwrap();
            match guard::check(&call, &repo, &repo.index_file()).unwrap() {
                Verdict::Block(why) => assert!(is_blocked && why.contains("alice"), "{name}, {committer}: {why}"),
                _ => assert!(!is_blocked, "{name}"),
            }
        }
    }
}

#[test]
fn only_she_may_discard_the_file() {
    for (name, situation) in SITUATIONS {
        let scene = situation();
        let command = format!("git checkout -- {}", scene.file);
        let denial = scene.run("bob", &command);
        assert!(denial.as_ref().is_some_and(|why| why.contains("alice")), "{name}: {denial:?}");
        assert_eq!(scene.run("alice", &command), None, "{name}");
        assert!(!scene.text().contains(HERS), "{name}");
    }
}

#[test]
fn her_commit_takes_her_line_and_no_other() {
    for (name, situation) in SITUATIONS {
        let scene = situation();
        let outcome = scene.commit("alice");
        if name == "stopped merge" {
            // Only git can end a merge, and its commit takes all that is staged.
            assert!(outcome.unwrap_err().message.contains("merge"));
            continue;
        }
        outcome.unwrap();
        assert_eq!(scene.sh("git show --shortstat --format="), " 1 file changed, 1 insertion(+)\n", "{name}");
        assert_eq!(scene.sh("git status --short"), "", "{name}");
    }
}

#[test]
fn her_revert_takes_her_line_and_no_other() {
    for (name, situation) in SITUATIONS {
        let scene = situation();
        let expected = scene.text().replace(HERS, "");
        let mut revert = Revert { author: Some("alice".parse().unwrap()), ..Revert::default() };
        scene.send("alice", Moment::Stop);
        let reply = json!(scene.open("human").run(&mut revert).unwrap());
        assert_eq!(reply["applied"], true, "{name}: {reply}");
        assert_eq!(Scene { file: "a.txt", ..scene }.text(), expected, "{name}");
    }
}
