//! A write that meets another live agent's uncommitted lines.

use bytes::Bytes;

use crate::{
    base::{Result, Wording, text},
    coord::Objection,
    credit::{
        owners::{Owner, Owners, Touch},
        phrases::{shown, with_task},
    },
    ledger::{AuthorId, Head},
};

const LINES_SHOWN: usize = 12;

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
        let whose = with_task(&owner.name, &owner.task);
        let reason = format!("It would undo uncommitted work of {whose}, who is still at work, in {}", head.path);
        let rows = text::rows(LINES_SHOWN, lines.iter().map(|(number, line)| format!("{number}: {}", shown(line))));
        let advice = Wording::new(|to| {
            format!(
                "Make your change so that those words stay, or ask with {}. \
                 If your task needs them gone, send the same call again: it passes, and {} is shown the change.",
                to.send_command(&owner.name),
                owner.name
            )
        });
        let texts: Vec<String> = lines.iter().map(|(_, line)| shown(line)).collect();
        objections.push(Objection::new(reason, advice).showing(rows).once(format!(
            "{}\n{}",
            head.path,
            texts.join("\n")
        )));
    }
    Ok(objections)
}

pub fn against_replacing(owners: &mut Owners, writer: AuthorId, head: &Head) -> Result<Option<Objection>> {
    let found = owners.in_file(writer, &head.path, head.edit)?;
    if found.is_empty() {
        return against_losing_hand_edits(owners, writer, std::slice::from_ref(head), None);
    }
    let reason = format!("It replaces all of {}, which has uncommitted lines of {}", head.path, listed(&found));
    let advice = "Edit only your part, or write to another file first and compare. \
        If the new content keeps those lines, or they are meant to go, run the same command again.";
    Ok(Some(Objection::new(reason, advice).once(format!("replace {} {}", head.path, listed(&found)))))
}

pub fn against_deleting(owners: &mut Owners, writer: AuthorId, heads: &[Head]) -> Result<Option<Objection>> {
    for head in heads {
        let found = owners.in_file(writer, &head.path, head.edit)?;
        if let Some(owner) = found.first() {
            let reason = format!("It deletes {}, which has uncommitted lines of {}", head.path, listed(&found));
            let advice = Wording::new(|to| {
                format!(
                    "Do not delete it another way. Ask with {}, and try again once those lines are committed or taken back.",
                    to.send_command(&owner.name)
                )
            });
            return Ok(Some(Objection::new(reason, advice)));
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
    let reason = format!(
        "It may wipe uncommitted lines in {paths} that no agent is known to have written, probably the user's own"
    );
    let advice = "Keep them, or ask the user. \
        If they are meant to go, send the same call again: they are saved, and the user is told.";
    Ok(Some(Objection::new(reason, advice).once(format!("hand edits {paths}"))))
}
