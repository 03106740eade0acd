//! A real `tagout mcp` process, spoken to in raw JSON-RPC.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    process::{ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use super::{BIN, Run, Started, World};

/// Dropping it kills the server.
pub struct Mcp {
    pub server: Started,
    replies: BufReader<ChildStdout>,
    early: HashMap<u64, Value>,
    next_id: u64,
}

impl World {
    /// A server with every tool, started for this agent.
    pub fn mcp(&self, agent: &str) -> Mcp {
        Mcp::start(self.command(BIN).args(["mcp", "--tools", "all"]).env("TAGOUT_AGENT", agent))
    }
}

impl Mcp {
    /// Starts it without a handshake, as a client of revision 2026-07-28 does.
    pub fn spawn(command: &mut Command) -> Mcp {
        let mut server = command.stdin(Stdio::piped()).start();
        let replies = BufReader::new(server.child().stdout.take().unwrap());
        Mcp { server, replies, early: HashMap::new(), next_id: 0 }
    }

    pub fn start(command: &mut Command) -> Mcp {
        let mut mcp = Mcp::spawn(command);
        mcp.request("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } }));
        mcp.notify("notifications/initialized", json!({}));
        mcp
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    fn write(&mut self, message: &Value) {
        self.server.child().stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.next_id += 1;
        self.write(&json!({ "jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params }));
        self.next_id
    }

    /// The whole response to a request.
    pub fn receive(&mut self, id: u64) -> Value {
        while !self.early.contains_key(&id) {
            let mut line = String::new();
            assert!(self.replies.read_line(&mut line).unwrap() > 0, "the server ended");
            let message: Value = serde_json::from_str(&line).unwrap();
            self.early.extend(message["id"].as_u64().map(|id| (id, message)));
        }
        self.early.remove(&id).unwrap()
    }

    /// Kills the server, and returns the structured content of a reply that it had written in full.
    pub fn kill(mut self, id: u64) -> Option<Value> {
        self.server.child().kill().unwrap();
        self.server.child().wait().unwrap();
        let mut messages = self.replies.lines().filter_map(|line| serde_json::from_str::<Value>(&line.ok()?).ok());
        Some(messages.find(|message| message["id"] == id)?["result"]["structuredContent"].clone())
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.receive(id)
    }

    /// Starts a call, for [`Mcp::finish`].
    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// The structured content, with the text content added as `_text`.
    #[track_caller]
    pub fn finish(&mut self, id: u64) -> Value {
        let response = self.receive(id);
        let mut reply = response["result"]["structuredContent"].clone();
        assert!(reply.is_object(), "{response}");
        assert_eq!(response["result"]["isError"] == true, reply["error"]["code"].is_string(), "{response}");
        reply["_text"] = response["result"]["content"][0]["text"].clone();
        reply
    }

    /// A call that must not fail.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments);
        let reply = self.finish(id);
        assert!(!reply["error"]["code"].is_string(), "{tool}: {reply}");
        reply
    }

    /// The error of a call that must fail.
    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments);
        let reply = self.finish(id);
        assert!(reply["error"]["hint"].as_str().is_some_and(|hint| !hint.is_empty()), "{tool}: {reply}");
        reply["error"].clone()
    }
}
