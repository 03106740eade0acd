//! The shared dialect's statements and values, as PostgreSQL wants them.

use tokio_postgres::types::{ToSql, Type};

use crate::{
    base::{Error, Result},
    store::{Row, Value},
};

/// `?1` becomes `$1`. A null has no type to declare, so it is written into the statement.
pub fn translate(sql: &str, args: &[Value]) -> String {
    let mut out = String::with_capacity(sql.len());
    for (index, part) in sql.split('\'').enumerate() {
        if index % 2 == 1 {
            out.extend(["'", part, "'"]);
            continue;
        }
        let mut pieces = part.split('?');
        out.extend(pieces.next());
        for piece in pieces {
            let (number, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len()));
            match number.parse::<usize>().ok().and_then(|number| args.get(number.checked_sub(1)?)) {
                Some(Value::Null) => out.extend(["NULL", rest]),
                _ => out.extend(["$", piece]),
            }
        }
    }
    out
}

pub fn parameters(args: &[Value]) -> Vec<(&(dyn ToSql + Sync), Type)> {
    args.iter()
        .map(|value| -> (&(dyn ToSql + Sync), Type) {
            match value {
                Value::Null => (&None::<i64>, Type::INT8),
                Value::Int(number) => (number, Type::INT8),
                Value::Text(text) => (text, Type::TEXT),
                Value::Bytes(bytes) => (bytes, Type::BYTEA),
            }
        })
        .collect()
}

pub fn read(row: &tokio_postgres::Row) -> Result<Row> {
    let value = |(index, column): (usize, &tokio_postgres::Column)| {
        let value = match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(index).map(|n| n.map(Value::Int)),
            Type::INT4 => row.try_get::<_, Option<i32>>(index).map(|n| n.map(|n| Value::Int(n.into()))),
            Type::BOOL => row.try_get::<_, Option<bool>>(index).map(|flag| flag.map(|flag| Value::Int(flag.into()))),
            Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(index).map(|bytes| bytes.map(Value::Bytes)),
            _ => row.try_get::<_, Option<String>>(index).map(|text| text.map(Value::Text)),
        };
        let unreadable = |_| Error::internal(format!("column {} has the type {}", column.name(), column.type_()));
        Ok(value.map_err(unreadable)?.unwrap_or(Value::Null))
    };
    row.columns().iter().enumerate().map(value).collect::<Result<_>>().map(Row::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_renamed_outside_strings() {
        let args = [Value::Int(1), Value::Null];
        assert_eq!(
            translate("SELECT ?1, 'it''s ?1', '' WHERE ?2 IS NULL OR a = ?2", &args),
            "SELECT $1, 'it''s ?1', '' WHERE NULL IS NULL OR a = NULL"
        );
    }
}
