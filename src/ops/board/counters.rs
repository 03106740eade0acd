//! Counters: whole numbers that start at 0 and change atomically.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checked_name;
use crate::{
    base::{Code, Error, Result},
    context::{Call, Operation, Reply},
    store::args,
};

#[derive(Deserialize, JsonSchema)]
pub struct Increment {
    /// The counter's name
    pub name: String,
    /// Default 1; 0 reads
    pub by: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Counter {
    pub name: String,
    pub value: i64,
}

impl Operation for Increment {
    type Reply = Counter;

    fn run(&mut self, call: &mut Call) -> Result<Counter> {
        let name = checked_name("counter name", &self.name)?;
        let by = self.by.unwrap_or(1);
        call.project.store()?.write(|tx| {
            let before: i64 = tx.value("SELECT value FROM counters WHERE name = ?1", args![name])?.unwrap_or(0);
            let value = before.checked_add(by).ok_or_else(|| {
                let message = format!("the counter {name} is {before}, and adding {by} would overflow 64 bits");
                Error::new(Code::LimitExceeded, message, "It is unchanged. Add less, or use a new counter.")
            })?;
            if by != 0 {
                let sql =
                    "INSERT INTO counters (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2";
                tx.execute(sql, args![name, value])?;
            }
            Ok(Counter { name: name.to_owned(), value })
        })
    }
}

impl Reply for Counter {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.value)
    }
}
