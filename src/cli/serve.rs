//! `serve`: the HTTP API, MCP over HTTP, and the dashboard.

use std::{
    net::{Ipv4Addr, SocketAddr},
    process::ExitCode,
};

use super::Terminal;
use crate::{
    base::{Error, Reader, Result},
    http,
    runner::Answer,
    tools::Set,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve the HTTP API, MCP over HTTP, and a live dashboard
    Serve {
        /// Where to listen. Port 0 takes any free one
        #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8766", value_parser = address)]
        listen: SocketAddr,
        /// Permit an address that other machines can reach. Put TLS in front of it
        #[arg(long)]
        allow_remote: bool,
        /// Also answer requests addressed to this host name
        #[arg(long, value_name = "NAME")]
        allow_host: Vec<String>,
        /// Tool sets to offer at /mcp beside core, separated by commas. /api/ has them all
        #[arg(long, value_name = "SETS", value_delimiter = ',')]
        tools: Vec<Set>,
    },
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        let Command::Serve { listen, allow_remote, allow_host, tools } = self;
        if terminal.origin.name.is_some() {
            return Err(Error::invalid(
                "a server acts for many agents, so it takes no --agent",
                "Leave it out. Each request names its agent with `agent` or the Tagout-Agent header.",
            ));
        }
        let options = http::Options { listen, allow_remote, hosts: allow_host, sets: tools };
        http::serve(&terminal.origin.folder, options, |serving| {
            terminal.show(Answer::of(serving, Reader::Shell)?);
            Ok(())
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let local_port = || text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>().ok();
    let address = text.parse().ok().or_else(|| Some((Ipv4Addr::LOCALHOST, local_port()?).into()));
    address.ok_or_else(|| "Give a port, or an IP address and a port such as 127.0.0.1:8766.".to_owned())
}
