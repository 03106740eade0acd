//! Reading the client's lines. rmcp drops a line that is not JSON, and its sender would wait for ever.

use std::io::{BufRead, Read};

use bstr::ByteSlice;
use rmcp::{
    ErrorData, RoleServer,
    model::RequestId,
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use tokio::{
    io::{AsyncWriteExt, DuplexStream},
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
};

use crate::base::limits;

type Outgoing = TxJsonRpcMessage<RoleServer>;

/// A transport that also sends the errors for the lines that were kept from it.
pub struct Answering<T> {
    inner: T,
    errors: UnboundedReceiver<Outgoing>,
}

/// `transport` gets standard input without the lines that cannot be parsed. Call it inside the runtime.
pub fn checked_stdin<T>(transport: impl FnOnce(DuplexStream) -> T) -> Answering<T> {
    let (mut lines, checked) = tokio::io::duplex(64 * 1024);
    let (sender, errors) = unbounded_channel();
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        let mut stdin = std::io::stdin().lock();
        let mut is_line_start = true;
        loop {
            let mut piece = Vec::new();
            // A longer line goes through in pieces, and rmcp refuses it.
            if !matches!((&mut stdin).take(limits::REQUEST as u64).read_until(b'\n', &mut piece), Ok(1..)) {
                return;
            }
            let is_whole_line = is_line_start && piece.ends_with(b"\n");
            is_line_start = piece.ends_with(b"\n");
            let is_passed_on = match is_whole_line.then(|| parse_error(&piece)).flatten() {
                Some(error) => sender.send(error).is_ok(),
                None => runtime.block_on(lines.write_all(&piece)).is_ok(),
            };
            if !is_passed_on {
                return;
            }
        }
    });
    Answering { inner: transport(checked), errors }
}

fn parse_error(line: &[u8]) -> Option<Outgoing> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    let cause = serde_json::from_slice::<serde_json::Value>(line).err().filter(|_| !line.is_empty())?;
    let message = format!("the request is not valid JSON: {cause}. Nothing was done, so send it again whole");
    Some(Outgoing::error(ErrorData::parse_error(message, None), request_id(line)))
}

fn request_id(line: &[u8]) -> Option<RequestId> {
    #[derive(serde::Deserialize)]
    struct Envelope {
        id: RequestId,
    }
    // Skipping the other fields gets past half of a character in one of them.
    if let Ok(envelope) = serde_json::from_slice::<Envelope>(line) {
        return Some(envelope.id);
    }
    // A line that was cut off may still have its id, ahead of the arguments that could have one of their own.
    let start = &line[..line.find("\"params\"").unwrap_or(line.len())];
    let value = start.split_once_str("\"id\"")?.1.trim_ascii_start().strip_prefix(b":")?;
    serde_json::from_slice(value.split_once_str(",")?.0).ok()
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Answering<T> {
    type Error = T::Error;

    fn send(&mut self, message: Outgoing) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        loop {
            tokio::select! {
                biased;
                // In a task of its own, because this future may be dropped at any await.
                Some(error) = self.errors.recv() => drop(tokio::spawn(self.inner.send(error))),
                message = self.inner.receive() => return message,
            }
        }
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
