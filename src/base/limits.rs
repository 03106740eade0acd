//! Every size that tagout refuses to exceed. `docs/reference.md` lists the same figures.

use std::time::Duration;

use super::{Code, Error, Result, time};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

pub const PATTERN: usize = 4096;
/// States of a glob's automaton, not counting the plain folders that it starts with.
pub const AUTOMATON: usize = 1024;
pub const PATTERNS_PER_REQUEST: usize = 10_000;
pub const TTL: Duration = Duration::from_secs(24 * 3600);
pub const REASON: usize = 4 * KIB;
pub const MESSAGE: usize = 64 * KIB;
pub const FILE_BY_LINE: usize = 16 * MIB;
/// Tracking a line takes a few hundred bytes, however short it is.
pub const LINES: usize = 300_000;
/// A syntax tree takes about eighty times the size of its source.
pub const PARSED: usize = 2 * MIB;
pub const FILE_WHOLE: usize = 128 * MIB;
/// The ignored files that are copied before one command deletes them.
pub const KEPT: u64 = 256 * MIB as u64;
pub const KEPT_FILES: usize = 10_000;
pub const REQUEST: usize = 8 * MIB;
/// The longest that one MCP or HTTP call waits. Clients give up on a call after a minute.
pub const WAIT_PER_CALL: Duration = Duration::from_secs(50);

/// Refuses text that is too long, or that holds a NUL, which PostgreSQL cannot store.
pub fn check_text(what: &str, text: &str, limit: usize) -> Result<()> {
    if text.len() > limit {
        let message = format!("the {what} has {} bytes, and the limit is {}", text.len(), size(limit));
        return Err(Error::new(Code::LimitExceeded, message, format!("Shorten the {what}.")));
    }
    if text.contains('\0') {
        return Err(Error::invalid(format!("the {what} contains a NUL character"), "Send text without it."));
    }
    Ok(())
}

pub fn check_ttl(ttl: Duration) -> Result<Duration> {
    if ttl < Duration::from_secs(1) {
        return Err(Error::invalid("a TTL must be at least 1s", "Give a TTL between 1s and 24h, such as 15m."));
    }
    if ttl > TTL {
        let message =
            format!("the TTL is {} over the limit of 24h", time::span((ttl - TTL).max(Duration::from_secs(1))));
        return Err(Error::new(Code::LimitExceeded, message, "Give a shorter TTL, and renew when you need longer."));
    }
    Ok(ttl)
}

pub fn size(bytes: usize) -> String {
    match bytes {
        _ if bytes >= MIB && bytes.is_multiple_of(MIB) => format!("{} MiB", bytes / MIB),
        _ if bytes >= KIB && bytes.is_multiple_of(KIB) => format!("{} KiB", bytes / KIB),
        _ => format!("{bytes} bytes"),
    }
}
