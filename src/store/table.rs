//! Structs that are rows of a table.
//!
//! [`table!`] lists a struct's fields once. The column list of a `SELECT` or an `INSERT`, the
//! reading of a row and the arguments all follow from that list, so they cannot fall out of step.

use std::fmt::Write;

use super::{FromValue, Row, ToValue, Tx, Value};
use crate::base::Result;

/// A value that is stored in several columns. All three methods go through them in one order.
pub trait Columns: Sized {
    fn names(names: &mut Vec<&'static str>);
    fn values(&self, values: &mut Vec<Value>);
    fn read(row: &mut Row) -> Result<Self>;
}

/// A row of the table with this name. The table may have more columns than the struct.
pub trait Table: Columns {
    const NAME: &'static str;
}

/// Implements [`Table`] and [`Columns`] for a struct. Without `in "name"` it implements only
/// [`Columns`], for a struct that is part of another's row.
///
/// ```text
/// table!(Letter in "letters" { id, from = "sender", body }
///     nested { address: Address }
///     unstored { cut: false });
/// ```
///
/// A field's column has the field's name, unless another follows `=`. A `nested` field has the
/// columns of its type. An `unstored` field has no column, and is read as the value given.
macro_rules! table {
    (
        $type:ident $(in $table:literal)? { $($field:ident $(= $column:literal)?),* $(,)? }
        $(nested { $($nested:ident: $nested_type:ty),* $(,)? })?
        $(unstored { $($unstored:ident: $value:expr),* $(,)? })?
    ) => {
        $(impl $crate::store::Table for $type {
            const NAME: &'static str = $table;
        })?

        impl $crate::store::Columns for $type {
            fn names(names: &mut Vec<&'static str>) {
                names.extend([$($crate::store::table!(@column $field $($column)?)),*]);
                $($(<$nested_type as $crate::store::Columns>::names(names);)*)?
            }

            fn values(&self, values: &mut Vec<$crate::store::Value>) {
                values.extend([$($crate::store::ToValue::to_value(&self.$field)),*]);
                $($($crate::store::Columns::values(&self.$nested, values);)*)?
            }

            fn read(row: &mut $crate::store::Row) -> $crate::base::Result<Self> {
                Ok(Self {
                    $($field: row.take()?,)*
                    $($($nested: $crate::store::Columns::read(row)?,)*)?
                    $($($unstored: $value,)*)?
                })
            }
        }
    };
    (@column $field:ident) => { stringify!($field) };
    (@column $field:ident $column:literal) => { $column };
}
pub(crate) use table;

/// Room for the widest row, so that its lists are allocated once.
const MOST_COLUMNS: usize = 16;

fn names_of<T: Columns>() -> Vec<&'static str> {
    let mut names = Vec::with_capacity(MOST_COLUMNS);
    T::names(&mut names);
    names
}

impl Tx<'_> {
    /// `rest` is what follows `WHERE`: a condition, and any `ORDER BY` and `LIMIT`.
    pub fn select<T: Table>(&self, rest: &str, args: &[Value]) -> Result<Vec<T>> {
        self.select_columns(&names_of::<T>().join(", "), rest, args)
    }

    /// As [`Tx::select`], but fetches only the first `length` characters of the `long` columns.
    pub fn select_shortened<T: Table>(
        &self,
        long: &[&str],
        length: usize,
        rest: &str,
        args: &[Value],
    ) -> Result<Vec<T>> {
        let column =
            |name: &str| if long.contains(&name) { format!("SUBSTR({name}, 1, {length})") } else { name.to_owned() };
        let columns: Vec<String> = names_of::<T>().into_iter().map(column).collect();
        self.select_columns(&columns.join(", "), rest, args)
    }

    fn select_columns<T: Table>(&self, columns: &str, rest: &str, args: &[Value]) -> Result<Vec<T>> {
        self.all(&["SELECT ", columns, " FROM ", T::NAME, " WHERE ", rest].concat(), args, T::read)
    }

    /// Starts an `INSERT` of the row. A column named `id` is left out, for the store to number.
    pub fn insert<T: Table>(&self, row: &T) -> Insert<'_> {
        let mut names = names_of::<T>();
        let mut values = Vec::with_capacity(MOST_COLUMNS);
        row.values(&mut values);
        if let Some(id) = names.iter().position(|name| *name == "id") {
            names.remove(id);
            values.remove(id);
        }
        Insert { tx: self, table: T::NAME, names, values }
    }
}

#[must_use = "nothing is inserted until it is run"]
pub struct Insert<'a> {
    tx: &'a Tx<'a>,
    table: &'static str,
    names: Vec<&'static str>,
    values: Vec<Value>,
}

impl Insert<'_> {
    /// Adds a column that the struct has no field for.
    pub fn with(mut self, column: &'static str, value: impl ToValue) -> Self {
        self.names.push(column);
        self.values.push(value.to_value());
        self
    }

    pub fn run(self) -> Result<()> {
        self.tx.execute(&self.sql("INSERT", ""), &self.values)
    }

    /// Runs it, and returns the new row's `id`.
    pub fn run_for_id<Id: FromValue>(self) -> Result<Id> {
        self.tx.insert_numbered(self.table, &self.names.join(", "), &self.values)
    }

    /// Runs it with an `ON CONFLICT` clause, in which `excluded` is the new row.
    pub fn run_with(self, on_conflict: &str) -> Result<()> {
        self.tx.execute(&self.sql("INSERT", on_conflict), &self.values)
    }

    /// Runs it, replacing any row with the same key. Only SQLite can, so it is for the ledger.
    pub fn replace(self) -> Result<()> {
        self.tx.execute(&self.sql("INSERT OR REPLACE", ""), &self.values)
    }

    fn sql(&self, verb: &str, end: &str) -> String {
        [verb, " INTO ", self.table, " (", &self.names.join(", "), ") VALUES (", &places(self.values.len()), ") ", end]
            .concat()
    }
}

/// `?1, ?2` and so on, for that many values.
pub fn places(count: usize) -> String {
    let mut places = String::from("?1");
    for number in 2..=count {
        write!(places, ", ?{number}").expect("writing to a string cannot fail");
    }
    places
}

#[cfg(test)]
mod tests {
    use crate::{
        base::Clock,
        store::{Store, args},
    };

    #[derive(Debug, PartialEq)]
    struct Address {
        street: String,
        number: Option<i64>,
    }
    table!(Address { street, number });

    #[derive(Debug, PartialEq)]
    struct Letter {
        id: i64,
        from: String,
        address: Address,
        is_read: bool,
    }
    table!(Letter in "letters" { id, from = "sender" } nested { address: Address } unstored { is_read: true });

    #[test]
    fn a_row_comes_back_as_it_was_inserted() {
        let folder = tempfile::tempdir().unwrap();
        let address = Address { street: "High Street".into(), number: None };
        let mut letter = Letter { id: 0, from: "alice".into(), address, is_read: true };
        let store = Store::in_folder(folder.path(), &Clock::default());
        let checked = store.write(|tx| {
            let columns = "number BIGINT, street TEXT, stamp BIGINT, sender TEXT, id INTEGER PRIMARY KEY";
            tx.execute(&format!("CREATE TABLE letters ({columns})"), &[])?;
            letter.id = tx.insert(&letter).with("stamp", 7_i64).run_for_id()?;
            assert_eq!(letter.id, 1);
            assert_eq!(tx.select::<Letter>("stamp = ?1", args![7_i64])?.first(), Some(&letter));

            let short: Vec<Letter> = tx.select_shortened(&["street"], 4, "TRUE", &[])?;
            assert_eq!((&short[0].from[..], &short[0].address.street[..]), ("alice", "High"));
            Ok(())
        });
        checked.unwrap();
    }
}
