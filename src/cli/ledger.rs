use std::process::ExitCode;

use super::Terminal;
use crate::base::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _terminal: &Terminal) -> Result<ExitCode> {
        match self {}
    }
}
