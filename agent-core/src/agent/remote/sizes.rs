//! Keeps what travels within the size that a driver can carry. No message is ever dropped for that.

use std::io;

use serde::{Deserialize, Serialize};

use super::machine::Machine;
use crate::id::digest;
use crate::run::{Conversation, State};
use crate::version::Version;

/// Temporal refuses a payload of 2 MiB.
const MOST_BYTES: usize = 1_500_000;
/// A workflow serialises its state at each step, and is taken for stuck if that takes seconds.
const MOST_STORED_BYTES: usize = 64_000_000;
/// Quoting can double it.
const PAGE_BYTES: usize = MOST_BYTES / 2;

/// The size that a run's state, a reply or a result may have.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) has_store: bool,
}

impl Room {
    pub(super) fn bytes(self) -> usize {
        if self.has_store { MOST_STORED_BYTES } else { MOST_BYTES }
    }

    pub(super) fn holds(self, value: &impl Serialize) -> bool {
        serde_json::to_writer(Allowance(self.bytes()), value).is_ok()
    }

    pub(super) fn exceeded_by(self, subject: &str) -> String {
        let cure =
            if self.has_store { "" } else { ": give `Runs` and each `Worker` a `store` for what is large" };
        format!("{subject} is larger than {} bytes{cure}", self.bytes())
    }
}

/// Takes this many bytes, and keeps none.
struct Allowance(usize);

impl io::Write for Allowance {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Part of the JSON of a run that is too large to be sent at once.
#[derive(Serialize, Deserialize)]
pub struct Page {
    version: Version<2>,
    /// Of the whole, which may change between two pages.
    pub digest: String,
    /// Empty past the end.
    pub text: String,
}

impl Machine {
    /// Gives up what is not a message: the rest of cut results, and then the oldest records of calls, which
    /// repeat the history. Says whether it now fits.
    pub(super) fn shrink(&mut self) -> bool {
        let room = self.room();
        while !room.holds(self) {
            if self.state.forget_full_results() {
                continue;
            }
            // Where the messages alone are too much, the host may as well have the records.
            if self.state.records.is_empty() || !room.holds(&self.state.conversation) {
                return false;
            }
            self.state.forget_records(self.state.records.len().div_ceil(2));
        }
        true
    }

    /// A copy for the host to look at, or one that only says that it has to be read [by page](Self::page).
    pub fn view(&self) -> Self {
        let mut view = self.copy();
        if !view.shrink() {
            view.state = State::new(self.state.id, self.state.limits, Conversation::new(), Vec::new());
            view.is_paged = true;
        }
        view.copy()
    }

    /// The page that begins at this byte.
    pub fn page(&self, start: usize) -> Page {
        let json = serde_json::to_string(&self.copy()).unwrap_or_default();
        let rest = json.get(start..).unwrap_or_default();
        let text = rest[..rest.floor_char_boundary(PAGE_BYTES)].to_owned();
        Page { version: Version::of::<2>(), digest: digest(&json, 12), text }
    }
}
