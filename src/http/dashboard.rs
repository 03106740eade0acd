//! The dashboard's files, embedded in the binary. No request's path reaches the file system.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::header::{CONTENT_TYPE, SET_COOKIE},
    routing::get,
};

use super::App;

/// How the name of the cookie that opens these files starts.
pub const COOKIE: &str = "tagout-";

const PAGE: &str = include_str!("dashboard/index.html");

pub const NO_TOKEN: &str = include_str!("dashboard/no-token.html");

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("/dashboard/", $name), include_str!(concat!("dashboard/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "icon.svg",
    "theme.css",
    "layout.css",
    "parts.css",
    "api.js",
    "dom.js",
    "format.js",
    "main.js",
    "parts.js",
    "state.js",
    "dialogs/dialog.js",
    "dialogs/message.js",
    "dialogs/plan.js",
    "dialogs/release.js",
    "dialogs/restore.js",
    "dialogs/revert.js",
    "dialogs/settle.js",
    "dialogs/turn.js",
    "views/attention.js",
    "views/board.js",
    "views/branches.js",
    "views/files.js",
    "views/mail.js",
    "views/overview.js",
    "views/reservations.js",
    "views/review.js",
    "views/timeline.js",
    "views/turns.js",
    "views/work.js",
    "views/worktrees.js",
];

pub fn has(path: &str) -> bool {
    path == "/" || FILES.iter().any(|(name, _)| *name == path)
}

pub fn router() -> Router<Arc<App>> {
    let page = async |State(app): State<Arc<App>>| {
        // Named after its value, so that the servers of two repositories do not replace each other's.
        let pass = app.token.page_pass();
        let cookie = format!("{COOKIE}{}={pass}; Path=/; HttpOnly; SameSite=Strict", &pass[..8]);
        ([(CONTENT_TYPE, "text/html; charset=utf-8".to_owned()), (SET_COOKIE, cookie)], PAGE)
    };
    FILES.iter().fold(Router::new().route("/", get(page)), |router, &(path, text)| {
        router.route(path, get(async move || ([(CONTENT_TYPE, media_type(path))], text)))
    })
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}
