//! Finding rows by the words in them.

use super::{ToValue, Value};

const MOST_WORDS: usize = 16;

/// A condition that holds if each word of `search` is in one of the columns, in any case. It adds its arguments to `args`.
pub fn has_words(columns: &[&str], search: &str, args: &mut Vec<Value>) -> String {
    let mut text =
        columns.iter().map(|column| format!("COALESCE({column}, '')")).collect::<Vec<_>>().join(" || ' ' || ");
    // A database may know the cases only of ASCII, so the other letters of the search are folded by name.
    let search = search.to_lowercase();
    for letter in std::collections::BTreeSet::from_iter(search.chars().filter(|it| !it.is_ascii() && it.is_lowercase()))
        .into_iter()
        .take(32)
    {
        if let [upper] = Vec::from_iter(letter.to_uppercase())[..] {
            text = format!("REPLACE({text}, '{upper}', '{letter}')");
        }
    }
    let mut condition = "TRUE".to_owned();
    for word in search.split_whitespace().take(MOST_WORDS) {
        args.push(format!("%{}%", word.replace('!', "!!").replace('%', "!%").replace('_', "!_")).to_value());
        condition += &format!(" AND LOWER({text}) LIKE LOWER(?{}) ESCAPE '!'", args.len());
    }
    condition
}
