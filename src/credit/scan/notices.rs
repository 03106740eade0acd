//! Listening to a scan for what agents should hear: another has changed, moved or built on their lines, or has
//! written a file that they hold.

use crate::{
    base::{RepoPath, Result, Wording, text},
    context::Project,
    credit::{
        evidence::windows,
        losses::LineNotice,
        owners::{Owners, Touch},
        phrases::{maker, shown, with_task},
        record::{Edited, Event},
    },
    ledger::{Credit, Edit, Evidence},
};

pub fn of(owners: &mut Owners, project: &Project, path: &RepoPath, event: &Event) -> Result<Vec<LineNotice>> {
    match event {
        Event::Moved { credit, last } => of_move(owners, credit, last, path),
        Event::Edited(edited) if edited.is_named => of_touches(owners, edited),
        Event::Edited(edited) => {
            Ok([of_touches(owners, edited)?, of_trespass(owners, project, path, &edited.suspected)?].concat())
        }
    }
}

/// Notes in the edit who was told.
fn of_touches(owners: &mut Owners, edited: &Edited) -> Result<Vec<LineNotice>> {
    let (ledger, mut edit) = (owners.ledger, edited.edit.clone());
    let (Some(writer), Some(parent)) = (edit.credit.author, edit.parent) else { return Ok(Vec::new()) };
    let sides = edited.before.version.zip(edited.content.as_ref());
    let Some((old, new)) = sides.filter(|(old, new)| old.is_text() && new.version.is_text()) else {
        return Ok(Vec::new());
    };
    let quoted = |line: &Vec<u8>| text::quote(shown(line).trim());
    let mut notices = Vec::new();
    for Touch { owner, lines, replacement, takes_words } in
        owners.touches(writer, &edit.path, parent, || Ok(ledger.load(old)?.bytes), &new.bytes)?
    {
        let Some(name) = owners.credits()?.authors.name(writer) else { continue };
        let who = with_task(&name, &edit.credit.task);
        let place = format!("{}:{}", edit.path, lines[0].0);
        let before = text::list_up_to(3, lines.iter().map(|(_, line)| quoted(line)));
        let after = text::list_up_to(3, replacement.iter().map(quoted));
        let text = Wording::new(|to| {
            let tell = format!("tell {name} why with {}", to.send_command(&name));
            if replacement.is_empty() {
                format!("{who} removed your uncommitted {before} at {place}. If you need it, {tell}.")
            } else if takes_words {
                format!("{who} changed your uncommitted {before} at {place} to {after}. If that is wrong, {tell}.")
            } else {
                format!(
                    "{who} built on your uncommitted {before} at {place}, which is now {after}. \
                     Keep that. Your commit has to come first, so commit when you can."
                )
            }
        });
        notices.push(LineNotice {
            shows_loss_in: takes_words.then(|| edit.path.clone()),
            ..LineNotice::new(&owner.name, text)
        });
        if !replacement.is_empty() {
            let other = with_task(&owner.name, &owner.task);
            let verb = if takes_words { "replaces" } else { "builds on" };
            let text = format!(
                "Your change at {place} {verb} an uncommitted line of {other}, who has been told. \
                 That commit comes first, or else commit both with `--with {}`",
                owner.name
            );
            notices.push(LineNotice::new(&name, Wording::with_tool(&text, "with")));
        }
        edit.detail.told.push(owner.author);
    }
    if !notices.is_empty() {
        ledger.store_detail(&edit)?;
    }
    Ok(notices)
}

fn of_move(owners: &mut Owners, credit: &Credit, last: &Edit, to: &RepoPath) -> Result<Vec<LineNotice>> {
    let Some(writer) = credit.author else { return Ok(Vec::new()) };
    let mut notices = Vec::new();
    for owner in owners.in_file(writer, &last.path, last.id)? {
        let (who, from) = (maker(&owners.credits()?.authors, credit), &last.path);
        let text =
            format!("{who} moved {from} to {to}. Your uncommitted lines went along and are still yours: go on there.");
        notices.push(LineNotice::new(&owner.name, text));
    }
    Ok(notices)
}

/// A script can write a file that another agent has reserved, since no hook sees that coming.
fn of_trespass(owners: &mut Owners, project: &Project, path: &RepoPath, credit: &Credit) -> Result<Vec<LineNotice>> {
    let mut notices = Vec::new();
    if credit.is_nobodys() || credit.evidence == Evidence::Reservation {
        return Ok(notices);
    }
    let mut holders = windows::holders(project, path);
    holders.retain(|lease| !lease.automatic || project.worktree().is_ok_and(|here| here == lease.worktree));
    for lease in holders {
        let authors = &owners.credits()?.authors;
        if authors.family(&lease.agent).into_iter().any(|member| credit.may_be_by(member)) {
            continue;
        }
        let (holder, makers) = (lease.agent, authors.makers(credit));
        let by = if credit.is_uncertain() { "during a call of" } else { "by" };
        let text = format!("{path}, which you have reserved, was changed {by} {}. Read it again.", text::list(&makers));
        for maker in makers {
            let text =
                format!("{path}, which {holder} has reserved, was changed during your call. {holder} has been told.");
            notices.push(LineNotice::new(&maker, text));
        }
        notices.push(LineNotice::new(&holder, text));
    }
    Ok(notices)
}
