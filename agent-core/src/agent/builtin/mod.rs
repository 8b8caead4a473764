//! The loop's own tools. They take the call path like any other, and know their run only as a
//! [`RunHandle`](crate::catalog::RunHandle).

mod answer;
pub(super) mod handoff;
pub(super) mod pager;
pub(super) mod search;

pub(super) use self::answer::Answer;
