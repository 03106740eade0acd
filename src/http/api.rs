//! From a request to a tool's arguments, and from its answer to a response.

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Query, State},
    http::{StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::Value;

use super::{
    App,
    failure::Failure,
    routes,
    routes::{Method, Route},
};
use crate::{
    base::{AgentName, Error, Result, text::quote},
    context::Environment,
    mcp::Remote,
    runner,
    runner::{Answer, Job},
    setup::wiring,
    tools::{Object, Tool},
};

pub fn router() -> Router<Arc<App>> {
    let add = |router: Router<Arc<App>>, route: &'static Route| {
        let handler = move |State(app): State<Arc<App>>,
                            Extension(remote): Extension<Remote>,
                            uri: Uri,
                            body: Bytes| async move {
            respond(&app, route, remote.name, &uri, &body).await
        };
        router.route(&route.path, if route.method == Method::Get { get(handler) } else { post(handler) })
    };
    // The gate has applied the limit.
    routes::all().iter().fold(Router::new(), add).layer(DefaultBodyLimit::disable())
}

async fn respond(
    app: &App,
    route: &Route,
    name: Option<AgentName>,
    uri: &Uri,
    body: &[u8],
) -> Result<Response, Failure> {
    let arguments = match route.method {
        Method::Get => from_query(route.tool, uri)?,
        // Ignoring `?dry_run=true` would do the very thing that the caller meant only to look at.
        Method::Post if uri.query().is_some_and(|query| !query.is_empty()) => {
            return Err(Error::invalid("a POST takes no query", "Put every argument in the JSON body.").into());
        }
        Method::Post => from_body(body)?,
    };
    if route.path == "/status" {
        let root = app.root.clone();
        tokio::task::spawn_blocking(move || wiring::keep_up(&root, &Environment::of_process()))
            .await
            .map_err(Error::internal)?;
    }
    let (named, job) = route.tool.request(arguments)?;
    let name = named.or(name);
    // Handing mail over marks it as read, which a monitor or a nameless script must not do.
    let job = if route.method == Method::Get || name.is_none() { job.without_mail() } else { job };
    let answer = perform(app, name, job).await?;
    let status = if answer.refused { StatusCode::CONFLICT } else { StatusCode::OK };
    Ok((status, Json(answer.into_json())).into_response())
}

/// A client that disconnects drops this future. The job runs in a task of its own, and so lives
/// to give back its place in the queue.
pub async fn perform(app: &App, name: Option<AgentName>, job: Job) -> Result<Answer, Failure> {
    let cancel = app.stopping.child_token();
    let _cancel_when_dropped = cancel.clone().drop_guard();
    let outcome = tokio::spawn(runner::perform_async(app.origin(name), job, cancel)).await;
    outcome.map_err(Error::internal)??.ok_or_else(Failure::stopping)
}

/// Whatever the Content-Type: `curl -d` calls everything a form.
fn from_body(body: &[u8]) -> Result<Object> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    if body.is_empty() {
        return Ok(Object::new());
    }
    let hint = r#"Send the arguments as one JSON object, such as {"agent": "alice"}."#;
    match serde_json::from_slice(body) {
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(_) => Err(Error::invalid("the body is not a JSON object", hint)),
        Err(cause) => Err(Error::invalid(format!("the body is not JSON: {cause}"), hint)),
    }
}

/// A query has only text, so the tool's schema says which values are numbers or flags.
fn from_query(tool: &Tool, uri: &Uri) -> Result<Object> {
    let Query(pairs) = Query::<Vec<(String, String)>>::try_from_uri(uri)
        .map_err(|cause| Error::invalid(cause.body_text(), "Write the query as name=value&name=value."))?;
    let schema = &tool.input_schema;
    let mut arguments = Object::new();
    for (name, text) in pairs {
        let is_text = schema["properties"][&name]["type"] == "string";
        let value =
            if is_text { Value::String(text) } else { serde_json::from_str(&text).unwrap_or(Value::String(text)) };
        if arguments.insert(name.clone(), value).is_some() {
            return Err(Error::invalid(format!("the query has {} twice", quote(&name)), "Give each argument once."));
        }
    }
    Ok(arguments)
}
