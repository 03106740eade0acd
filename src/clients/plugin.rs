//! For clients that load JavaScript in place of running hook commands. A plugin in `hooks/plugins/`
//! passes each event to `tagout hook`, and applies the answer.

use serde_json::{Value, json};

use super::{
    Decision,
    config::{ConfigContent, ConfigFile, KEPT_COPY, LaunchOptions},
    guess,
};

const IMPORT: &str = "import { ask, WRITING_TOOLS } from \"./ask.js\";\n";

/// The code that plugins share is pasted in, because a client takes every file in the folder, and
/// every export, for a plugin.
pub fn file(path: &str, source: &str, launch: &LaunchOptions) -> ConfigFile {
    let shared = include_str!("../../hooks/plugins/ask.js").replace("\nexport ", "\n");
    let shared = shared.replace("\"@TAGOUT_BIN@\"", &json!(launch.program()).to_string());
    let shared = shared.replace("@LIKELY_NAMES@", &guess::likely_names()).replace("@KEPT_COPY@", KEPT_COPY);
    ConfigFile::new(path, "hooks", ConfigContent::Plugin(source.replace(IMPORT, &shared)))
}

pub fn answer(decision: &Decision) -> Value {
    let Decision { denial, context, warning, caller } = decision;
    let fields =
        [("deny", json!(denial)), ("context", json!(context)), ("warning", json!(warning)), ("agent", json!(caller))];
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}
