//! What each owner has in flight, and has succeeded with.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use agent_core::ToolError;
use agent_core::tool::Order;

use super::owner::Owner;
use crate::mcp::lock;

const MOST_OF_ONE: Load = Load { calls: 10_000, bytes: 64 << 20 };
const MOST_OF_ALL: Load = Load { calls: 20_000, bytes: 256 << 20 };
const MOST_REMEMBERED: usize = 2 * MOST_OF_ALL.calls;

#[derive(Clone, Default)]
pub(super) struct Callers(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    callers: HashMap<Owner, Caller>,
    load: Load,
}

struct Caller {
    load: Load,
    order: Order,
    seen: Instant,
}

#[derive(Default)]
struct Load {
    calls: usize,
    bytes: usize,
}

/// Counts against the limits until it is dropped.
pub(super) struct Admission {
    callers: Callers,
    owner: Owner,
    bytes: usize,
    pub(super) order: Order,
}

impl Load {
    fn reaches(&self, most: &Self) -> bool {
        self.calls >= most.calls || self.bytes >= most.bytes
    }
}

impl Callers {
    pub(super) fn admit(&self, owner: &Owner, bytes: usize) -> Result<Admission, ToolError> {
        let busy = |who: &str, Load { calls, bytes }| {
            ToolError::not_available(format!(
                "{who} has {calls} calls, or {bytes} bytes of them, in flight. This one did not run."
            ))
        };
        let Table { callers, load } = &mut *lock(&self.0);
        if load.reaches(&MOST_OF_ALL) {
            return Err(busy("The server", MOST_OF_ALL));
        }
        if callers.len() >= MOST_REMEMBERED {
            forget_some(callers);
        }
        let seen = Instant::now();
        let new = || Caller { load: Load::default(), order: Order::default(), seen };
        let caller = callers.entry(owner.clone()).or_insert_with(new);
        if caller.load.reaches(&MOST_OF_ONE) {
            return Err(busy("This caller", MOST_OF_ONE));
        }
        caller.seen = seen;
        for load in [load, &mut caller.load] {
            load.calls += 1;
            load.bytes += bytes;
        }
        Ok(Admission { callers: self.clone(), owner: owner.clone(), bytes, order: caller.order.clone() })
    }
}

/// Who is forgotten only has to succeed again with what a tool comes `after`.
fn forget_some(callers: &mut HashMap<Owner, Caller>) {
    let mut times: Vec<Instant> =
        callers.values().filter(|it| it.load.calls == 0).map(|it| it.seen).collect();
    times.sort_unstable();
    let median = times.get(times.len() / 2).copied();
    callers.retain(|_, caller| caller.load.calls > 0 || Some(caller.seen) > median);
}

impl Drop for Admission {
    fn drop(&mut self) {
        let Table { callers, load } = &mut *lock(&self.callers.0);
        for load in callers.get_mut(&self.owner).map(|caller| &mut caller.load).into_iter().chain([load]) {
            load.calls -= 1;
            load.bytes -= self.bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_owner_at_a_limit_is_refused_and_another_is_not() {
        let [ada, bo] = ["ada", "bo"].map(|name| Owner::Named(name.into()));
        for (calls, bytes) in [(MOST_OF_ONE.calls, 1), (16, 4 << 20)] {
            let callers = Callers::default();
            let mut held: Vec<_> = (0..calls).map(|_| callers.admit(&ada, bytes).unwrap()).collect();
            assert!(callers.admit(&ada, 1).is_err() && callers.admit(&bo, 1).is_ok());
            held.pop();
            assert!(callers.admit(&ada, 1).is_ok());
        }
    }
}
