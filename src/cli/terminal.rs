//! Printing answers and errors, and choosing the exit code.

use std::{io, io::Write, process::ExitCode};

use crate::{
    base::{Code, Error, Result, text},
    context::{Operation, Origin},
    runner,
    runner::Answer,
};

const REFUSED: u8 = 3;

pub struct Terminal {
    pub origin: Origin,
    pub json: bool,
}

impl Terminal {
    pub fn perform(&self, operation: impl Operation) -> Result<ExitCode> {
        Ok(self.show(runner::perform(self.origin.clone(), operation.into())?))
    }

    /// Mail goes to stderr, so that the output can be piped and the mail is still seen.
    pub fn show(&self, answer: Answer) -> ExitCode {
        let exit = if answer.refused { ExitCode::from(REFUSED) } else { ExitCode::SUCCESS };
        for warning in &answer.warnings {
            err(format!("warning: {}\n", text::one_line(warning)));
        }
        if self.json {
            out(format!("{}\n", answer.into_json()));
        } else {
            out(&answer.text);
            err(answer.mail.to_string());
        }
        exit
    }
}

pub fn fail(error: &Error, json: bool) -> ExitCode {
    if json {
        out(format!("{}\n", error.to_json()))
    } else {
        err(text::harmless(&format!("error: {error}\n")))
    }
    ExitCode::from(match error.code {
        Code::Usage => 2,
        code if code.is_refusal() => REFUSED,
        _ => 1,
    })
}

/// A reader that has gone, such as `head`, is no failure.
pub fn out(bytes: impl AsRef<[u8]>) {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            err(format!("error: cannot write the output: {cause}\n"));
            std::process::exit(1);
        }
        _ => {}
    }
}

pub fn err(bytes: impl AsRef<[u8]>) {
    io::stderr().write_all(bytes.as_ref()).ok();
}

/// A line beside another program's output, which has standard output to itself.
pub fn say(line: &str) {
    err(format!("tagout: {}\n", text::one_line(line)));
}

/// Whether someone can see a question and answer it.
pub fn has_person() -> bool {
    std::io::IsTerminal::is_terminal(&std::io::stdin()) && std::io::IsTerminal::is_terminal(&std::io::stderr())
}
