//! Named locks and host resources.

use crate::{base::Result, call::Call, leases::LeaseView};

/// Runs after every operation, before the caller's mail is delivered.
pub fn attend(_call: &Call) -> Result<()> {
    Ok(())
}

/// The caller is leaving: ends what it holds in the host's store.
pub fn leave_host(_call: &Call) -> Result<Vec<LeaseView>> {
    Ok(Vec::new())
}

/// For `tagout doctor`: what is wrong with locks and resources, each a sentence with its remedy.
pub fn problems(_project: &crate::call::Project) -> Result<Vec<String>> {
    Ok(Vec::new())
}
