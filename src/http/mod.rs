//! The HTTP entry point: an API, MCP over HTTP, a stream of events, and the dashboard.

mod api;
mod dashboard;
mod events;
mod failure;
mod gate;
mod openapi;
mod routes;
mod token;

use std::{
    fmt, io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use axum::{
    Json, Router,
    extract::Request,
    middleware,
    routing::{any, get},
    serve::ListenerExt,
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use self::token::Token;
use crate::{
    base::{AgentName, Code, Error, IoContext, Result, limits},
    context::{Environment, Origin, Project, Reply, Transport},
    git, mcp,
    tools::Set,
};

/// How long requests in progress get to finish once the server is told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

pub struct Options {
    pub listen: SocketAddr,
    pub allow_remote: bool,
    /// Host names to answer to, beside `localhost`.
    pub hosts: Vec<String>,
    /// What `/mcp` offers.
    pub sets: Vec<Set>,
}

/// What every request shares.
struct App {
    root: PathBuf,
    token: Token,
    hosts: gate::Hosts,
    stopping: CancellationToken,
}

impl App {
    fn origin(&self, name: Option<AgentName>) -> Origin {
        Origin { folder: self.root.clone(), name, transport: Transport::Http }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Serving {
    url: String,
    /// It holds the token.
    dashboard_url: String,
    /// Null when the token comes from `TAGOUT_TOKEN`.
    token_file: Option<String>,
}

impl Reply for Serving {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Dashboard  {}", self.dashboard_url)?;
        writeln!(f, "API        {}/openapi.json", self.url)?;
        writeln!(f, "MCP        {}/mcp", self.url)?;
        writeln!(f, "Token      {}", self.token_file.as_deref().unwrap_or("from TAGOUT_TOKEN"))?;
        writeln!(f, "Press Ctrl-C to stop.")
    }
}

#[derive(Serialize, JsonSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

/// Calls `ready` once requests are accepted, and returns after SIGINT or SIGTERM.
pub fn serve(folder: &Path, mut options: Options, ready: impl FnOnce(&Serving) -> Result<()>) -> Result<()> {
    if !options.listen.ip().to_canonical().is_loopback() && !options.allow_remote {
        return Err(Error::invalid(
            format!("{} can be reached from other machines", options.listen.ip()),
            "Add --allow-remote if you mean that, and put TLS in front: the token travels in the clear.",
        ));
    }
    let hosts = gate::Hosts::new(&options.hosts, options.allow_remote)?;
    let project = Project::open(&folder.canonicalize().context("enter", folder)?, &Environment::of_process())?;
    let repo = project.repo()?;
    for warning in &project.settings.warnings {
        tracing::warn!("{warning}");
    }
    // A store that cannot be used is better reported here than in every reply.
    project.store()?.read(|_| Ok(()))?;
    if project.settings.resources.is_some() {
        options.sets.push(Set::Locks);
    }
    options.sets.extend(repo.has_linked_worktrees().then_some(Set::Worktrees));
    let token = Token::obtain(&repo.state_dir())?;
    git::watch_in_background(repo);
    let app = Arc::new(App { root: repo.root.clone(), token, hosts, stopping: CancellationToken::new() });
    allow_many_connections();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
    runtime.block_on(async {
        let listener =
            TcpListener::bind(options.listen).await.map_err(|cause| cannot_listen(options.listen, &cause))?;
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let mut signals = signal(kind).map_err(Error::internal)?;
            let stopping = app.stopping.clone();
            tokio::spawn(async move { signals.recv().await.map(|()| stopping.cancel()) });
        }
        ready(&describe(&app, listener.local_addr().map_err(Error::internal)?))?;
        let listener = listener.tap_io(|stream| {
            stream.set_nodelay(true).ok();
        });
        let server = axum::serve(listener, router(&app, options.sets))
            .with_graceful_shutdown(app.stopping.clone().cancelled_owned());
        tokio::select! {
            outcome = server => outcome.map_err(Error::internal),
            () = async { app.stopping.cancelled().await; tokio::time::sleep(SHUTDOWN_GRACE).await } => Ok(()),
        }
    })
}

fn router(app: &Arc<App>, sets: Vec<Set>) -> Router {
    let server = mcp::Server {
        folder: app.root.clone(),
        repo: None,
        has_called: Arc::default(),
        sets,
        transport: Arc::new(|_| Ok(Transport::Http)),
    };
    // The gate checks Host and Origin, for this route as for the others.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits::REQUEST);
    let mcp = StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), config);
    Router::new()
        .merge(api::router())
        .merge(dashboard::router())
        .route(gate::HEALTH, get(async || Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") })))
        .route("/openapi.json", get(async || Json(openapi::document())))
        .route("/events", get(events::stream))
        .route("/mcp", any(async move |request: Request| mcp.handle(request).await))
        .fallback(failure::no_route)
        .method_not_allowed_fallback(failure::wrong_method)
        .layer(middleware::from_fn_with_state(app.clone(), gate::admit))
        .with_state(app.clone())
}

fn describe(app: &App, mut address: SocketAddr) -> Serving {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    Serving {
        url: format!("http://{address}"),
        dashboard_url: format!("http://{address}/?token={}", app.token.for_link()),
        token_file: app.token.file.as_ref().map(|file| file.display().to_string()),
    }
}

fn cannot_listen(address: SocketAddr, cause: &io::Error) -> Error {
    let hint = match cause.kind() {
        io::ErrorKind::AddrInUse => "Another server has that port. Pick one with --listen PORT, or --listen 0 for any.",
        _ => "Give --listen an address of this machine and a port above 1023.",
    };
    Error::new(Code::Io, format!("cannot listen on {address}: {cause}"), hint)
}

/// Each waiting request holds a descriptor, and macOS starts a process with room for 256.
fn allow_many_connections() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const WANTED: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < WANTED) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(maximum.unwrap_or(WANTED).min(WANTED)), maximum }).ok();
    }
}
