//! A report on the project that an entry point works out itself, run like any other operation.

use crate::{
    base::Result,
    context::{Call, Operation, Project, Reply},
};

pub struct Inspect<R>(pub fn(&Project) -> Result<R>);

impl<R: Reply> Operation for Inspect<R> {
    type Reply = R;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<R> {
        (self.0)(&call.project)
    }
}
