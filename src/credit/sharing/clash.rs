//! A write that meets another live agent's uncommitted lines: objecting before it, and telling after it.

use bytes::Bytes;

use super::{
    Objection,
    owners::{Owner, Owners, Touch},
    shown, with_task,
};
use crate::{
    base::{RepoPath, Result, text},
    credit::losses::Notice,
    ledger::{AuthorId, Credit, Edit, Head, Version},
};

const LINES_SHOWN: usize = 12;
const LINES_QUOTED: usize = 3;

fn asking(owner: &Owner) -> String {
    format!("`tagout send {} TEXT` (MCP: send_message)", text::shell_word(owner.name.as_str()))
}

fn listed(owners: &[Owner]) -> String {
    text::list(owners.iter().map(|owner| with_task(&owner.name, &owner.task)))
}

pub fn against_change(
    owners: &mut Owners,
    writer: AuthorId,
    head: &Head,
    old: &Bytes,
    new: &[u8],
) -> Result<Vec<Objection>> {
    let mut objections = Vec::new();
    for Touch { owner, lines, .. } in owners
        .touches(writer, &head.path, head.edit, || Ok(old.clone()), new)?
        .into_iter()
        .filter(|touch| touch.takes_words)
    {
        let mut text = format!(
            "It would undo uncommitted work of {}, who is still at work, in {}:\n",
            with_task(&owner.name, &owner.task),
            head.path
        );
        for (number, line) in lines.iter().take(LINES_SHOWN) {
            text += &format!("  {number}: {}\n", shown(line));
        }
        if lines.len() > LINES_SHOWN {
            text += &format!("  and {} more\n", lines.len() - LINES_SHOWN);
        }
        text += &format!(
            "Make your change so that those words stay, or ask with {}. \
             If your task needs them gone, send the same call again: it passes, and {} is shown the change.",
            asking(&owner),
            owner.name
        );
        let texts: Vec<String> = lines.iter().map(|(_, line)| shown(line)).collect();
        objections.push(Objection { text, once: Some(format!("{}\n{}", head.path, texts.join("\n"))) });
    }
    Ok(objections)
}

pub fn against_replacing(owners: &mut Owners, writer: AuthorId, head: &Head) -> Result<Option<Objection>> {
    let found = owners.in_file(writer, &head.path, head.edit)?;
    if found.is_empty() {
        return against_losing_hand_edits(owners, writer, std::slice::from_ref(head), None);
    }
    let text = format!(
        "It replaces all of {}, which has uncommitted lines of {}. Edit only your part, or write to another file first and compare. \
         If the new content keeps those lines, or they are meant to go, run the same command again.",
        head.path,
        listed(&found)
    );
    Ok(Some(Objection { text, once: Some(format!("replace {} {}", head.path, listed(&found))) }))
}

pub fn against_deleting(owners: &mut Owners, writer: AuthorId, heads: &[Head]) -> Result<Option<Objection>> {
    for head in heads {
        let found = owners.in_file(writer, &head.path, head.edit)?;
        if let Some(owner) = found.first() {
            let text = format!(
                "It deletes {}, which has uncommitted lines of {}. Do not delete it another way. \
                 Ask with {}, and try again once those lines are committed or taken back.",
                head.path,
                listed(&found),
                asking(owner)
            );
            return Ok(Some(Objection { text, once: None }));
        }
    }
    Ok(None)
}

/// `new` is what is to take the place of the files, if that is known.
pub fn against_losing_hand_edits(
    owners: &mut Owners,
    writer: AuthorId,
    heads: &[Head],
    new: Option<&[u8]>,
) -> Result<Option<Objection>> {
    let paths = owners.losing_hand_edits(writer, heads, new.unwrap_or_default())?;
    if paths.is_empty() {
        return Ok(None);
    }
    let paths = text::list(&paths);
    let text = format!(
        "It may wipe uncommitted lines in {paths} that no agent is known to have written, probably the user's own. \
         Keep them, or ask the user. If they are meant to go, send the same call again: they are saved, and the user is told."
    );
    Ok(Some(Objection { text, once: Some(format!("hand edits {paths}")) }))
}

fn quoted<'l>(lines: impl ExactSizeIterator<Item = &'l [u8]>) -> String {
    let more = lines.len().saturating_sub(LINES_QUOTED);
    let quotes: Vec<String> = lines.take(LINES_QUOTED).map(|line| text::quote(shown(line).trim())).collect();
    quotes.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// The notices for a change that has been made, each with its recipient. Notes in the edit who was told.
pub fn tell_of_touches(owners: &mut Owners, edit: &mut Edit, old: Version, new: &[u8]) -> Result<Vec<Notice>> {
    let (Some(writer), Some(parent)) = (edit.credit.author, edit.parent) else { return Ok(Vec::new()) };
    let mut notices = Vec::new();
    let ledger = owners.ledger;
    for Touch { owner, lines, replacement, takes_words } in
        owners.touches(writer, &edit.path, parent, || Ok(ledger.load(old)?.bytes), new)?
    {
        let Some(name) = owners.credits()?.authors.name(writer) else { continue };
        let who = with_task(&name, &edit.credit.task);
        let place = format!("{}:{}", edit.path, lines[0].0);
        let before = quoted(lines.iter().map(|(_, line)| &line[..]));
        let after = quoted(replacement.iter().map(Vec::as_slice));
        let notice = if replacement.is_empty() {
            format!(
                "{who} removed your uncommitted {before} at {place}. \
                 If you need it, tell {name} why with `tagout send {name} TEXT` (MCP: send_message)."
            )
        } else if takes_words {
            format!(
                "{who} changed your uncommitted {before} at {place} to {after}. \
                 If that is wrong, tell {name} why with `tagout send {name} TEXT` (MCP: send_message)."
            )
        } else {
            format!(
                "{who} built on your uncommitted {before} at {place}, which is now {after}. \
                 Keep that. Your commit has to come first, so commit when you can."
            )
        };
        notices.push(Notice {
            to: owner.name.clone(),
            text: notice,
            shows_loss_in: takes_words.then(|| edit.path.clone()),
        });
        if !replacement.is_empty() {
            let other = with_task(&owner.name, &owner.task);
            let verb = if takes_words { "replaces" } else { "builds on" };
            let notice = format!(
                "Your change at {place} {verb} an uncommitted line of {other}, who has been told. \
                 That commit comes first, or else commit both with `--with {}` (MCP: with).",
                owner.name
            );
            notices.push(Notice::new(name, notice));
        }
        edit.detail.told.push(owner.author);
    }
    Ok(notices)
}

/// The notices for a file that has been moved from where `last` left it.
pub fn tell_of_move(owners: &mut Owners, credit: &Credit, last: &Edit, to: &RepoPath) -> Result<Vec<Notice>> {
    let Some(writer) = credit.author else { return Ok(Vec::new()) };
    let mut notices = Vec::new();
    for owner in owners.in_file(writer, &last.path, last.id)? {
        let who = super::maker(&owners.credits()?.authors, credit);
        notices.push(Notice::new(
            owner.name,
            format!(
                "{who} moved {} to {to}. Your uncommitted lines went along and are still yours: go on there.",
                last.path
            ),
        ));
    }
    Ok(notices)
}
