//! The statements of one transaction, in as few round trips as they allow.
//!
//! Each round trip of a writer keeps the project's other writers waiting. So the queries that are expected
//! go out with the lock, an answer is kept until the transaction writes to one of its tables, and writes
//! wait for the next query or the commit.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
};

use super::connection::{Connection, Reply, Request, Statement};
use crate::{
    base::{Error, Result, Time},
    store::{Reads, Row, Session, Tx, Value},
};

/// Deleting a row of these, or renaming an agent, changes other tables too.
const REFERRED_TO: [&str; 3] = ["agents", "sessions", "tasks"];

pub type Answers = HashMap<Statement, Vec<Row>>;

pub fn without_repeats(queries: Vec<Statement>) -> Vec<Statement> {
    let mut seen = HashSet::new();
    queries.into_iter().filter(|query| seen.insert(query.clone())).collect()
}

/// Notes the queries, and answers those that it can. The others find nothing.
pub struct Rehearsal<'a> {
    answers: &'a Answers,
    asked: RefCell<Vec<Statement>>,
}

impl<'a> Rehearsal<'a> {
    pub fn knowing(answers: &'a Answers) -> Self {
        Self { answers, asked: RefCell::default() }
    }

    pub fn of(reads: Reads) -> Vec<Statement> {
        let none = Answers::new();
        let rehearsal = Rehearsal::knowing(&none);
        reads(&Tx::new(&rehearsal, Time(0))).ok();
        rehearsal.into_asked()
    }

    pub fn into_asked(self) -> Vec<Statement> {
        without_repeats(self.asked.into_inner())
    }
}

impl Session for Rehearsal<'_> {
    fn execute(&self, _: &str, _: &[Value]) -> Result<u64> {
        Err(Error::internal("a read tried to write"))
    }

    fn query(&self, sql: &str, args: &[Value]) -> Result<Vec<Row>> {
        let query = (sql.to_owned(), args.to_vec());
        let rows = self.answers.get(&query).cloned().unwrap_or_default();
        self.asked.borrow_mut().push(query);
        Ok(rows)
    }

    fn expect_insert(&self, table: &str) {
        self.asked.borrow_mut().push(next_id(table));
    }
}

fn next_id(table: &str) -> Statement {
    (format!("SELECT last_value + CAST(is_called AS INTEGER) FROM {table}_id_seq"), Vec::new())
}

pub struct BatchingSession<'a> {
    connection: &'a Connection,
    answers: RefCell<Answers>,
    unsent: RefCell<Vec<Request>>,
}

impl<'a> BatchingSession<'a> {
    pub fn on(connection: &'a Connection, answers: Answers) -> Self {
        Self { connection, answers: RefCell::new(answers), unsent: RefCell::default() }
    }

    /// Sends them behind the writes that have waited, and returns only their own replies.
    pub fn send(&self, requests: impl IntoIterator<Item = Request>) -> Result<Vec<Reply>> {
        let mut all = self.unsent.take();
        let waited = all.len();
        all.extend(requests);
        Ok(self.connection.send(&all)?.split_off(waited))
    }

    /// Drops the answers that this write may change.
    fn forget_for(&self, write: &str) {
        let mut answers = self.answers.borrow_mut();
        let verbs = ["INSERT INTO ", "UPDATE ", "DELETE FROM "];
        let table = verbs
            .iter()
            .find_map(|verb| write.strip_prefix(verb)?.split(|c: char| !c.is_alphanumeric() && c != '_').next());
        let cascades =
            |table: &&str| REFERRED_TO.contains(table) && (write.starts_with("DELETE") || write.contains("SET name"));
        match table.filter(|table| !cascades(table)) {
            Some(table) => answers.retain(|(query, _), _| !query.contains(table)),
            None => answers.clear(),
        }
    }
}

impl Session for BatchingSession<'_> {
    fn execute(&self, sql: &str, args: &[Value]) -> Result<u64> {
        let changed = self.send([Request::Execute((sql.to_owned(), args.to_vec()))])?.remove(0).changed;
        if changed > 0 {
            self.forget_for(sql);
        }
        Ok(changed)
    }

    fn execute_in_time(&self, sql: &str, args: &[Value]) -> Result<()> {
        self.forget_for(sql);
        self.unsent.borrow_mut().push(Request::Execute((sql.to_owned(), args.to_vec())));
        Ok(())
    }

    fn query(&self, sql: &str, args: &[Value]) -> Result<Vec<Row>> {
        let query = (sql.to_owned(), args.to_vec());
        if let Some(rows) = self.answers.borrow().get(&query) {
            return Ok(rows.clone());
        }
        let rows = self.send([Request::Query(query.clone())])?.remove(0).rows;
        if sql.starts_with("SELECT ") {
            self.answers.borrow_mut().insert(query, rows.clone());
        } else {
            self.forget_for(sql);
        }
        Ok(rows)
    }

    /// With the project's lock held, nobody else takes a number, so the next one is known beforehand.
    fn insert_numbered(&self, table: &str, columns: &str, places: &str, args: &[Value]) -> Result<i64> {
        let known = self.answers.borrow().get(&next_id(table)).and_then(|rows| rows.first().cloned());
        let id: i64 = match known {
            Some(mut row) => {
                let id = row.take()?;
                let number = format!("setval('{table}_id_seq', ?{})", args.len() + 1);
                let sql = format!("INSERT INTO {table} (id, {columns}) VALUES ({number}, {places})");
                self.execute_in_time(&sql, &[args, &[Value::Int(id)]].concat())?;
                id
            }
            None => {
                let sql = format!("INSERT INTO {table} ({columns}) VALUES ({places}) RETURNING id");
                self.query(&sql, args)?.remove(0).take()?
            }
        };
        self.answers.borrow_mut().insert(next_id(table), vec![Row::new(vec![Value::Int(id + 1)])]);
        Ok(id)
    }

    fn prefetch(&self, reads: Reads) -> Result<()> {
        let mut queries = Rehearsal::of(reads);
        queries.retain(|query| !self.answers.borrow().contains_key(query));
        if !queries.is_empty() {
            let replies = self.send(queries.iter().cloned().map(Request::Query))?;
            self.answers.borrow_mut().extend(queries.into_iter().zip(replies.into_iter().map(|reply| reply.rows)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::REFERRED_TO;
    use crate::store::COORDINATION;

    #[test]
    fn every_table_that_others_refer_to_is_listed() {
        let schema = COORDINATION.upgrade(0, "");
        for reference in schema.split("REFERENCES ").skip(1) {
            assert!(REFERRED_TO.iter().any(|table| reference.starts_with(table)), "{reference}");
        }
    }
}
