//! `/events`: the activity log as server-sent events, and an event for every other change.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Duration};

use axum::{
    extract::State,
    http::HeaderMap,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{StreamExt, future::select_all, stream};
use serde_json::Value;

use super::{App, api, failure::Failure};
use crate::{
    base::{Error, Result, page::Page, text::quote},
    context::{Environment, Project},
    ops::Log,
    runner::Job,
    store::ChangeSignal,
};

/// An expiry sends no signal until a transaction finds it.
const RECHECK: Duration = Duration::from_secs(2);
/// A burst of changes is read once.
const PAUSE: Duration = Duration::from_millis(50);
const FIRST_PAGE: usize = 16;
const LATER_PAGES: usize = 1000;

struct Feed {
    app: Arc<App>,
    /// Each with its mark from before the latest read.
    signals: Vec<(ChangeSignal, u64)>,
    /// The newest entry that was queued.
    seen: i64,
    queued: VecDeque<Event>,
}

pub async fn stream(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, Failure> {
    let resume =
        headers.get("last-event-id").map(|id| position(&String::from_utf8_lossy(id.as_bytes()))).transpose()?;
    let root = app.root.clone();
    let signals = tokio::task::spawn_blocking(move || signals(&Project::open(&root, &Environment::of_process())?))
        .await
        .map_err(Error::internal)??;
    let newest = page(&app, 1, None).await?["entries"][0]["id"].as_i64().unwrap_or(0);
    // An id from the future belongs to a store that has since been replaced.
    let seen = resume.map_or(newest, |resume| resume.min(newest));
    let mut feed = Feed { app: app.clone(), signals, seen, queued: VecDeque::new() };
    feed.queued.push_back(Event::default().event("ready").id(seen.to_string()).data("{}"));
    feed.poll().await?;
    // After a failure the stream ends, and the client is given the error when it reconnects.
    let events = stream::unfold(feed, async |mut feed| Some((Ok::<_, Infallible>(feed.next().await.ok()?), feed)));
    let events = events.take_until(app.stopping.clone().cancelled_owned());
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

fn position(id: &str) -> Result<i64> {
    id.parse::<i64>().ok().filter(|id| *id >= 0).ok_or_else(|| {
        Error::invalid(format!("{} is not an event's id", quote(id)), "Send the last id you saw, or 0 for all.")
    })
}

/// The project's, and that of the host-wide locks where there can be any.
fn signals(project: &Project) -> Result<Vec<(ChangeSignal, u64)>> {
    let host = project.host_store().and_then(|store| store.read(|_| Ok(())).map(|()| store));
    let signals = [project.store()?].into_iter().chain(host).map(|store| store.signal(None));
    Ok(signals.map(|signal| (signal.clone(), signal.mark())).collect())
}

async fn page(app: &App, limit: usize, cursor: Option<String>) -> Result<Value, Failure> {
    let log = Log { filter: Default::default(), page: Page { limit: Some(limit), cursor } };
    Ok(api::perform(app, None, Job::from(log).only_reading().without_mail()).await?.json)
}

impl Feed {
    async fn next(&mut self) -> Result<Event, Failure> {
        loop {
            if let Some(event) = self.queued.pop_front() {
                return Ok(event);
            }
            tokio::time::sleep(PAUSE).await;
            select_all(self.signals.iter().map(|(signal, mark)| Box::pin(signal.changed(*mark, RECHECK)))).await;
            self.poll().await?;
        }
    }

    async fn poll(&mut self) -> Result<(), Failure> {
        let mut has_changed = false;
        for (signal, mark) in &mut self.signals {
            let now = signal.mark();
            has_changed |= std::mem::replace(mark, now) != now;
        }
        let entries = self.unseen().await?;
        for (id, entry) in entries.iter().rev() {
            self.queued.push_back(Event::default().event("activity").id(id.to_string()).data(entry.to_string()));
            self.seen = *id;
        }
        if has_changed || !entries.is_empty() {
            self.queued.push_back(Event::default().event("change").data("{}"));
        }
        Ok(())
    }

    /// Newest first, with their ids.
    async fn unseen(&self) -> Result<Vec<(i64, Value)>, Failure> {
        let mut unseen = Vec::new();
        let mut reply = page(&self.app, FIRST_PAGE, None).await?;
        loop {
            for entry in reply["entries"].as_array().into_iter().flatten() {
                match entry["id"].as_i64() {
                    Some(id) if id > self.seen => unseen.push((id, entry.clone())),
                    _ => return Ok(unseen),
                }
            }
            let Some(cursor) = reply["next_cursor"].as_str() else { return Ok(unseen) };
            reply = page(&self.app, LATER_PAGES, Some(cursor.to_owned())).await?;
        }
    }
}
