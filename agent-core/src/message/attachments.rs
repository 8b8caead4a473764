//! Keeps the media in a tool's result out of its JSON, where a model would get base64 to read.
//!
//! serde gives a value no way to reach whoever serialises it, and a wrapper around the serialiser
//! would slow down every result. So the list is the thread's, for the length of one closure.

use std::cell::{Cell, RefCell};

use super::Media;

thread_local! {
    /// The length of the innermost list, if there is one. A result with no media touches only this.
    static COUNT: Cell<Option<usize>> = const { Cell::new(None) };
    /// The media of all the open lists, the innermost's last.
    static ATTACHED: RefCell<Vec<Media>> = const { RefCell::new(Vec::new()) };
}

/// Goes back to the outer list, also after a panic.
struct Outer(Option<usize>);

impl Outer {
    #[inline]
    fn restore(&self) -> Vec<Media> {
        match COUNT.replace(self.0) {
            None | Some(0) => Vec::new(),
            Some(count) => take_last(count),
        }
    }
}

impl Drop for Outer {
    fn drop(&mut self) {
        self.restore();
    }
}

#[cold]
fn take_last(count: usize) -> Vec<Media> {
    ATTACHED.with_borrow_mut(|attached| attached.split_off(attached.len() - count))
}

/// Runs `work`, in which a `Media` is written as its place in a new list and read back from there.
#[inline]
pub(crate) fn with_list<T>(work: impl FnOnce() -> T) -> (T, Vec<Media>) {
    let outer = Outer(COUNT.replace(Some(0)));
    let done = work();
    (done, std::mem::ManuallyDrop::new(outer).restore())
}

/// Adds `media` to the list, if there is one, and gives its placeholder.
pub(crate) fn attach(media: &Media) -> Option<String> {
    let count = COUNT.get()? + 1;
    ATTACHED.try_with(|attached| attached.borrow_mut().push(media.clone())).ok()?;
    COUNT.set(Some(count));
    Some(format!("[attachment {count}]"))
}

/// The media that `placeholder` stands for, if it is one.
pub(super) fn find(placeholder: &str) -> Option<Media> {
    let number: usize = placeholder.strip_prefix("[attachment ")?.strip_suffix(']')?.parse().ok()?;
    let from_end = COUNT.get()?.checked_sub(number).filter(|_| number > 0)?;
    ATTACHED.with_borrow(|attached| attached.iter().rev().nth(from_end).cloned())
}
