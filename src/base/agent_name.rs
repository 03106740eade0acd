//! Agents' names, chosen and generated.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Result, text::quote};

const HUMAN: &str = "human";
const RESERVED: [&str; 3] = ["all", "nobody", "tagout"];

const QUALITIES: &str = "amber bold brisk calm civil clear coral crisp deft eager early fair fond frank fresh glad grand \
    green hardy ivory jade jolly keen kind light loyal lucid merry mild neat noble olive plain proud quick quiet rapid ready \
    rosy royal sharp sleek solid spry stout sunny swift teal tidy vivid warm wise witty young";
const ANIMALS: &str = "badger bison camel crane crow deer dingo dove eagle egret elk falcon ferret finch fox gecko goose \
    hare hawk heron ibis koala lark lemur llama lynx marten mink moose newt orca otter owl panda pika puffin quail raven robin \
    seal shrew sloth stoat stork swan tapir tern tiger trout vole whale wolf wren yak zebra";

/// Safe to print, and to put in a command line or a commit trailer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct AgentName(String);

impl AgentName {
    /// For a name that was checked when it was stored.
    pub fn unchecked(name: String) -> Self {
        Self(name)
    }

    pub fn human() -> Self {
        Self(HUMAN.to_owned())
    }

    pub fn is_human(&self) -> bool {
        self.0 == HUMAN
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// This name made distinct, as in `alice-2`.
    pub fn with_suffix(&self, separator: char, suffix: impl fmt::Display) -> Self {
        Self(format!("{self}{separator}{suffix}"))
    }

    /// A short name that is easy to say and that `is_taken` does not know.
    pub fn generate(mut is_taken: impl FnMut(&AgentName) -> Result<bool>) -> Result<Self> {
        let pick =
            |words: &'static str| fastrand::choice(words.split_whitespace().collect::<Vec<_>>()).unwrap_or_default();
        let mut attempt: u32 = 0;
        loop {
            let pair = Self(format!("{}-{}", pick(QUALITIES), pick(ANIMALS)));
            let name = if attempt < 8 { pair } else { pair.with_suffix('-', fastrand::u32(2..attempt * attempt)) };
            if !is_taken(&name)? {
                return Ok(name);
            }
            attempt += 1;
        }
    }
}

impl FromStr for AgentName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word))
            || text != HUMAN && text.eq_ignore_ascii_case(HUMAN)
        {
            return Err(Error::invalid(
                format!("{} cannot be an agent's name", quote(text)),
                "Choose another: this word has a meaning of its own.",
            ));
        }
        let allowed = |c: char| c.is_alphanumeric() || "-_.:@/+".contains(c);
        if !text.starts_with(char::is_alphanumeric) || !text.chars().all(allowed) || text.chars().count() > 64 {
            let hint = "Use up to 64 letters, digits and - _ . : @ / +, starting with a letter or digit.";
            return Err(Error::invalid(format!("{} is not an agent's name", quote(text)), hint));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for AgentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
