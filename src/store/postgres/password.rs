//! A password that is not in the URL, found where PostgreSQL's own clients look.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::base::env;

/// `wanted` is the host, port, database and user.
pub fn find(wanted: [&str; 4]) -> Option<String> {
    if let Some(password) = env::text("PGPASSWORD") {
        return Some(password);
    }
    let path = env::path("PGPASSFILE").or_else(|| Some(env::path("HOME")?.join(".pgpass")))?;
    if fs::metadata(&path).ok()?.permissions().mode() & 0o077 != 0 {
        tracing::warn!("{} is ignored, because others can read it. Run chmod 600 on it.", path.display());
        return None;
    }
    in_file(&String::from_utf8_lossy(&fs::read(&path).ok()?), wanted)
}

fn in_file(text: &str, wanted: [&str; 4]) -> Option<String> {
    text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = fields(line).into_iter();
        let matches = wanted.iter().all(|want| fields.next().is_some_and(|field| field == "*" || field == *want));
        if matches { fields.next() } else { None }
    })
}

/// Colons separate them, and a backslash takes the next character as it is.
fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match c {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(chars.next().unwrap_or(c)),
            _ => field.push(c),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_matches_gives_the_password() {
        let file = "# fleet\r\ndb:5433:*:*:other\r\ndb:*:x:u:a\\:b\\\\c\r\n*:*:*:u:last\r\nshort:line\r\n";
        assert_eq!(in_file(file, ["db", "5432", "x", "u"]).unwrap(), "a:b\\c");
        assert_eq!(in_file(file, ["db", "5432", "y", "u"]).unwrap(), "last");
        assert_eq!(in_file(file, ["db", "5432", "x", "v"]), None);
    }
}
