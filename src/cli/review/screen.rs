//! A review on a terminal: one hunk at a time, and one key for each decision.

use std::{collections::HashSet, process::ExitCode};

use console::{Key, Style, Term};

use crate::{
    base::{Code, IoContext, Reader, Result, text},
    cli::terminal::{self, Terminal},
    ops::review::{Decide, Decision, HunkView, Review},
    runner::{self, Answer, Needs},
    weave,
};

pub fn go_through(mut review: Review, terminal: &Terminal) -> Result<ExitCode> {
    let mut call = runner::open_call(terminal.origin.clone(), Needs::of::<Decide>())?;
    if !call.agent.is_human() {
        return terminal.perform(review);
    }
    // In a long review the person reads the first hunk while the others are worked out.
    review.is_glance = true;
    let first = call.run(&mut review)?.hunks.into_iter().next();
    review.is_glance = false;
    let mut is_shown = first.is_some();
    if let Some(hunk) = &first {
        terminal::out(shown(hunk, "1"));
    }
    let mut hunks = call.run(&mut review)?.hunks;
    if let Some(first) = first {
        hunks.retain(|hunk| hunk.id != first.id);
        hunks.insert(0, first);
    }
    let (term, mut place, mut passed) = (Term::stdout(), 0, HashSet::new());
    while let Some(hunk) = hunks.get(place) {
        if !std::mem::take(&mut is_shown) {
            terminal::out(shown(hunk, &format!("{}/{}", place + 1, hunks.len())));
        }
        let Some(asked) = ask(&term, hunk).context("read", "the terminal".as_ref())? else { break };
        let mut is_stale = false;
        if let Some(mut decide) = asked {
            match call.run(&mut decide) {
                Ok(decided) => terminal::out(Answer::of(&decided, Reader::Shell)?.text),
                Err(error) if error.code == Code::Changed => {
                    terminal::out("That hunk has changed since it was shown, so nothing was decided.\n");
                    is_stale = true;
                }
                Err(error) => drop(terminal::fail(&error, false)),
            }
            // Once it is known to be an agent's, it is still to be kept or rejected.
            is_stale |= decide.decision == Decision::Settle;
        }
        passed.insert(hunk.id.clone());
        place += 1;
        // The agents may have gone on meanwhile.
        if is_stale || place == hunks.len() {
            (hunks, place) = (call.run(&mut review)?.hunks, 0);
            hunks.retain(|hunk| !passed.contains(&hunk.id));
        }
    }
    let left = call.run(&mut review)?.total;
    terminal::out(if left == 0 {
        "\nNothing waits for review.\n".into()
    } else {
        format!("\n{} left to review.\n", text::count(left, "hunk"))
    });
    Ok(ExitCode::SUCCESS)
}

/// With the keys that it takes.
fn shown(hunk: &HunkView, number: &str) -> String {
    let mut shown = format!("\n{}\n", Style::new().bold().apply_to(text::one_line(&format!("({number}) {hunk}"))));
    for parts in weave::marks::of(&hunk.patch) {
        let plain = match parts[0].chars().next() {
            Some('+') => Style::new().green(),
            Some('-') => Style::new().red(),
            Some('@') => Style::new().cyan(),
            _ => Style::new(),
        };
        for (part, style) in parts.iter().zip([plain.clone(), plain.reverse()].iter().cycle()) {
            shown += &style.apply_to(text::harmless(part)).to_string();
        }
        shown.push('\n');
    }
    let settle = match (&hunk.agent, hunk.certain) {
        (_, true) => String::new(),
        (Some(agent), _) => format!(", [m]ine, [a]gent {agent}'s"),
        (None, _) => ", [m]ine".to_owned(),
    };
    format!("{shown}[k]eep, [r]eject, reject and say [w]hy, [c]omment{settle}, [s]kip, [q]uit: ")
}

/// Nothing to quit, and no decision to skip the hunk.
fn ask(term: &Term, hunk: &HunkView) -> std::io::Result<Option<Option<Decide>>> {
    let agent = hunk.agent.clone().filter(|_| !hunk.certain);

    loop {
        let (decision, question, author) = match term.read_key_raw()? {
            Key::Char('k') => (Decision::Keep, None, None),
            Key::Char('r') => (Decision::Reject, None, None),
            Key::Char('w') => (Decision::Reject, Some("Why"), None),
            Key::Char('c') => (Decision::Comment, Some("Comment"), None),
            Key::Char('m') if !hunk.certain => (Decision::Settle, None, None),
            Key::Char('a') if agent.is_some() => (Decision::Settle, None, agent.clone()),
            Key::Char('s') => return term.write_line("").map(|()| Some(None)),
            Key::Char('q' | '\x04') | Key::CtrlC | Key::Unknown => return Ok(None),
            _ => continue,
        };
        term.write_line("")?;
        let message = match question {
            Some(question) => read_answer(question)?,
            None => String::new(),
        };
        if question.is_some() && message.trim().is_empty() {
            return Ok(None);
        }
        return Ok(Some(Some(Decide { decision, ids: vec![hunk.id.clone()], message, author, all_of: None })));
    }
}

/// No part of an answer may be left to be read as keys, which would decide about hunks that nobody has seen. So Enter
/// after the key asks again, and all lines of a paste are taken. It is empty if the input has ended.
fn read_answer(question: &str) -> std::io::Result<String> {
    let (input, mut answer) = (std::io::stdin(), String::new());
    while answer.trim().is_empty() || rustix::io::ioctl_fionread(&input)? > 0 {
        if answer.trim().is_empty() {
            terminal::out(format!("{question}: "));
        }
        if input.read_line(&mut answer)? == 0 {
            break;
        }
    }
    rustix::termios::tcflush(&input, rustix::termios::QueueSelector::IFlush)?;
    Ok(answer)
}
