//! MCP on standard input and output, for one client.

use std::{path::Path, sync::Arc};

use rmcp::{
    RoleServer, ServiceExt,
    service::{RequestContext, ServerInitializeError},
    transport::async_rw::AsyncRwTransport,
};

use super::Server;
use crate::{
    agents::{AgentName, Caller, Client, Door, Session},
    base::{Error, Result, limits},
    call::Project,
    git,
    tools::Set,
};

/// It starts even where every call would fail, so that the model is told why.
pub fn serve_stdio(folder: &Path, server_name: Option<AgentName>, mut sets: Vec<Set>) -> Result<()> {
    if let Ok(project) = Project::open(folder) {
        sets.extend(project.settings.resources.is_some().then_some(Set::Locks));
        project.repo().into_iter().for_each(git::watch_in_background);
    }
    let server = Server {
        folder: folder.to_owned(),
        sets,
        door: Arc::new(move |context| Ok(Door::Mcp { server_name: server_name.clone(), caller: caller(context) })),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
    let outcome = runtime.block_on(async {
        let transport =
            AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout()).with_max_line_length(limits::REQUEST);
        match server.serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Error::internal),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(Error::invalid(
                format!("the MCP session did not start: {cause}"),
                "This command is for an MCP client to run. `tagout init` registers it.",
            )),
        }
    });
    // The thread that reads stdin may never return.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    outcome
}

/// What a client says, beside a call's arguments, about which of its sessions makes it.
fn caller(context: &RequestContext<RoleServer>) -> Caller {
    let meta = |key: &str| context.meta.get(key)?.as_str().filter(|text| !text.is_empty());
    if let Some(thread) = meta("threadId") {
        Caller::Session(Session::new(Client::Codex, thread, meta("sessionId")))
    } else if let Some(id) = meta("claudecode/toolUseId") {
        Caller::Claude { tool_call: id.to_owned() }
    } else if context.client_info().is_some_and(|client| client.name.to_lowercase().contains("cursor")) {
        Caller::Cursor
    } else {
        Caller::Unknown
    }
}
