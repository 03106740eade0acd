//! Paging: every list takes `limit` and `cursor`, and says when it was cut.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Reader, Result, text::quote};

const DEFAULT_LIMIT: usize = 50;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Page {
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// Where a list was cut, if it was.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Cut {
    pub truncated: bool,
    /// Pass it as `cursor` for the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

impl Page {
    pub fn everything() -> Self {
        Self { limit: Some(u32::MAX as usize), cursor: None }
    }

    pub fn limit(&self) -> Result<usize> {
        match self.limit {
            Some(0) => Err(Error::invalid("a limit of 0 lists nothing", "Give a limit of 1 or more.")),
            limit => Ok(limit.unwrap_or(DEFAULT_LIMIT).min(u32::MAX as usize)),
        }
    }

    pub fn position(&self) -> Result<Option<i64>> {
        let Some(cursor) = self.cursor.as_deref().filter(|cursor| !cursor.is_empty()) else { return Ok(None) };
        let position = cursor.parse().ok().filter(|position| *position >= 0);
        position.map(Some).ok_or_else(|| {
            Error::invalid(format!("{} is not a cursor", quote(cursor)), "Pass next_cursor from the previous page.")
        })
    }

    /// This page of a whole list.
    pub fn of<T>(&self, items: Vec<T>) -> Result<(Vec<T>, Cut)> {
        let start = self.position()?.unwrap_or(0) as usize;
        let limit = self.limit()?;
        let end = start.saturating_add(limit);
        let cut = Cut::at((items.len() > end).then_some(end as i64));
        Ok((items.into_iter().skip(start).take(limit).collect(), cut))
    }
}

impl Cut {
    pub fn at(position: Option<i64>) -> Self {
        Self { truncated: position.is_some(), next_cursor: position.map(|position| position.to_string()) }
    }

    pub fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.next_cursor {
            Some(cursor) => {
                writeln!(f, "The list was cut. For the rest, pass {} {cursor}.", Reader::of(f).flag("cursor"))
            }
            None => Ok(()),
        }
    }
}
