//! Starting a hook or the MCP server for real, with no effect but an answer.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    time::Duration,
};

use serde_json::{Value, json};

use crate::base::{IoContext, Result};

/// With this variable set, `tagout hook NAME` only writes NAME into the file that it names.
pub const VARIABLE: &str = "TAGOUT_PROBE";

/// Whether `run`, given the variable's value, ends up in `tagout hook NAME`.
pub fn fires(name: &str, run: impl FnOnce(&Path) -> Result<()>) -> Result<bool> {
    let folder = tempfile::tempdir().context("write in", &std::env::temp_dir())?;
    let file = folder.path().join("probe");
    run(&file)?;
    Ok(fs::read_to_string(file).is_ok_and(|written| written.trim() == name))
}

pub fn command_fires(name: &str, command: &mut Command) -> Result<bool> {
    fires(name, |file| {
        // A command that cannot start writes nothing, and so counts as not having fired.
        command.env(VARIABLE, file).stdin(Stdio::null()).output().ok();
        Ok(())
    })
}

/// How many tools the server lists, or why it does not.
pub fn mcp_tools(command: &mut Command) -> Result<usize, String> {
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut server = started.map_err(|cause| format!("does not start: {cause}"))?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).expect("both were piped");
    let client = json!({ "name": "tagout-doctor", "version": env!("CARGO_PKG_VERSION") });
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    for message in [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" }),
    ] {
        writeln!(input, "{message}").ok();
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(std::result::Result::ok);
        let listing = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok()).find(|reply| reply["id"] == 2);
        sender.send(listing.and_then(|reply| reply["result"]["tools"].as_array().map(Vec::len))).ok();
    });
    let tools = receiver.recv_timeout(Duration::from_secs(30));
    server.kill().ok();
    server.wait().ok();
    tools.ok().flatten().ok_or_else(|| "starts, but lists no tools".to_owned())
}
