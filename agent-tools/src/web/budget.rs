//! What the conversion of one page may cost.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use agent_core::{ToolContext, ToolError};

use crate::support::still_wanted;

/// Markdown can be longer than its page, but not by much.
const GROWTH: usize = 4;
const SMALLEST_LIMIT: usize = 256 << 10;
/// Each element copies the text of those inside it, and real pages nest a few dozen deep.
const COPIES: usize = 16;

pub(super) struct Budget {
    ctx: ToolContext,
    deadline: Instant,
    max_output: usize,
    /// The text of the elements that are converted, and that their parents have yet to take up.
    held: AtomicUsize,
    copied: AtomicUsize,
    is_spent: AtomicBool,
}

impl Budget {
    pub(super) fn new(ctx: ToolContext, time: Duration, page_bytes: usize) -> Self {
        let deadline = Instant::now() + time;
        let max_output = page_bytes.saturating_mul(GROWTH).max(SMALLEST_LIMIT);
        Self { ctx, deadline, max_output, held: 0.into(), copied: 0.into(), is_spent: false.into() }
    }

    /// Converts an element, unless the budget is spent. `length` measures what that gives.
    pub(super) fn spend<T>(
        &self,
        convert: impl FnOnce() -> Option<T>,
        length: impl Fn(&T) -> usize,
    ) -> Option<T> {
        self.check().ok()?;
        let before = self.held.load(Ordering::Relaxed);
        let converted = convert()?;
        let length = length(&converted);
        self.held.store(before + length, Ordering::Relaxed);
        let copied = self.copied.fetch_add(length, Ordering::Relaxed) + length;
        if copied > self.max_output.saturating_mul(COPIES) {
            self.is_spent.store(true, Ordering::Relaxed);
        }
        self.allows(before + length).then_some(converted)
    }

    /// Whether there may be that much text. If not, the conversion fails.
    pub(super) fn allows(&self, bytes: usize) -> bool {
        self.is_spent.fetch_or(bytes > self.max_output, Ordering::Relaxed);
        self.check().is_ok()
    }

    pub(super) fn check(&self) -> Result<(), ToolError> {
        self.check_after(Duration::ZERO)
    }

    /// Fails if the budget is spent, or will be once `time` has passed.
    pub(super) fn check_after(&self, time: Duration) -> Result<(), ToolError> {
        if self.is_spent.load(Ordering::Relaxed) {
            return Err(ToolError::failed(
                "The page is too complex to convert: its Markdown grows too long.",
            ));
        }
        if Instant::now() + time > self.deadline {
            return Err(ToolError::failed("The page took too long to convert."));
        }
        still_wanted(&self.ctx)
    }
}
