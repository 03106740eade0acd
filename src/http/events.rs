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
/// A stream that is far behind holds no more entries than this at a time.
const PAGE: usize = 200;

struct Feed {
    app: Arc<App>,
    /// Each with its mark from before the latest read.
    signals: Vec<(ChangeSignal, u64)>,
    /// The newest entry that was queued.
    seen: i64,
    queued: VecDeque<Event>,
    /// The latest read filled its page.
    is_behind: bool,
}

pub async fn stream(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, Failure> {
    let resume =
        headers.get("last-event-id").map(|id| position(&String::from_utf8_lossy(id.as_bytes()))).transpose()?;
    let root = app.root.clone();
    let signals = tokio::task::spawn_blocking(move || signals(&Project::open(&root, &Environment::of_process())?))
        .await
        .map_err(Error::internal)??;
    let newest = entries(&app, Log { page: Page { limit: Some(1), cursor: None }, ..Log::default() })
        .await?
        .first()
        .map_or(0, |(id, _)| *id);
    // An id from the future belongs to a store that has since been replaced.
    let seen = resume.map_or(newest, |resume| resume.min(newest));
    let mut feed = Feed { app: app.clone(), signals, seen, queued: VecDeque::new(), is_behind: false };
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

/// With their ids.
async fn entries(app: &App, log: Log) -> Result<Vec<(i64, Value)>, Failure> {
    let mut reply = api::perform(app, None, Job::from(log).only_reading().without_mail()).await?.json;
    let Value::Array(entries) = reply["entries"].take() else { return Ok(Vec::new()) };
    Ok(entries.into_iter().filter_map(|entry| Some((entry["id"].as_i64()?, entry))).collect())
}

impl Feed {
    async fn next(&mut self) -> Result<Event, Failure> {
        loop {
            if let Some(event) = self.queued.pop_front() {
                return Ok(event);
            }
            if !self.is_behind {
                tokio::time::sleep(PAUSE).await;
                select_all(self.signals.iter().map(|(signal, mark)| Box::pin(signal.changed(*mark, RECHECK)))).await;
            }
            self.poll().await?;
        }
    }

    async fn poll(&mut self) -> Result<(), Failure> {
        let mut has_changed = false;
        for (signal, mark) in &mut self.signals {
            let now = signal.mark();
            has_changed |= std::mem::replace(mark, now) != now;
        }
        let log = Log { page: Page { limit: Some(PAGE), cursor: None }, after: Some(self.seen), ..Log::default() };
        let entries = entries(&self.app, log).await?;
        let was_behind = std::mem::replace(&mut self.is_behind, entries.len() == PAGE);
        for (id, entry) in &entries {
            self.queued.push_back(Event::default().event("activity").id(id.to_string()).data(entry.to_string()));
            self.seen = *id;
        }
        if !self.is_behind && (has_changed || was_behind || !entries.is_empty()) {
            self.queued.push_back(Event::default().event("change").data("{}"));
        }
        Ok(())
    }
}
