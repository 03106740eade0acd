//! MCP on standard input and output, for one client.

use std::{
    io,
    path::Path,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use rmcp::{
    RoleServer, ServiceExt,
    service::{RequestContext, ServerInitializeError},
    transport::async_rw::AsyncRwTransport,
};
use tokio::{
    io::AsyncWrite,
    signal::unix::{SignalKind, signal},
};

use super::Server;
use crate::{
    base::{AgentName, Error, Result, limits},
    clients,
    clients::{McpCaller, McpRequest},
    context::{Environment, Project, Transport},
    git,
    ops::leasing,
    tools::Set,
};

/// It starts even where every call would fail, so that the model is told why.
pub fn serve_stdio(folder: &Path, server_name: Option<AgentName>, mut sets: Vec<Set>) -> Result<()> {
    let project = Project::open(folder, &Environment::of_process()).ok();
    if let Some(project) = &project {
        if project.settings.resources.is_some() {
            sets.push(Set::Locks);
        }
        if let Ok(repo) = project.repo() {
            sets.extend(repo.has_linked_worktrees().then_some(Set::Worktrees));
            git::watch_in_background(repo);
        }
    }
    let server = Server {
        folder: folder.to_owned(),
        repo: project.and_then(|project| project.repo().ok().cloned()),
        has_called: Arc::default(),
        sets,
        transport: Arc::new(move |context| {
            Ok(Transport::Mcp { server_name: server_name.clone(), caller: caller(context) })
        }),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
    let session = async {
        let transport = super::input::checked_stdin(|stdin| {
            AsyncRwTransport::new_server(stdin, ExplainInvalidRequest(tokio::io::stdout()))
                .with_max_line_length(limits::REQUEST)
        });
        match server.serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Error::internal),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(Error::invalid(
                format!("the MCP session did not start: {cause}"),
                "This command is for an MCP client to run. `tagout init` registers it.",
            )),
        }
    };
    let outcome = runtime.block_on(async {
        // Some clients end their servers with a signal, and do not close the pipe first.
        let (mut terminate, mut interrupt) = (
            signal(SignalKind::terminate()).map_err(Error::internal)?,
            signal(SignalKind::interrupt()).map_err(Error::internal)?,
        );
        tokio::select! {
            outcome = session => outcome,
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
        }
    });
    // A call may be waiting for the user's git hooks.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    if let Err(error) = Project::open(folder, &Environment::of_process())
        .and_then(|project| leasing::disconnect(&project.leaving_no_trace()?))
    {
        tracing::debug!("the reservations were left to lapse: {}", error.message);
    }
    outcome
}

/// rmcp's transport answers an oversized or malformed request by itself, with only "Invalid request".
/// It writes that straight to its output, past any typed hook, so the reason is added to the bytes.
struct ExplainInvalidRequest<W>(W);

impl<W: AsyncWrite + Unpin> AsyncWrite for ExplainInvalidRequest<W> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let is_refusal = |start: &&[u8]| start.len() < 1024 && start.ends_with(br#""message":"Invalid request"#);
        let Some(start) = bytes.strip_suffix(b"\"}}\n").filter(is_refusal) else {
            return Pin::new(&mut self.0).poll_write(context, bytes);
        };
        let why = format!(": it is malformed, or over the limit of {}\"}}}}\n", limits::size(limits::REQUEST));
        // Standard output takes so short a write whole, or not at all.
        Pin::new(&mut self.0).poll_write(context, &[start, why.as_bytes()].concat()).map_ok(|_| bytes.len())
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

/// What a client says, beside a call's arguments, about which of its sessions makes it.
fn caller(context: &RequestContext<RoleServer>) -> McpCaller {
    let client_name = context.client_info().map(|client| client.name.to_lowercase()).unwrap_or_default();
    clients::mcp_caller(&McpRequest { meta: &context.meta, client_name: &client_name })
}

#[cfg(test)]
mod tests {
    use rmcp::transport::Transport;
    use serde_json::{Value, json};
    use tokio::io::AsyncReadExt;

    use super::*;

    /// This fails if rmcp changes the wording or the layout of its reply.
    #[tokio::test]
    async fn rmcps_own_refusal_names_the_limit() {
        let oversized =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "ping", "params": { "padding": "x".repeat(200) } });
        for request in [oversized, json!({ "not": "a request" })] {
            let input = format!("{request}\n");
            let (output, mut client) = tokio::io::duplex(4096);
            let mut transport =
                AsyncRwTransport::new_server(input.as_bytes(), ExplainInvalidRequest(output)).with_max_line_length(100);
            assert!(transport.receive().await.is_none());
            drop(transport);

            let mut reply = Vec::new();
            client.read_to_end(&mut reply).await.unwrap();
            let reply: Value = serde_json::from_slice(&reply).unwrap();
            assert_eq!(reply["error"]["message"], "Invalid request: it is malformed, or over the limit of 8 MiB");
        }
    }
}
