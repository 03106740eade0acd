//! What must hold for every client, checked against the payloads in `fixtures/payloads/NAME/`.

use std::{fs, path::Path};

use serde_json::Value;

use super::{ALL, ClientRef, Decision, HookInput, Moment, payload, sender};
use crate::base::env::Variables;

const REASON: &str = "ann holds this file";

/// A client's hook payloads, each with its path. The `mcp.*` files are not sent to hooks.
fn payloads(client: ClientRef) -> Vec<(String, Value)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/payloads").join(client.name());
    let mut payloads = Vec::new();
    for entry in fs::read_dir(&folder).unwrap_or_else(|cause| panic!("{}: {cause}", folder.display())) {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if !name.starts_with("mcp.") {
            let payload = payload::read(fs::File::open(folder.join(&name)).unwrap()).unwrap();
            payloads.push((format!("{client:?}/{name}"), payload));
        }
    }
    payloads
}

/// Whether it has, as a key or a value, a word with which some client lets a call skip its prompt.
fn approves(answer: &Value) -> bool {
    let text = answer.to_string().to_lowercase();
    text.contains("allow") || text.contains("approve")
}

#[test]
fn every_client_parses_its_payloads_can_deny_and_never_approves() {
    let denial = Decision { denial: Some(REASON.into()), ..Decision::default() };
    let others = [
        Decision::default(),
        Decision { context: Some("you have mail".into()), ..Decision::default() },
        Decision { warning: Some("the store is busy".into()), ..Decision::default() },
        Decision { caller: Some("ann".parse().unwrap()), ..Decision::default() },
    ];
    let variables = Variables::default();
    for client in ALL {
        let mut denied = 0;
        for (name, payload) in &payloads(client) {
            assert_eq!(sender(client, payload), client, "{name} is taken for another client's");
            let hook =
                HookInput { payload, folder: Path::new("/repo"), variables: &variables, is_tagout_tool: |_| false };
            let event = client.parse(&hook).unwrap_or_else(|error| panic!("{name}: {}", error.message));
            if event.is_some_and(|event| matches!(event.moment, Moment::Before(_))) {
                let answer = client.answer(payload, &denial);
                assert!(answer.to_string().contains(REASON), "{name} is denied with {answer}");
                denied += 1;
            }
            for decision in others.iter().chain([&denial]) {
                let answer = client.answer(payload, decision);
                assert!(!approves(&answer), "{name} is approved with {answer}");
            }
        }
        assert!(denied > 0, "{client:?} has no payload from before a tool call");
    }
}
