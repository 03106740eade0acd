//! Telling whose sub-agent a session is, for a client that announces a sub-agent under one id and runs it under another.

use serde::{Deserialize, Serialize};

use crate::{
    base::Result,
    clients::{Event, Moment, Session},
    git::Repo,
};

const MOST_KEPT: usize = 256;

/// Sessions are given by their keys.
#[derive(Default, Serialize, Deserialize)]
struct Family {
    /// Those that the user has started.
    roots: Vec<String>,
    delegates: Vec<Delegate>,
}

#[derive(Serialize, Deserialize)]
struct Delegate {
    call: String,
    parent: String,
    /// Nothing until its first event.
    child: Option<String>,
}

/// Gives the event the session that it is about. A session that nobody has prompted is the sub-agent that was announced.
pub fn place(event: &mut Event, repo: &Repo) -> Result<()> {
    let (client, key) = (event.session.client, event.session.key().to_owned());
    repo.passing_state::<Family>(&format!("sub-agents of {client:?}")).update(|Family { roots, delegates }| {
        if let Moment::Before(call) | Moment::After(call) | Moment::Failed(call) = &event.moment
            && !roots.contains(&key)
            && delegates.iter().all(|it| it.child.as_ref() != Some(&key))
            && let Some(waiting) = delegates
                .iter_mut()
                .filter(|it| it.child.is_none())
                .min_by_key(|it| call.delegated_by.as_ref() != Some(&it.call))
        {
            waiting.child = Some(key.clone());
        }
        match delegates.iter().find(|it| it.child.as_ref() == Some(&key)) {
            Some(known) => event.session = Session::child(client, &key, &known.parent),
            None if !roots.contains(&key) => roots.push(key.clone()),
            None => {}
        }
        match &event.moment {
            Moment::Delegates(call) => delegates.push(Delegate { call: call.clone(), parent: key, child: None }),
            Moment::DelegateStops(call) => {
                if let Some(place) = delegates.iter().position(|it| it.call == *call)
                    && let Delegate { child: Some(child), parent, .. } = delegates.remove(place)
                {
                    (event.session, event.moment) = (Session::child(client, &child, &parent), Moment::Stop);
                }
            }
            // A sub-agent that the user has interrupted reports no stop.
            Moment::Stop | Moment::End => delegates.retain(|it| it.parent != key || it.child.is_some()),
            _ => {}
        }
        roots.drain(..roots.len().saturating_sub(MOST_KEPT));
        delegates.drain(..delegates.len().saturating_sub(MOST_KEPT));
    })
}
