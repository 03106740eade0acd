//! A real `tagout serve` on a free port, and clients for it.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Command,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use crate::support::{BIN, Output, Run, Started, World};

/// It only ends a hung test.
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Server {
    pub process: Started,
    /// What it printed when it started.
    pub serving: Value,
    pub address: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Response {
    /// The body of a response that must have this status.
    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {}", self.text))
    }

    #[track_caller]
    pub fn fails(&self, status: u16, code: &str) {
        let error = &self.is(status)["error"];
        assert_eq!(error["code"], code, "{error}");
        assert!(error["hint"].as_str().is_some_and(|hint| !hint.is_empty()), "{error}");
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub fn command(world: &World) -> Command {
    let mut command = world.command(BIN);
    command.args(["serve", "--json", "--listen", "0"]);
    command
}

impl Server {
    pub fn of(world: &World) -> Server {
        Server::start(&mut command(world))
    }

    pub fn start(command: &mut Command) -> Server {
        let (mut process, mut line) = (command.start(), String::new());
        BufReader::new(process.child().stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let serving: Value = serde_json::from_str(&line).unwrap();
        let address = serving["url"].as_str().unwrap_or_else(|| panic!("{line}")).replace("http://", "");
        let token = serving["token_file"].as_str().map(|file| fs::read_to_string(file).unwrap().trim().to_owned());
        Server { process, address, token: token.unwrap_or_default(), serving }
    }

    /// With these headers alone: no token is added.
    pub fn bare(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
        let agent = config.timeout_global(Some(TIMEOUT)).build().new_agent();
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let sent = if method == "POST" {
            agent.run(request.body(body).unwrap())
        } else {
            agent.run(request.body(()).unwrap())
        };
        let (parts, mut body) = sent.unwrap().into_parts();
        Response { status: parts.status.as_u16(), headers: parts.headers, text: body.read_to_string().unwrap() }
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
        self.bare(method, path, &[headers, &[("Authorization", &format!("Bearer {}", self.token))]].concat(), body)
    }

    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, &[], b"")
    }

    pub fn post(&self, path: &str, body: Value) -> Response {
        self.send("POST", path, &[("Content-Type", "application/json")], body.to_string().as_bytes())
    }

    /// Sends a request and leaves it open. Dropping it disconnects.
    pub fn begin(&self, method: &str, path: &str, headers: &str, body: &str) -> Pending {
        let Server { address, token, .. } = self;
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        // In HTTP/1.0 a body is not sent in chunks, so it can be read as it is.
        let head = format!("{method} {path} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n{headers}");
        stream.write_all(format!("{head}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
        Pending(BufReader::new(stream))
    }

    /// How many agents are in a queue.
    pub fn waiting(&self) -> usize {
        let status = self.get("/status").is(200);
        status["agents"].as_array().unwrap().iter().filter(|agent| agent["waits_for"][0].is_object()).count()
    }

    pub fn stop(mut self) -> Output {
        kill_process(Pid::from_child(self.process.child()), Signal::TERM).unwrap();
        self.process.finish()
    }
}

pub struct Pending(BufReader<TcpStream>);

impl Pending {
    pub fn finish(mut self) -> Response {
        let mut whole = String::new();
        self.0.read_to_string(&mut whole).unwrap();
        let (head, text) = whole.split_once("\r\n\r\n").unwrap_or_else(|| panic!("no response: {whole:?}"));
        Response { status: head[9..12].parse().unwrap(), headers: HeaderMap::new(), text: text.to_owned() }
    }

    /// The id and data of the next server-sent event of this kind.
    pub fn next_event(&mut self, kind: &str) -> (String, Value) {
        loop {
            let block: Vec<String> =
                self.0.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            assert!(!block.is_empty(), "the stream ended");
            let field = |name: &str| block.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
            if field("event: ") == kind {
                return (field("id: ").to_owned(), serde_json::from_str(field("data: ")).unwrap());
            }
        }
    }
}
