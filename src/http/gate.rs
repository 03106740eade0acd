//! What every request passes first: its Host, its Origin, its token and its size.

use std::{collections::HashMap, net::IpAddr, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::{Query, Request, State},
    http::{
        HeaderMap, HeaderName, HeaderValue, StatusCode, header, header::AsHeaderName, request::Parts, uri::Authority,
    },
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;

use super::{App, dashboard, failure::Failure};
use crate::{
    base::{Code, Error, Result, limits, text::quote},
    mcp::Remote,
    tools::agent_named,
};

/// The one route that needs no token.
pub const HEALTH: &str = "/health";
pub const AGENT_HEADER: &str = "Tagout-Agent";

const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// A client that is cut off while it sends never reads the refusal, so this much is read and dropped.
const DRAINED: usize = 4 * limits::REQUEST;

const ON_EVERY_RESPONSE: [(HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
];

/// The hosts that requests may be addressed to. A page can point a name of its own at this
/// machine, and the Host header is what gives that away.
pub struct Hosts {
    names: Vec<String>,
    any_address: bool,
}

impl Hosts {
    pub fn new(names: &[String], any_address: bool) -> Result<Hosts> {
        let check = |name: &String| match name.parse::<Authority>() {
            Ok(authority) if authority.host() == name && !name.contains('*') => Ok(name.to_ascii_lowercase()),
            _ => Err(Error::invalid(
                format!("{} is not a host name", quote(name)),
                "Give --allow-host one name with no scheme or port, such as host.docker.internal.",
            )),
        };
        Ok(Hosts { names: names.iter().map(check).collect::<Result<_>>()?, any_address })
    }

    /// The port is not checked: a tunnel or a container's mapping changes it.
    fn allow(&self, host: &str) -> bool {
        if host.contains('@') {
            return false;
        }
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host().to_ascii_lowercase();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name == "localhost"
            || self.names.contains(&name)
            || address.is_ok_and(|address| self.any_address || address.to_canonical().is_loopback())
    }
}

pub async fn admit(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let (method, path) = (request.method().clone(), request.uri().path().to_owned());
    let wants_page = text(request.headers(), header::ACCEPT).is_some_and(|types| types.contains("text/html"));
    let mut response = match check(&app, request).await {
        Ok(request) => next.run(request).await,
        // A person who has lost the link gets a page. It has nothing of the request or the repository in it.
        Err(Failure(StatusCode::UNAUTHORIZED, _)) if path == "/" && wants_page => (
            StatusCode::UNAUTHORIZED,
            [(header::WWW_AUTHENTICATE, "Bearer")],
            axum::response::Html(dashboard::NO_TOKEN),
        )
            .into_response(),
        Err(failure) => failure.into_response(),
    };
    response.headers_mut().extend(ON_EVERY_RESPONSE.map(|(name, value)| (name, HeaderValue::from_static(value))));
    tracing::debug!(%method, path, status = response.status().as_u16());
    response
}

async fn check(app: &App, request: Request) -> Result<Request, Failure> {
    let (mut parts, body) = request.into_parts();
    check_address(&app.hosts, &parts.headers)?;
    if parts.uri.path() == HEALTH {
        return Ok(Request::from_parts(parts, Body::empty()));
    }
    check_token(app, &parts)?;
    let name = agent_named(text(&parts.headers, AGENT_HEADER))?;
    parts.extensions.insert(Remote { name, stopping: app.stopping.clone() });
    let Ok(body) = tokio::time::timeout(BODY_TIMEOUT, read_body(&parts.headers, body)).await else {
        let error = Error::invalid("the request's body did not arrive in 30s", "Send all of it, and check its length.");
        return Err(Failure(StatusCode::REQUEST_TIMEOUT, error));
    };
    Ok(Request::from_parts(parts, body?.into()))
}

/// Repeats are joined, so that no check passes on one of them alone.
fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<String> {
    let values: Vec<_> = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
    (!values.is_empty()).then(|| values.join(", "))
}

fn check_address(hosts: &Hosts, headers: &HeaderMap) -> Result<(), Failure> {
    let forbid = |message, hint| Err(Failure(StatusCode::FORBIDDEN, Error::new(Code::Unauthorized, message, hint)));
    let host = text(headers, header::HOST).unwrap_or_default();
    if !hosts.allow(&host) {
        return forbid(
            format!("this server does not answer to the host {}", quote(&host)),
            "Address it as localhost, or start it with --allow-host NAME.",
        );
    }
    let is_own = |origin: &str| {
        let authority = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
        authority.is_some_and(|authority| authority.eq_ignore_ascii_case(&host))
    };
    match text(headers, header::ORIGIN) {
        Some(origin) if !is_own(&origin) => forbid(
            format!("a page from {} may not call this server", quote(&origin)),
            "Call it from a program or from its own dashboard. A proxy must pass the Host header on.",
        ),
        _ => Ok(()),
    }
}

fn check_token(app: &App, parts: &Parts) -> Result<()> {
    let as_bearer = text(&parts.headers, header::AUTHORIZATION).is_some_and(|value| {
        value
            .split_once(' ')
            .is_some_and(|(kind, shown)| kind.eq_ignore_ascii_case("bearer") && app.token.is(shown.trim()))
    });
    let in_link = || {
        let query = Query::<HashMap<String, String>>::try_from_uri(&parts.uri);
        query.is_ok_and(|query| query.get("token").is_some_and(|shown| app.token.is(shown)))
    };
    let in_cookie = || {
        let cookies = text(&parts.headers, header::COOKIE).unwrap_or_default();
        let mut cookies = cookies.split([';', ',']).filter_map(|cookie| cookie.trim().split_once('='));
        cookies.any(|(name, shown)| name.starts_with(dashboard::COOKIE) && app.token.is_page_pass(shown))
    };
    if as_bearer || dashboard::has(parts.uri.path()) && (in_link() || in_cookie()) {
        return Ok(());
    }
    Err(Error::new(
        Code::Unauthorized,
        "the token is missing or wrong",
        "Send `Authorization: Bearer TOKEN`, or open the link that `tagout serve` printed. It also names the token's file.",
    ))
}

async fn read_body(headers: &HeaderMap, body: Body) -> Result<Vec<u8>, Failure> {
    let too_large = || {
        let message = format!("the request is over the limit of {}", limits::size(limits::REQUEST));
        Failure(StatusCode::PAYLOAD_TOO_LARGE, Error::new(Code::LimitExceeded, message, "Send it in smaller parts."))
    };
    let announced = text(headers, header::CONTENT_LENGTH).and_then(|length| length.parse().ok()).unwrap_or(0);
    // A client that sent `Expect` holds its body back until we start to read.
    let most = if headers.contains_key(header::EXPECT) { limits::REQUEST } else { DRAINED };
    if announced > most {
        return Err(too_large());
    }
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let mut length = 0;
    while length <= DRAINED
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|cause| Error::invalid(format!("the body broke off: {cause}"), "Send it again."))?;
        length += chunk.len();
        if length <= limits::REQUEST {
            bytes.extend_from_slice(&chunk);
        }
    }
    if length > limits::REQUEST { Err(too_large()) } else { Ok(bytes) }
}
