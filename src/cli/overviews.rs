//! `status --all` and `status --line`.

use std::process::ExitCode;

use serde_json::json;

use super::{Terminal, terminal};
use crate::{
    base::{IoContext, Reader, Result, env::Variables, page::Page, text},
    context::{Environment, Origin, Project},
    ops::status::{Glance, Status},
    runner::{self, Answer, Job},
    setup::repositories,
};

/// A repository that cannot be read needs the person too, and does not hide the others.
pub fn all(terminal: &Terminal) -> Result<ExitCode> {
    let (mut shown, mut entries) = (Vec::new(), Vec::new());
    let (repos, _) = repositories::all(&Variables::of_process());
    for repo in &repos {
        let origin = Origin { folder: repo.root.clone(), ..terminal.origin.clone() };
        let (mut entry, body) =
            match runner::perform(origin, Job::from(Status { page: Page::everything() }).without_mail()) {
                Ok(answer) => (answer.json, answer.text),
                Err(error) => (error.to_json(), format!("error: {error}\n")),
            };
        let has_live_agent =
            entry["agents"].as_array().into_iter().flatten().any(|it| it["live"] == true && it["name"] != "human");
        if has_live_agent || entry["attention"] != json!([]) {
            let path = repo.root.to_string_lossy();
            shown.push(format!("{}\n{}", text::one_line(&path), String::from_iter(body.lines().map(indented))));
            entry["path"] = json!(path);
            entries.push(entry);
        }
    }
    if shown.is_empty() {
        shown.push(format!(
            "No agent is at work, and nothing needs you, in the {} known here.\n",
            text::count(repos.len(), "project")
        ));
    }
    let output = if terminal.json {
        format!("{}\n", json!({ "repositories": entries }))
    } else {
        text::harmless(&shown.join("\n"))
    };
    terminal::out(output);
    Ok(ExitCode::SUCCESS)
}

fn indented(line: &str) -> String {
    format!("{}\n", format!("  {line}").trim_end())
}

pub fn line(terminal: &Terminal) -> Result<ExitCode> {
    let folder = terminal.origin.folder.canonicalize().context("enter", &terminal.origin.folder)?;
    let glance = Glance::at(&Project::open(&folder, &Environment::of_process())?)?;
    Ok(terminal.show(Answer::of(&glance, Reader::Shell)?))
}
