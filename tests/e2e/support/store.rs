//! Which coordination store a world uses.

pub fn variables() -> Vec<(String, String)> {
    Vec::new()
}
