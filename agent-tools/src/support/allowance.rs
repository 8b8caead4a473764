//! An amount that threads take shares of, so that many calls at once cost no more than a few.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use agent_core::{ToolContext, ToolError};

use super::still_wanted;

/// How often a thread that waits asks whether its call was given up.
const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(crate) struct Allowance {
    total: u64,
    taken: Mutex<u64>,
    returned: Condvar,
}

/// Goes back when it is dropped.
pub(crate) struct Share<'a> {
    of: &'a Allowance,
    amount: u64,
}

impl Allowance {
    pub(crate) const fn new(total: u64) -> Self {
        Self { total, taken: Mutex::new(0), returned: Condvar::new() }
    }

    /// Blocks until there is room. More than the total is given when nothing else is taken.
    pub(crate) fn take(&self, amount: u64, ctx: &ToolContext) -> Result<Share<'_>, ToolError> {
        let amount = amount.min(self.total);
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        while *taken + amount > self.total {
            still_wanted(ctx)?;
            taken = self.returned.wait_timeout(taken, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
        }
        *taken += amount;
        Ok(Share { of: self, amount })
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        *self.of.taken.lock().unwrap_or_else(PoisonError::into_inner) -= self.amount;
        self.of.returned.notify_all();
    }
}
