//! A write or an edit: worked out once for the person who approves it, and again to take effect.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};

use agent_core::{ToolContext, ToolError};

use super::edit::Edit;
use super::{Files, diff};
use crate::support::allowance::Share;
use crate::support::folder::cannot;
use crate::support::folder::rewrite::saved_like;
use crate::support::folder::text::{decode, encoding_named, with_lf};
use crate::support::folder::write::{Found, changed, names_a_file, turn_to_write};

/// What an empty file takes up.
const SMALLEST_FILE: u64 = 4 << 10;

/// A file that no other call of this process writes meanwhile.
pub(super) struct Target<'a> {
    files: &'a Files,
    ctx: &'a ToolContext,
    verb: &'static str,
    path: &'a str,
    file: PathBuf,
    old: Found,
    _held: [Share<'static>; 2],
}

impl<'a> Target<'a> {
    pub(super) fn open(
        files: &'a Files,
        ctx: &'a ToolContext,
        verb: &'static str,
        path: &'a str,
    ) -> Result<Self, ToolError> {
        let file = files.protection.writable(&files.folder, path)?;
        names_a_file(path)?;
        let held = [turn_to_write(&file, ctx)?, files.folder.room_for(&file, ctx)?];
        let old = files.folder.find_writable(&file).map_err(cannot(verb, path))?;
        Ok(Self { files, ctx, verb, path, file, old, _held: held })
    }

    /// The new bytes, and a unified diff.
    pub(super) fn edited(&self, edit: &Edit<'_>) -> Result<(Vec<u8>, String), ToolError> {
        let size =
            self.old.size().ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "there is no such file"));
        size.and_then(|size| self.files.folder.fits(size)).map_err(self.failed())?;
        edit.apply(self.ctx, self.old_bytes())
    }

    pub(super) fn rewritten(&self, content: &str, encoding: Option<&str>) -> Result<Vec<u8>, ToolError> {
        let encoding = encoding.is_some().then(|| encoding_named(encoding)).transpose()?;
        saved_like(self.old_bytes(), content, encoding).map_err(self.failed())
    }

    pub(super) fn diff_to(&self, content: &str, encoding: Option<&str>) -> Result<String, ToolError> {
        let before = decode(self.old_bytes(), encoding_named(encoding)?).ok();
        let after = with_lf(content);
        Ok(match (before.filter(|_| self.old.bytes.is_some()), self.old.size()) {
            (Some(before), _) => diff::between(self.path, &with_lf(&before), &after),
            (None, None) => diff::between(self.path, "", &after),
            (None, Some(size)) => {
                format!(
                    "It replaces {size} bytes that cannot be shown.\n{}",
                    diff::between(self.path, "", &after)
                )
            }
        })
    }

    /// Notes that a person is shown the change to `bytes`, unless it cannot be made.
    pub(super) fn propose(&self, bytes: &[u8]) -> Result<(), ToolError> {
        self.files.folder.fits(bytes.len() as u64).map_err(self.failed())?;
        self.grown_by(bytes, self.files.growth.load(Ordering::Relaxed)).ok_or_else(|| self.too_much())?;
        self.files.shown.record(self);
        Ok(())
    }

    pub(super) fn replace(&self, bytes: &[u8]) -> Result<(), ToolError> {
        // A write that is repeated after a crash finds its own bytes.
        if self.old.bytes.as_deref() == Some(bytes) {
            return Ok(());
        }
        if self.files.shown.is_outdated(self) {
            return Err(self.failed()(changed()));
        }
        let growth = &self.files.growth;
        self.grown_by(bytes, growth.load(Ordering::Relaxed)).ok_or_else(|| self.too_much())?;
        self.files.folder.replace(self.ctx, &self.file, &self.old, bytes).map_err(self.failed())?;
        growth.update(Ordering::Relaxed, Ordering::Relaxed, |so_far| {
            self.grown_by(bytes, so_far).unwrap_or(self.files.max_growth)
        });
        Ok(())
    }

    /// `None` if that is over the limit.
    fn grown_by(&self, bytes: &[u8], so_far: u64) -> Option<u64> {
        let freed = self.old.size().map_or(0, |size| size.max(SMALLEST_FILE));
        let growth = so_far.saturating_add(SMALLEST_FILE.max(bytes.len() as u64)).saturating_sub(freed);
        (growth <= self.files.max_growth).then_some(growth)
    }

    fn too_much(&self) -> ToolError {
        let cause = format!("the file tools may add no more than {} bytes in all", self.files.max_growth);
        self.failed()(io::Error::other(cause))
    }

    fn old_bytes(&self) -> &[u8] {
        self.old.bytes.as_deref().unwrap_or_default()
    }

    fn failed(&self) -> impl Fn(io::Error) -> ToolError {
        cannot(self.verb, self.path)
    }
}

/// What each file held when a call's diff was shown. An approval is of that diff, and of no other.
#[derive(Default)]
pub(super) struct Shown {
    hasher: RandomState,
    /// A hash of the call and its file, and one of the content. The newest comes first.
    latest: Mutex<VecDeque<(u64, u64)>>,
}

impl Shown {
    const MAX_ENTRIES: usize = 4096;

    fn record(&self, target: &Target<'_>) {
        let entry = (self.call(target), self.content(target));
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        latest.truncate(Self::MAX_ENTRIES - 1);
        latest.push_front(entry);
    }

    fn is_outdated(&self, target: &Target<'_>) -> bool {
        let call = self.call(target);
        let latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let shown = latest.iter().find(|entry| entry.0 == call).copied();
        drop(latest);
        shown.is_some_and(|(_, content)| content != self.content(target))
    }

    fn call(&self, target: &Target<'_>) -> u64 {
        self.hasher.hash_one((target.ctx.idempotency_key(), &target.file))
    }

    fn content(&self, target: &Target<'_>) -> u64 {
        self.hasher.hash_one((target.old.size(), &target.old.bytes))
    }
}
