//! What hooks, order, owners and approvals promise, on every path that a call can take.

mod approvals;
mod callers;
mod external;
mod forms;
mod guard;
mod hooks;
mod order;
mod paths;
mod simulation;
mod support;
mod table;
mod wrappers;
